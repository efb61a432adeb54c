"""The benchmark's cases: a data set, its noise, and whether it was looked at while choosing the defaults."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import sources
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

#: The synthetic kinds of noise, and the share of labels that each makes wrong.
RATES = {"clean": 0, "uniform": 0.2, "next class": 0.3, "boundary": 0.2}


@dataclass(frozen=True)
class Case:
    features: np.ndarray | pd.DataFrame
    true: np.ndarray
    given: np.ndarray
    #: Rows whose true label the cleaner is told.
    trusted: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    def matrix(self) -> np.ndarray:
        """The features as scikit-learn wants them."""
        numbers = self.features
        if isinstance(numbers, pd.DataFrame):
            numbers = pd.get_dummies(numbers).astype(float)
            numbers = numbers.fillna(numbers.mean())
        return StandardScaler().fit_transform(numbers).astype(np.float32)


@dataclass(frozen=True)
class Entry:
    data: str
    noise: str
    held_back: bool
    make: Callable[[], Case]


def published(file: str, key: str | None = None, trusted: int = 0, keep: Callable | None = None) -> Case:
    """CIFAR-10 with labels from a file. `keep` picks rows by their true classes."""
    (features, true), given = sources.cifar(), sources.cifar_labels(file, key)
    rows = keep(true) if keep else np.arange(len(given))
    checked = np.random.default_rng(0).choice(len(rows), trusted, replace=False)
    return Case(features[rows], true[rows], given[rows], checked)


def long_tail(true: np.ndarray) -> np.ndarray:
    """Class sizes that fall evenly, on a log scale, from 3,000 to 30."""
    sizes = np.geomspace(3000, 30, true.max() + 1).astype(int)
    return np.sort(np.concatenate([np.flatnonzero(true == c)[:size] for c, size in enumerate(sizes)]))


def synthetic(source: Callable[[], sources.Labelled], noise: str, rate: float | None = None) -> Case:
    features, true = source()
    random, classes = np.random.default_rng(0), true.max() + 1
    count, chances = round((rate or RATES[noise]) * len(true)), None
    if noise == "uniform":
        wrong = (true + random.integers(1, classes, len(true))) % classes
    elif noise == "boundary":
        wrong, chances = _likeliest_mistakes(Case(features, true, true))
    else:
        wrong = (true + 1) % classes
    given, rows = true.copy(), random.choice(len(true), count, replace=False, p=chances)
    given[rows] = wrong[rows]
    return Case(features, true, given)


def _likeliest_mistakes(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Each row's most plausible wrong class, and a chance of taking it that grows with its plausibility."""
    model, folds = LogisticRegression(C=0.01, max_iter=200), KFold(3, shuffle=True, random_state=0)
    probs = cross_val_predict(model, case.matrix(), case.true, cv=folds, method="predict_proba")
    rows = np.arange(len(probs))
    right, probs[rows, case.true] = probs[rows, case.true], -1
    chances = 0.1 + probs.max(1) / (probs.max(1) + right + 1e-12)
    return probs.argmax(1), chances / chances.sum()


def entries() -> Iterator[Entry]:
    for kind in (1, 2, 3):
        make = partial(published, f"pmd-labels/cifar10-{kind}-0.35.npy")
        yield Entry("CIFAR-10", f"PMD {'I' * kind} 35%", False, make)
    for key in ("worse_label", "random_label1", "aggre_label", "clean_label"):
        yield Entry(
            "CIFAR-10", key.replace("_label", ""), False, partial(published, sources.HUMAN_LABELS, key)
        )
    for kind in (1, 2, 3):
        make = partial(published, f"pmd-labels/cifar10-{kind}-0.70.npy", trusted=100)
        yield Entry("CIFAR-10", f"PMD {'I' * kind} 70%, 100 trusted", False, make)
    for name, keep in (("500 rows", lambda _: np.arange(500)), ("long tail", long_tail)):
        for key in ("worse_label", "random_label1", "clean_label"):
            make = partial(published, sources.HUMAN_LABELS, key, keep=keep)
            yield Entry(f"CIFAR-10, {name}", key.replace("_label", ""), False, make)
    for held_back, sets in ((False, STEERING), (True, HELD_BACK)):
        for name, source in sets.items():
            for noise in RATES:
                yield Entry(name, noise, held_back, partial(synthetic, source, noise))


mlbench, kernlab = partial(sources.r_table, "mlbench"), partial(sources.r_table, "kernlab")
STEERING = {
    "Digits": partial(sources.scikit, "digits"),
    "Breast cancer": partial(sources.scikit, "breast_cancer"),
    "Pima diabetes": partial(mlbench, "PimaIndiansDiabetes", "diabetes"),
    "Vehicle": partial(mlbench, "Vehicle", "Class"),
    "Satellite": partial(mlbench, "Satellite", "classes", 3000),
    "Spam": partial(kernlab, "spam", "type", 2000),
    "Fashion-MNIST pixels": partial(sources.fashion, 3000),
    "WordNet, 100 classes": partial(sources.wordnet_parents, 100, 30),
    "WordNet nouns": partial(sources.wordnet_topics, "noun", 4000),
}
HELD_BACK = {
    "Wine": partial(sources.scikit, "wine"),
    "Ionosphere": partial(mlbench, "Ionosphere", "Class"),
    "Soybean": partial(mlbench, "Soybean", "Class"),
    "Letters": partial(mlbench, "LetterRecognition", "lettr", 4000),
    "Shuttle": partial(mlbench, "Shuttle", "Class", 4000),
    "WordNet verbs": partial(sources.wordnet_topics, "verb", 3000),
    "Fortunes": partial(sources.fortunes, "computers", "law", "politics", "science", "startrek", "food"),
}
