"""Tables of numbers and categories, without checks: the README's route beside boosted trees."""

from functools import partial

import cases
import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from lightgbm import LGBMClassifier
from sets import Draw
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict

from plc_lightning.experiment.inputs import load_data

NAMES = ("bugs", "churn", "thresholds", "Shuttle", "Soybean")
#: A quarter of them tests.
ROWS = 6668
#: The simplest use of boosting for cleaning: a label that is less likely than this takes the likeliest class.
LEAST_PROBABILITY = 0.25


def made(name: str, seed: int) -> pd.DataFrame | None:
    """A table with a share of its labels moved to another class. None for a set with real noise."""
    random = np.random.default_rng(seed)
    if name in cases.HELD_BACK:
        (table, true), share = cases.HELD_BACK[name](), 0.2
    elif name in ("churn", "thresholds"):
        (table, true), share = (_churn if name == "churn" else _thresholds)(random), 0.15
    else:
        return None
    other = (true + random.integers(1, true.max() + 1, len(true))) % (true.max() + 1)
    label = np.where(random.random(len(true)) < share, other, true)
    return table.assign(id=[f"r{row}" for row in range(len(true))], label=label, true_label=true)


def _churn(random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Customers, of whom a third leave: skewed numbers, categories, their interactions, and gaps."""
    table = pd.DataFrame(random.normal(size=(ROWS, 8)).round(3), columns=["usage", "trend", *"abcdef"])
    regions = random.integers(12, size=ROWS)
    table = table.assign(
        age=random.integers(18, 80, ROWS).astype(float),
        income=random.lognormal(10.5, 0.7, ROWS).round(),
        tenure=random.exponential(24, ROWS).round(),
        calls=random.poisson(2, ROWS).astype(float),
        plan=random.choice(["basic", "plus", "pro", "team"], ROWS),
        channel=random.choice(["web", "shop", "phone"], ROWS),
        region=np.array([*"ABCDEFGHIJKL"])[regions],
    )
    causes = {
        "usage * trend": 1.2,
        "plan == 'basic' and calls > 2": 2,
        "tenure < 10 and channel != 'shop'": 1.8,
        "income > 50000 and age > 40": -1.5,
    }
    risk = sum(weight * table.eval(cause) for cause, weight in causes.items())
    risk += 0.8 * table.usage * (table.plan == "pro") + random.normal(0, 0.7, 12)[regions]
    risk += random.normal(0, 0.3, ROWS)
    for name in ("age", "income", "calls", "channel"):
        table[name] = table[name].mask(random.random(ROWS) < 0.08)
    return table, (risk > risk.quantile(0.65)).to_numpy(int)


def _thresholds(random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Three classes of one size, from thresholds and a product of 7 of 13 numbers."""
    x = random.normal(size=(13, ROWS))
    score = 1.5 * ((x[0] > 0.3) & (x[1] < 0.5)) + x[2] * x[3] + 1.2 * (abs(x[4]) > 0.8)
    score += random.normal(0, 0.15, ROWS) - 1.5 * ((x[5] > 0) & (x[6] > 0))
    return pd.DataFrame(x.T).add_prefix("x"), np.digitize(score, np.quantile(score, [1 / 3, 2 / 3]))


def beside_boosting(draw: Draw) -> dict[str, float]:
    """In per cent: test accuracy, unless a column says otherwise. All are scored on the same rows."""
    table, result = draw.clean(with_checks=False), draw.train("model=tabular", labels="cleaned")
    record, given = (
        load_data(draw.config("model=tabular", labels="cleaned")["data"]).record,
        pd.read_csv(draw.folder / "given.csv"),
    )
    inputs = pd.get_dummies(given.drop(columns=["id", "label", "split"])).to_numpy(float)
    names, labels = np.unique(given.label.astype(str), return_inverse=True)
    train, test = (np.array(record.source_splits) == each for each in ("train", "test"))
    scores = {
        "plc-train": result["test_acc_selected"],
        "plc-train, macro-F1": result["test_macro_f1_selected"],
    }
    for name, make in (
        ("boosting", HistGradientBoostingClassifier),
        ("LightGBM", partial(LGBMClassifier, verbose=-1)),
    ):
        cleanlab = CleanLearning(make(random_state=0), seed=0, find_label_issues_kwargs={"n_jobs": 1})
        for model, words in ((make(random_state=0), name), (cleanlab, f"{name} with CleanLearning")):
            predicted = model.fit(inputs[train], labels[train]).predict(inputs[test])
            scores[words] = (predicted == labels[test]).mean()
            if words == "boosting":
                scores["boosting, macro-F1"] = f1_score(
                    labels[test], predicted, labels=np.unique(labels[test]), average="macro"
                )
    trees, own = HistGradientBoostingClassifier(random_state=0), labels[train]
    probs = cross_val_predict(trees, inputs[train], own, cv=5, method="predict_proba")
    by_rule = np.where(probs[np.arange(len(own)), own] < LEAST_PROBABILITY, probs.argmax(1), own)
    found = {
        "as given": names[own],
        "plc-clean": table.corrected_label[train],
        "boosting's rule": names[by_rule],
    }
    scores |= {
        f"labels right, {name}": (np.asarray(each, str) == draw.true_names).mean()
        for name, each in found.items()
    }
    return {name: 100 * each for name, each in scores.items()}
