"""Fine-tuning beside transformers' Trainer, and the exported model beside its bare graph. In CPU seconds."""

from runpy import run_path
from time import process_time

import numpy as np
import pandas as pd
from sets import Draw

from plc_lightning import predict
from plc_lightning.experiment.inputs import load_data
from plc_lightning.predicting.export.folder import write_export
from plc_lightning.runs.naming import run_folder_path

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def beside_trainer(draw: Draw) -> dict[str, float]:
    """Both train on the reference labels, so that only the training differs."""
    import transformers

    table = pd.read_csv(draw.folder / "reference.csv")
    overrides = ("method=standard", "model=hf_text", f"model.name={MODEL}", "data.val_fraction=0")
    began = process_time()
    ours = draw.train(*overrides, labels="reference.csv")
    figures = {
        "plc-train, seconds": process_time() - began,
        "plc-train, accuracy": 100 * ours["test_acc_selected"],
    }
    config = draw.config(*overrides, labels="reference.csv")
    splits = np.array(load_data(config["data"]).record.source_splits)

    began, labels = process_time(), pd.factorize(table.label)[0]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        MODEL, num_labels=labels.max() + 1
    )
    train, test = (
        [{**tokenizer(table.text[row]), "labels": labels[row]} for row in np.flatnonzero(splits == name)]
        for name in ("train", "test")
    )
    arguments = transformers.TrainingArguments(draw.folder / "trainer", report_to=[], disable_tqdm=True)
    trainer = transformers.Trainer(model, arguments, train_dataset=train, processing_class=tokenizer)
    trainer.train()
    is_right = trainer.predict(test).predictions.argmax(1) == labels[splits == "test"]
    figures |= {"Trainer, seconds": process_time() - began, "Trainer, accuracy": 100 * is_right.mean()}
    return figures | _exported(draw, run_folder_path(config), table.text.tolist())


def _exported(draw: Draw, run, texts: list[str]) -> dict[str, float]:
    from tokenizers import Tokenizer

    write_export(run, folder := draw.folder / "model", "selected", trust_code=False)
    script = run_path(str(folder / "predict.py"))
    model, graph = script["Model"](folder), script["open_graph"](folder / "model.onnx")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    inputs = [{"tokens": np.array([tokenizer.encode(text).ids])} for text in texts]
    calls = {
        "predict.py": lambda: model.predict(texts),
        "bare graph": lambda: [graph.run(None, each) for each in inputs],
    }
    seconds = {name: [] for name in calls}
    for name in [*calls] * 3:
        began = process_time()
        calls[name]()
        seconds[name].append(process_time() - began)
    agrees = predict(run, texts).predicted_label == [each["predicted_label"] for each in model.predict(texts)]
    return {f"{name}, seconds": min(each) for name, each in seconds.items()} | {
        "export agrees": 100 * agrees.mean()
    }
