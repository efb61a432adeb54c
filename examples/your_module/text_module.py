"""PLC on a Hugging Face text classifier with dict batches: `python text_module.py MODEL`.

MODEL is a folder or a name on the Hub, such as distilbert/distilbert-base-uncased.
"""

import random
import sys

import lightning as L
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, DataCollatorWithPadding

from plc_lightning import LabelCorrection, NoisyLabelDataModule


class TextClassifier(L.LightningModule):
    def __init__(self, name, lr):
        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=2).train()
        self.lr = lr

    def training_step(self, batch, batch_idx):
        return self.model(**batch).loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=self.lr)


def main(name, lr=2e-5):
    L.seed_everything(0)
    # Made-up texts, so that the example needs no data. Every fifth label is wrong.
    true = [row % 2 for row in range(200)]
    texts = [" ".join(["the"] * random.randint(1, 4) + [("cat", "dog")[label]]) for label in true]
    given = [1 - label if row % 5 == 0 else label for row, label in enumerate(true)]

    tokenizer = AutoTokenizer.from_pretrained(name)
    dataset = [{**tokenizer(text), "label": label} for text, label in zip(texts, given, strict=True)]
    data = NoisyLabelDataModule.from_dataset(
        dataset, given, num_classes=2, batch_size=20, collate_fn=DataCollatorWithPadding(tokenizer)
    )
    trainer = L.Trainer(max_epochs=10, callbacks=[LabelCorrection(warmup_epochs=3, delta=0.5, window=2)])
    trainer.fit(TextClassifier(name, lr), datamodule=data)
    right = float((data.labels.current == torch.tensor(true)).float().mean())
    print(f"Labels right: 80.0% as given, {right:.1%} corrected")
    return right


if __name__ == "__main__":
    main(sys.argv[1])
