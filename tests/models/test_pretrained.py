import pytest
import torch
from tiny_encoders import write_python_tokenizer, write_text_encoder, write_timm_resnet

from plc_lightning.models.pretrained import TextClassifier, TimmClassifier

pytestmark = pytest.mark.slow  # transformers takes ten seconds to import.


def test_a_stored_head_of_the_right_size_is_not_kept(tmp_path):
    TextClassifier(str(write_text_encoder(tmp_path / "text")), 2).model.save_pretrained(tmp_path / "text")
    write_timm_resnet(tmp_path / "images")
    for make in (
        lambda: TextClassifier(str(tmp_path / "text"), 2),
        lambda: TimmClassifier(str(tmp_path / "images"), 1000),
    ):
        first, second = (make().state_dict() for _ in range(2))
        differing = {name.split(".")[1] for name in first if not first[name].equal(second[name])}
        assert differing in ({"classifier"}, {"fc"})


@pytest.mark.parametrize("write", [write_text_encoder, write_python_tokenizer])
def test_a_long_text_is_read_in_pieces(tmp_path, write):
    network = TextClassifier(str(write(tmp_path)), 2, max_length=6).eval()
    assert network.tokenise(["cat dog the " * 3]).tolist() == [[2, 5, 6, 7, 5, 3, 2, 6, 7, 5, 6, 3, 2, 7, 3]]
    logits = network(network.tokenise(["the the the the cat dog", "dog", "the the the the", "cat dog"]))
    torch.testing.assert_close(logits[0], 0.6 * logits[2] + 0.4 * logits[3])
    torch.testing.assert_close(logits[1], network(network.tokenise(["dog"]))[0])
