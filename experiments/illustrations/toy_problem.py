"""A two-class problem in the plane whose posterior η is known, for the illustrations."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from torch import Tensor

from plc_lightning.correction.rules import correct_labels
from plc_lightning.correction.thresholds import ThresholdSchedule, default_limit
from plc_lightning.noise.iid import uniform_noise
from plc_lightning.noise.pmd import pmd_noise

#: The paper's t0: where |η - ½| is below it, PMD noise may be anything.
MARGIN = 0.3
#: Of the rows that the noise `far` reaches, it flips this share.
FAR_RATE = 0.8
#: The rows are cut into so many bands by |η - ½|. In a pure one, this share agrees with the Bayes classifier.
BANDS, PURITY = 50, 0.95


def posterior(points: Tensor, bend: float = 0.0) -> Tensor:
    """η, the probability of class 1. It rises from left to right, across a boundary that `bend` curves."""
    return torch.sigmoid(4.5 * (points[:, 0] - bend * torch.sin(3 * points[:, 1])))


def draw_points(count: int) -> Tensor:
    """Spread evenly over the square from -1 to 1."""
    return torch.quasirandom.SobolEngine(2, scramble=True, seed=0).draw(count) * 2 - 1


def type_one_noise(eta: Tensor, rate: float, generator: torch.Generator) -> Tensor:
    return noise_of_kind("paper", eta, rate, generator)


def four_labellings(points: Tensor) -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(0)
    eta = posterior(points)
    clean, distance = (eta > 0.5).long(), (eta - 0.5).abs()

    def flipped(rate: Tensor) -> Tensor:
        return clean ^ (torch.rand(len(clean), generator=generator) < rate)

    patches = 0.45 + 0.25 * torch.sin(22 * points[:, 0]) + 0.2 * torch.sin(7 * points[:, 1])
    return {
        "clean": clean,
        "uniform": uniform_noise(clean, 2, generator, rate=0.25),
        "bcn": flipped(0.5 - 0.8 * distance),
        "pmd": torch.where(distance < MARGIN, flipped(patches), type_one_noise(eta, 0.2, generator)),
    }


@dataclass(frozen=True)
class Round:
    classifier: Pipeline
    delta: float
    #: After this round's correction.
    labels: Tensor


def correct_progressively(points: Tensor, labels: Tensor, delta: float = 0.1) -> list[Round]:
    """The paper's Algorithm 1: fit, relabel where confident, and loosen when nothing changes."""
    schedule = ThresholdSchedule("binary", step=0.5, limit=default_limit("binary"))
    rounds: list[Round] = []
    for _ in range(100):
        features = Nystroem(gamma=1.5, n_components=40, random_state=0)
        classifier = make_pipeline(features, LogisticRegression(C=3)).fit(points.numpy(), labels.numpy())
        probs: np.ndarray = classifier.predict_proba(points.numpy())
        corrected = correct_labels(labels, probs, delta, rule="binary")
        changed, labels = int((corrected != labels).sum()), corrected
        rounds.append(Round(classifier, delta, labels))
        if (not changed and delta == schedule.limit) or len(labels.unique()) == 1:
            break
        delta = schedule.next_delta(delta, changed, len(labels))
    return rounds


def noise_of_kind(kind: str, eta: Tensor, rate: float, generator: torch.Generator) -> Tensor:
    """Type-I noise in the scaling `paper` or `released`, or `far`: one class loses its surest rows."""
    bayes = (eta > 0.5).long()
    if kind != "far":
        both = torch.stack([1 - eta, eta], 1)
        return pmd_noise(bayes, lambda: both, generator, type=1, rate=rate, scaling=kind).given
    chance = FAR_RATE * (eta >= eta.quantile(1 - rate / FAR_RATE))
    return bayes ^ (torch.rand(len(eta), generator=generator) < chance)


def unsettled_margin(eta: Tensor, labels: Tensor, predicted: Tensor) -> float:
    """The least m for which labels and classifier are Bayes's wherever |η - ½| > m, in the sense of `PURITY`.

    It is ½ where there is no such region.
    """
    distance, order = (eta - 0.5).abs().sort(descending=True)
    agrees = ((labels == (eta > 0.5)) & (predicted == (eta > 0.5)))[order]
    is_pure = torch.stack([band.float().mean() for band in agrees.tensor_split(BANDS)]) >= PURITY
    pure_rows = int(is_pure.long().cumprod(0).sum()) * len(eta) // BANDS
    return float(distance[pure_rows - 1]) if pure_rows else 0.5
