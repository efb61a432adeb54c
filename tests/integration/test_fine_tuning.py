"""Tiny local models train end to end, through label correction."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from jobs import result, train
from PIL import Image
from tiny_encoders import write_learning_bert, write_timm_resnet

from plc_lightning import predict
from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.images import ImageFiles
from plc_lightning.data.loading.network_inputs import for_network
from plc_lightning.errors import InputError
from plc_lightning.models.pretrained import TextClassifier, TimmClassifier

TRUE = [row % 2 for row in range(120)]
#: Every seventh label is wrong.
GIVEN = [label ^ (row % 7 == 0) for row, label in enumerate(TRUE)]
JOB = ("trainer.accelerator=cpu", "data.workers=0", "data.batch_size=16", "trainer.precision=32-true")


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return str(write_timm_resnet(tmp_path_factory.mktemp("resnet")))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(write_learning_bert(tmp_path_factory.mktemp("bert")))


def assert_mostly_corrected(folder):
    figures = result(folder)
    assert figures["label_acc_given"] < 0.9 and figures["label_acc_final"] > 0.97


def test_a_timm_model_corrects_the_labels_of_images(resnet):
    for row, label in enumerate(TRUE):
        # Each has a pattern of its own: copies would stay in one split.
        pattern = np.random.default_rng(row).integers(50, size=(6, 8, 3))
        pixels = pattern + np.array([200 * label, 90, 200 - 200 * label])
        Image.fromarray(pixels.astype(np.uint8)).resize((40, 30)).save(f"{row}.png")
    paths = [f"{row}.png" for row in range(len(TRUE))]
    pd.DataFrame({"image": paths, "label": GIVEN, "truth": TRUE}).to_csv("rows.csv", index=False)
    data = ("data=table", "data.path=rows.csv", "data.true_label_column=truth")
    model = ("model=timm", f"model.name={resnet}", "model.size=32", "optim.lr=3e-3")
    assert_mostly_corrected(train(*JOB, *data, *model))


def test_a_text_model_corrects_the_labels_of_texts(bert):
    lengths = random.Random(0).choices(range(5), k=len(TRUE))
    texts = ["the " * length + ("cat", "dog")[label] for length, label in zip(lengths, TRUE, strict=True)]
    pd.DataFrame({"text": texts, "label": GIVEN, "truth": TRUE}).to_csv("rows.csv", index=False)
    data = ("data=table", "data.path=rows.csv", "data.text_column=text", "data.true_label_column=truth")
    model = ("model=hf_text", f"model.name={bert}", "optim.lr=1e-2", "trainer.max_epochs=16")
    # The texts are a few groups of copies, too few to hold some out.
    folder = train(*JOB, *data, *model, "data.val_fraction=0", "data.test_fraction=0")
    assert_mostly_corrected(folder)
    assert predict(folder, ["the dog", "the the cat"], device="cpu").predicted_label.tolist() == ["1", "0"]


def test_an_image_reaches_the_model_as_timm_would_prepare_it(resnet):
    import timm

    Image.radial_gradient("L").convert("RGB").resize((400, 300)).save("image.png")
    network, seen = TimmClassifier(resnet, 3).eval(), []
    network.model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0]))
    files = ImageFiles([Path("image.png")], 72)
    inputs, transform = for_network(network, files, BatchTransform((0.1,) * 3, (0.9,) * 3, 64))
    assert network(transform(inputs[0][None])).shape == (1, 3) and files.size == 72
    own = timm.data.create_transform(**timm.data.resolve_model_data_config(network.model))
    assert (seen[0] - own(Image.open("image.png"))).abs().mean() < 0.02
    assert network(torch.rand(2, 1, 8, 8)).shape == (2, 3)


def test_a_text_s_logits_are_the_model_s_own_whatever_its_batch_holds(bert):
    network = TextClassifier(bert, 3, max_length=6)
    assert all(layer.training for layer in network.modules())
    texts = ["cat", "", "the dog " * 50]
    logits = network.eval()(network.tokenise(texts))
    for text, row in zip(texts, logits, strict=True):
        alone = network.tokenizer(text, truncation=True, max_length=6, return_tensors="pt")
        torch.testing.assert_close(row, network.model(**alone).logits[0])


def test_wrong_names_and_wrong_inputs_are_refused(resnet, bert):
    with pytest.raises(InputError, match="list_pretrained"):
        TimmClassifier("resnet_eighteen", 2)
    with pytest.raises(InputError, match=r"Check model\.name"):
        TextClassifier(".", 2)
    with pytest.raises(InputError, match="needs images"):
        for_network(TimmClassifier(resnet, 2), torch.zeros(2, 5), None)
    with pytest.raises(InputError, match="needs text"):
        for_network(TextClassifier(bert, 2), torch.zeros(2, 5), None)
