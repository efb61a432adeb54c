"""Data whose wrong labels came from people or rules, and `plc-clean` run on it through a cleaning folder."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import cases
import numpy as np
import pandas as pd
import sources
from sklearn.preprocessing import scale

from plc_lightning import clean_labels
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence, load_evidence
from plc_lightning.cleaning.folder.files import EVIDENCE, FINDINGS
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.data.files.evidence.decisions import LONG_AGO, Decision

REAL = ("agnews", "polarity", "trec", "hausa", "sms", "labelme", "cifar10h", "chemprot")
#: CIFAR-10N with most of its errors put right, and the share that stays.
THINNED = {"cifar10n 1%": 0.01, "cifar10n 3%": 0.03}
CIFAR_LABELS = {
    "cifar10n worse": (sources.HUMAN_LABELS, "worse_label"),
    "cifar10 pmd": ("pmd-labels/cifar10-1-0.35.npy",),
}
MADE = {
    "satellite": ("Satellite", "uniform"),
    "fashion clean": ("Fashion-MNIST pixels", "clean"),
    "pima clean": ("Pima diabetes", "clean"),
}
CIFAR_ROWS, SAMPLED_ROWS = 10_000, 2_000
#: The defaults were chosen with other seeds.
SEEDS = (2601, 2602, 2603)


@dataclass
class LabelledSet:
    """`table` has no true label. `true` holds those, as the strings that `clean_labels` returns."""

    table: pd.DataFrame
    true: np.ndarray
    features: np.ndarray | None = None
    _scratch: TemporaryDirectory = field(default_factory=TemporaryDirectory)

    @property
    def folder(self) -> Path:
        return Path(self._scratch.name) / "first"

    @cached_property
    def given(self) -> np.ndarray:
        return self.table.label.to_numpy(str)

    @cached_property
    def first(self) -> pd.DataFrame:
        """The result without checks."""
        return clean_labels(self.table, features=self.features, out=self.folder)

    @cached_property
    def findings(self) -> Findings:
        self.first  # noqa: B018
        return load_findings(self.folder / FINDINGS)

    @cached_property
    def stored(self) -> StoredEvidence:
        return load_evidence(self.folder / EVIDENCE, self.findings.account.evidence_id)

    @cached_property
    def matrix(self) -> np.ndarray:
        """The features that `plc-clean` used, standardised for scikit-learn."""
        return scale(np.hstack(self.stored.evidence.blocks).astype(float)).astype(np.float32)

    def round(self, rows: np.ndarray) -> Outcome:
        """A further round from the stored folder, with the true labels of `rows` as checks."""
        log = tuple(Decision(int(row), (str(self.true[row]),), "yes", time=LONG_AGO) for row in rows)
        return Outcome(
            run_round(replace(self.findings, decisions=log), self.stored)[0], DEFAULT_MIN_CONFIDENCE
        )

    def names(self, numbers: np.ndarray) -> np.ndarray:
        return np.array(self.findings.labels.names)[numbers]

    def right(self, labels, without: np.ndarray | tuple = ()) -> float:
        """In per cent, of all rows but those left out."""
        return 100 * np.delete(np.asarray(labels, str) == self.true, np.asarray(without, int)).mean()


@cache
def load(name: str) -> LabelledSet:
    if name in THINNED:
        return _thinned(THINNED[name])
    if name in CIFAR_LABELS:
        features, true = (each[:CIFAR_ROWS] for each in sources.cifar())
        return _numbered(features, true, sources.cifar_labels(*CIFAR_LABELS[name])[:CIFAR_ROWS])
    if name in MADE:
        case = cases.synthetic(cases.STEERING[MADE[name][0]], MADE[name][1])
        if isinstance(case.features, np.ndarray):
            return _numbered(case.features, case.true, case.given)
        table = _numbered(None, case.true, case.given).table.join(case.features)
        return LabelledSet(table, case.true.astype(str))
    if name == "fashion 900":
        return _redrawn_fashion()
    table = pd.read_csv(sources.DATA / f"real-noise/{name}.csv.xz", keep_default_na=False)
    true = table.pop("true_label").to_numpy(str)
    return LabelledSet(table, true, sources.cifar_test_features() if name == "cifar10h" else None)


@cache
def sample(name: str) -> LabelledSet:
    """At most SAMPLED_ROWS random rows of a set, so that many rounds take little time."""
    whole = load(name)
    rows = np.sort(np.random.default_rng(SEEDS[0]).permutation(len(whole.true))[:SAMPLED_ROWS])
    features = None if whole.features is None else whole.features[rows]
    return LabelledSet(whole.table.iloc[rows].reset_index(drop=True), whole.true[rows], features)


def votes(name: str) -> pd.DataFrame:
    return pd.read_csv(sources.DATA / f"real-noise/{name}-votes.csv.xz", keep_default_na=False)


def _thinned(share: float) -> LabelledSet:
    (features, true), random = sources.cifar(), np.random.default_rng(SEEDS[0])
    rows = random.choice(len(true), CIFAR_ROWS, replace=False)
    true, noisy = true[rows], sources.cifar_labels(sources.HUMAN_LABELS, "aggre_label")[rows]
    kept = random.choice(np.flatnonzero(noisy != true), round(share * len(rows)), replace=False)
    return _numbered(features[rows], true, np.where(np.isin(np.arange(len(rows)), kept), noisy, true))


def _redrawn_fashion() -> LabelledSet:
    (pixels, true), random = sources.fashion(900), np.random.default_rng(SEEDS[0])
    return _numbered(pixels, true, np.where(random.random(900) < 0.2, random.integers(10, size=900), true))


def _numbered(features: np.ndarray | None, true: np.ndarray, given: np.ndarray) -> LabelledSet:
    table = pd.DataFrame({"id": [f"r{row}" for row in range(len(true))], "label": given.astype(str)})
    return LabelledSet(table, true.astype(str), features)
