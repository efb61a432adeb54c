"""Long texts in pieces that fit a model. It imports nothing of this package: `plc-export` ships it."""

from collections.abc import Callable, Sequence


def in_pieces(
    tokenise: Callable[[list[str]], list[list[int]]], texts: Sequence[str], limit: int
) -> list[list[list[int]]]:
    """Each text's tokens in pieces of at most `limit`, each between the tokenizer's special tokens.

    `tokenise` must cut nothing. The libraries' own overflow will not do: tokenizers 0.23.1 and 0.23.2 drop
    most of it, and tokenizers that are written in Python give it in another form.

    >>> in_pieces(lambda texts: [[0, *map(ord, text), 1] for text in texts], ["abcde", ""], limit=5)
    [[[0, 97, 98, 99, 1], [0, 100, 101, 1]], [[0, 1]]]
    """
    special, around_a_word, *all_tokens = tokenise(["", "a", *texts])
    opening = max(count for count in range(len(special) + 1) if special[:count] == around_a_word[:count])
    before, after, room = special[:opening], special[opening:], limit - len(special)

    def cut(tokens: list[int]) -> list[list[int]]:
        inner = tokens[len(before) : len(tokens) - len(after)]
        return [before + inner[start : start + room] + after for start in range(0, len(inner), room)]

    return [[tokens] if len(tokens) <= limit else cut(tokens) for tokens in all_tokens]
