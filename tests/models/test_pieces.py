import numpy as np
import pytest

from plc_lightning.models.pieces import as_pair, in_pieces, span_features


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


def letters(texts):
    """Tokens as BERT lays them out, with one for each letter."""
    parts = ([text] if isinstance(text, str) else text for text in texts)
    return [
        [0, *(token for part in each for token in [*map(ord, part.replace(" ", "")), 1])] for each in parts
    ]


def spelt(tokens):
    return "".join({0: "[", 1: "]"}.get(token) or chr(token) for token in tokens)


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("ab", "x"), ["[ab]x]"]),
        (("abcdefg", "xy"), ["[abc]xy]", "[def]xy]", "[g]xy]"]),
        (("ab", "uvwxyz"), ["[ab\nuvw]", "[xyz]"]),
    ],
)
def test_each_piece_of_a_pair_has_the_second_text_and_nothing_is_lost(pair, expected):
    plain, pieces = in_pieces(letters, ["q", pair], 8)
    assert ([*map(spelt, plain)], [*map(spelt, pieces)]) == (["[q]"], expected)


@pytest.mark.parametrize(
    ("first", "second", "marked"),
    [
        ("b", "a", "# a # ab @ b @"),
        ("A", "missing", "@ a @ ab b"),
        ("a ab", "ab", "@ a # ab"),
        ("", "b", "a ab # b #"),
    ],
)
def test_spans_are_marked_where_they_stand_as_words(first, second, marked):
    text, names = as_pair({"text": "a ab b", "one": first, "two": second}, ["one", "two"])
    assert text.startswith(marked) and names == "; ".join(filter(None, [first, second]))


@pytest.mark.parametrize("seed", range(20))
def test_a_span_s_features_are_the_mean_of_its_own_tokens_wherever_the_pieces_end(seed):
    random = np.random.default_rng(seed)
    words = ["".join(random.choice([*"abcdefgh"], 6)) for _ in range(12)]
    one, two = random.choice(12, 2, replace=False)
    found = span_features(
        letters,
        lambda tokens: tokens[:, None] * 1.0,
        random.integers(3, 99),
        " ".join(words),
        [words[one], words[two]],
    )
    between = "".join(words[min(one, two) + 1 : max(one, two)])
    assert found == pytest.approx(
        [np.mean([*map(ord, each)] or [0]) for each in (words[two], between)], rel=1e-5
    )


def test_a_name_that_its_text_lacks_is_still_read():
    assert span_features(letters, lambda tokens: tokens[:, None] * 1.0, 9, "abc", ["z"]) == [ord("z")]
