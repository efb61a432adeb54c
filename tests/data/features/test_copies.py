import numpy as np
import pytest
from PIL import Image

from plc_lightning.cleaning.faults.copy_groups import rank_copies
from plc_lightning.correction.graph import graph_of_features
from plc_lightning.data.embeddings.ngrams import ngram_features
from plc_lightning.data.features.copies import find_copies


def groups(embeddings, columns=None, **content):
    copies = find_copies(graph_of_features(embeddings, columns), embeddings, columns, **content)
    return sorted(np.flatnonzero(copies == group).tolist() for group in range(copies.max() + 1))


def text_groups(texts, columns=None):
    return groups([ngram_features(texts)], columns, texts=[texts])


def sentences(count, words=14):
    random = np.random.default_rng(0)
    vocabulary = ["".join(random.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(300)]
    return [" ".join(random.choice(vocabulary, words)) for _ in range(count)]


@pytest.mark.parametrize("width", [1, 2, 5, 30, 200])
def test_chance_makes_no_copies_in_any_number_of_dimensions(width):
    features = np.random.default_rng(width).normal(size=(500, width))
    features[[7, 9]] = features[3]
    assert groups([features]) == [[3, 7, 9]]


def sets_of(size, count):
    return np.arange(size * count).reshape(count, size).tolist()


@pytest.mark.parametrize(
    ("width", "size", "jitter"), [(60, 3, 0.15), (3, 3, 1e-3), (60, 12, 0.03), (8, 60, 1e-3)]
)
@pytest.mark.parametrize("single_rows", [0, 200])
def test_near_copies_are_found_in_sets_of_any_size(width, size, jitter, single_rows):
    random, case = np.random.default_rng(0), np.r_[np.arange(12 * size) // size, 12 + np.arange(single_rows)]
    columns = random.normal(size=(212, width))[case] + jitter * random.normal(size=(len(case), width))
    assert groups([], columns) == sets_of(size, 12)


def test_the_rule_by_which_earlier_runs_drew_their_splits_is_kept():
    random = np.random.default_rng(0)
    columns = random.normal(size=(50, 60)).repeat(3, 0) + 1e-3 * random.normal(size=(150, 60))
    assert groups([], columns, whole_sets=False) == []


@pytest.mark.parametrize(("classes", "size", "spread"), [(3, 30, 0.001), (20, 10, 0.2), (10, 50, 0.05)])
def test_tight_classes_are_no_copies(classes, size, spread):
    random = np.random.default_rng(0)
    centres = random.normal(size=(classes, 20)).repeat(size, 0)
    assert groups([], centres + spread * random.normal(size=centres.shape)) == []


@pytest.mark.parametrize(("words", "size"), [(8, 3), (14, 12), (30, 25)])
def test_texts_that_each_have_a_slip_of_their_own_are_copies(words, size):
    texts = [
        f"{text[: 7 * copy + 2]}z{text[7 * copy + 3 :]}"
        for text in sentences(12, words)
        for copy in range(size)
    ]
    assert text_groups(texts) == sets_of(size, 12)


def test_slips_of_unlike_size_do_not_cut_a_set_in_pieces():
    random = np.random.default_rng(0)
    texts = [
        text[:place] + "zq"[: random.integers(3)] + text[place + 1 :]
        for text in sentences(12, 24)
        for place in random.integers(8, size=30) * 12
    ]
    assert text_groups(texts) == sets_of(30, 12)


def test_many_messages_of_one_template_are_no_copies():
    numbers = np.random.default_rng(0).integers(10**5, 10**6, 100)
    sent = [f"we have sent your order {number} and it should be with you in a few days" for number in numbers]
    assert max(map(len, text_groups([*sentences(40), *sent])), default=0) < 5


@pytest.mark.parametrize("size", [3, 20])
def test_a_picture_that_was_saved_many_times_is_one_set(tmp_path, size):
    random, paths = np.random.default_rng(0), [tmp_path / f"{row}.jpg" for row in range(10 * size)]
    for rows in sets_of(size, 10):
        picture = Image.fromarray(random.integers(256, size=(6, 6, 3), dtype=np.uint8)).resize((64, 48))
        for copy, row in enumerate(rows):
            picture.resize((64 + copy, 48)).save(paths[row], quality=90 - copy)
    assert groups([random.normal(size=(len(paths), 128))], images=[paths]) == sets_of(size, 10)


def test_a_row_of_a_table_that_was_rounded_is_a_copy():
    columns = np.random.default_rng(0).normal(size=(200, 12)) * np.logspace(0, 4, 12)
    columns[5] = columns[6].round(1)
    assert groups([], columns) == [[5, 6]]


def test_equal_rows_are_no_copies_where_few_rows_are_possible():
    random = np.random.default_rng(0)
    assert groups([], random.integers(2, size=(300, 6)).astype(float)) == []
    assert len(groups([], np.tile(random.normal(size=(100, 6)), (2, 1)))) == 100


def test_retyped_texts_are_copies_also_of_a_text_that_fills_the_neighbours():
    texts = sentences(60)
    texts += [texts[0].upper() + "!", texts[1].replace(" ", ",  "), texts[2][:20] + "x" + texts[2][22:]]
    texts += [texts[3]] * 40 + [texts[3][1:]]
    assert text_groups(texts) == [[0, 60], [1, 61], [2, 62], [3, *range(63, 104)]]


def test_another_word_or_number_makes_another_short_text():
    asked = [f"what is the capital city of {name}" for name in ("Iran", "Iraq")]
    orders = [f"where is my order number {number}" for number in (1234, 1235)]
    assert text_groups([*sentences(40), *asked, *orders, "Iran borders Iraq"]) == []


def test_rows_with_one_short_text_are_copies_only_if_their_columns_agree():
    columns = np.random.default_rng(0).normal(size=(44, 3))
    columns[41] = columns[40]
    texts = sentences(40)
    assert text_groups([*texts, "fine", "fine", "fine", texts[0]], columns) == [[0, 43], [40, 41]]


def test_a_resized_jpeg_is_a_copy_whatever_the_features_say(tmp_path):
    random = np.random.default_rng(0)
    paths = [tmp_path / f"{row}.png" for row in range(30)] + [tmp_path / "copy.jpg", tmp_path / "missing.png"]
    for path in paths[:30]:
        Image.fromarray(random.integers(256, size=(6, 6, 3), dtype=np.uint8)).resize((64, 48)).save(path)
    Image.open(paths[4]).resize((40, 30)).save(paths[30], quality=60)
    assert groups([random.normal(size=(32, 128))], images=[paths]) == [[4, 30]]


@pytest.mark.parametrize(("rows", "expected"), [(1, []), (2, [[0, 1]]), (3, [[0, 1, 2]])])
def test_a_few_equal_rows(rows, expected):
    assert groups([np.ones((rows, 4))]) == expected == text_groups(["the same"] * rows)


def test_groups_that_disagree_come_first_and_then_those_that_leak():
    copies = np.array([0, 0, 0, 1, 1, 2, 2, -1])
    splits = np.array(["train", "train", "train", "train", "test", "val", "val", "test"])
    ranked = rank_copies(copies, np.array([1, 1, -1, 0, 0, 0, 1, 1]), splits)
    assert ranked.group.tolist() == [2, 2, 2, 1, 1, 0, 0, -1]
    assert (ranked.disagree.tolist(), ranked.leaks.tolist()) == ([True, False, False], [False, True, False])
    tags = np.array([[1, 0], [1, 1]], bool)
    assert rank_copies(np.array([0, 0]), tags).disagree.tolist() == [True]
    assert rank_copies(np.array([-1, -1]), tags).group.tolist() == [-1, -1]
