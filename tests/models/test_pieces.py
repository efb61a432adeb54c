import pytest

from plc_lightning.models.pieces import in_pieces


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("<", ">", ["<>b>", "<cd>", "<e>"]),
        ("", ">", [">bc>", "de>"]),
        ("<", "", ["<>bc", "<de"]),
        ("", "", [">bcd", "e"]),
    ],
)
def test_each_piece_has_the_special_tokens_and_the_text_is_whole(before, after, expected):
    def tokenise(texts):
        return [[*(before + text + after).encode()] for text in texts]

    long, short = in_pieces(tokenise, [">bcde", "z"], 4)
    assert [bytes(piece).decode() for piece in long] == expected
    assert short == tokenise(["z"])
