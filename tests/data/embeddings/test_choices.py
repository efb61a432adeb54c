import logging
from itertools import count

import numpy as np
import pytest
import torch

from plc_lightning.data.embeddings import defaults, waiting
from plc_lightning.data.embeddings.class_names import as_words, score_class_names
from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.data.embeddings.encoding import encode_texts
from plc_lightning.errors import InputError


@pytest.mark.parametrize(
    ("gpus", "mps", "name", "expected"),
    [
        (2, True, "auto", "cuda:0"),
        (0, True, "gpu", "mps"),
        (0, False, "auto", "cpu"),
        (2, True, "CPU", "cpu"),
    ],
)
def test_the_device_follows_the_machine_and_the_request(monkeypatch, gpus, mps, name, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert str(choose_device(name)) == expected
    for absent in ("cuda:2", "abacus"):
        with pytest.raises(InputError, match=absent[:4]):
            choose_device(absent)


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("The match was called off because of the rain", True),
        ("steel water bottle", True),
        ("Das Spiel wurde wegen des Regens abgesagt", False),
        ("An dakatar da wasan saboda ruwan sama", False),
        ("比赛因雨取消", False),
    ],
)
def test_the_default_text_encoder_follows_the_language(text, english):
    assert (defaults.default_text_encoder([text, ""]) == defaults.ENGLISH_TEXT_ENCODERS) == english


def encode(texts):
    return encode_texts(texts, "char-ngrams").numpy()


def test_names_that_say_nothing_get_no_score():
    assert [as_words(name) for name in ("3", "class_b", "Label 12", "n01440764", "猫")] == [
        "",
        "",
        "",
        "",
        "猫",
    ]
    features = encode(["football tonight", "stock markets"])
    scores = score_class_names(features, ["stock_market", "class_b", "Football"], encode)
    assert np.isnan(scores[:, 1]).all() and np.nanargmax(scores, 1).tolist() == [2, 0]
    assert score_class_names(features, ["0", "1"], encode) is None


def test_a_long_wait_is_announced_in_a_few_plain_lines(monkeypatch, caplog, capsys):
    monkeypatch.setattr(waiting, "monotonic", count(step=3).__next__)
    with caplog.at_level(logging.INFO, waiting.log.name):
        list(waiting.announced([[row] for row in range(101)], "image", 0))
    assert caplog.messages[0].startswith("Encoding 101 images will take about 5 minutes.")
    assert len(caplog.messages) == 4 and capsys.readouterr().err == ""


def test_the_larger_image_encoder_is_taken_where_it_is_cheap_and_never_with_8_bits():
    chosen = [defaults.default_image_encoder(*case) for case in [(250, True), (251, True), (10**6, False)]]
    assert chosen == ["facebook/dinov2-base", "facebook/dinov2-small", "facebook/dinov2-base"]
    assert "facebook/dinov2-base" not in defaults.EIGHT_BIT_ENCODERS
