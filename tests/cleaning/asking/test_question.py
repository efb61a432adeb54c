import pytest

from plc_lightning.cleaning.asking.question import CANNOT_TELL, Question

NAMES = ["cat", "cat food", "3", "True", "unknown"]


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ('{"label": "cat food"}', ["cat food"]),
        ('```json\n{"label": "Cat"}\n```', ["cat"]),
        ('<think>{"label": "3"}?</think>\n{"label": "cat"}', ["cat"]),
        ("**cat**.", ["cat"]),
        ('{"label": 3}', ["3"]),
        ('{"label": true}', ["True"]),
        ("unknown", ["unknown"]),
        ("Cannot tell", [CANNOT_TELL]),
        *((each, None) for each in ("", "dog", "It is a cat", '{"label": "cat', '{"class": "cat"}', "null")),
        *(
            (each, None)
            for each in ('{"label": ["cat", "3"]}', '{"label": []}', '{"label": {"a": 1}}', "[" * 5000)
        ),
    ],
)
def test_a_reply_is_a_class_or_nothing(reply, labels):
    assert Question(NAMES, NAMES, are_tags=False).read(reply) == labels


def test_a_reply_of_tags_is_taken_whole_or_not_at_all():
    read = Question(NAMES, NAMES, are_tags=True).read
    assert read('{"label": ["cat", "3", "cat"]}') == ["3", "cat"]
    assert read('{"label": []}') == []
    assert read('{"label": ["cat", "dog"]}') is None
