"""Bayes' rule: P(class | features, given label) ∝ P(class | features) · P(given label | class)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.method.error_rates import fit_error_rates, min_slope
from plc_lightning.cleaning.method.fitting import EFFECTIVE_ROWS, gaussian_penalty, minimise, ramp
from plc_lightning.cleaning.method.margins import measure_margins, separation
from plc_lightning.cleaning.method.ridge import Opinion
from plc_lightning.cleaning.method.rows import in_chunks, sample_rows

MAX_LIKENESS_SLOPE = 8
#: Where wrong labels gather on borders, what fools the panel fools the labeller too, and the label is not
#: evidence of its own. It counts this much less for each unit of `ErrorRates.border_rise`.
DISCOUNT = 0.12


class Settings(NamedTuple):
    """What is fitted, each free to take any value."""

    #: Scores become probabilities with this slope, and a bias for each class.
    slope: Tensor
    bias: Tensor
    #: How far wrong labels go to classes that the row looks like, and how choosily.
    by_likeness: Tensor
    likeness_slope: Tensor
    #: The weight of the imagined mistakes that smooth the confusions, and how evenly they fall on classes.
    smoothing: Tensor
    evenness: Tensor


class NoiseModel:
    """Fitted to the `given` labels of the first rows. A class with no `recognition` keeps its rows."""

    def __init__(self, opinion: Opinion, given: Tensor, recognition: Tensor, crowded: float) -> None:
        classes = len(recognition)
        self._opinion, self._given, self._recognition = opinion, given, recognition
        self._margins = measure_margins(map(opinion, in_chunks(len(given), classes)))
        self._shallowness = self._margins.shallowness
        apart = separation(self._margins, given, crowded, classes)
        self._min_slope = min_slope(classes, apart)
        self._rates = fit_error_rates(self._margins, given, classes, apart)
        self._label_weight = 1 - DISCOUNT * float(self._rates.border_rise) * ramp(crowded, 0.72, 0.5)
        #: (given class, true class): the expected number of such mistakes.
        self._confusions = torch.zeros(classes, classes).index_put_(
            (given, self._margins.predicted), self._rates.blame.float(), accumulate=True
        )
        self._mistakes = self._confusions.sum(0)
        self._frequency = (given.bincount(minlength=classes) + 1) / (len(given) + classes)
        self._settings = self._fit(sample_rows(len(given), classes), apart)

    def posterior(self, rows: Tensor) -> Tensor:
        """(rows, classes). An unlabelled row has only its features to go by."""
        scores, labelled = self._scores(rows), rows < len(self._given)
        probs = self._from_features(scores, self._settings)
        chances = self._label_chances(scores[labelled], rows[labelled], self._settings)
        probs[labelled] *= chances**self._label_weight
        return F.normalize(probs + 1e-30, p=1, eps=0).float()

    def _fit(self, rows: Tensor, separation: float) -> Settings:
        scores, classes = self._scores(rows), len(self._frequency)
        # Between clusters the border is in place already, and a bias would only follow the wrong labels.
        bias_deviation = 0.3 * (1.01 - 0.8 * separation)

        def loss(**values: Tensor) -> Tensor:
            settings = Settings(**values)
            joint = self._from_features(scores, settings) * self._label_chances(scores, rows, settings)
            shapes = settings.by_likeness, settings.likeness_slope, settings.smoothing, settings.evenness
            priors = gaussian_penalty(torch.stack(shapes), 2) + gaussian_penalty(settings.slope, 5)
            bias_prior = gaussian_penalty(settings.bias, bias_deviation) / min(
                len(self._given), EFFECTIVE_ROWS
            )
            return -(joint.sum(1) + 1e-30).log().mean() + priors / len(rows) + bias_prior

        bias = torch.zeros(classes)
        return Settings(
            **minimise(
                loss, 25, slope=2, bias=bias, by_likeness=-1, likeness_slope=0, smoothing=0, evenness=0
            )
        )

    def _scores(self, rows: Tensor) -> Tensor:
        return self._opinion(rows).double() / self._margins.unit

    def _from_features(self, scores: Tensor, settings: Settings) -> Tensor:
        return (scores * (self._min_slope + F.softplus(settings.slope)) + settings.bias).softmax(1)

    def _label_chances(self, scores: Tensor, rows: Tensor, settings: Settings) -> Tensor:
        """(rows, classes): the probability of the row's given label, were each class the true one."""
        given, wrong = self._given[rows, None], self._rates.at(self._shallowness[rows])
        likeness = (scores * MAX_LIKENESS_SLOPE * settings.likeness_slope.sigmoid()).softmax(1)
        by_likeness = likeness.gather(1, given) / (1 - likeness + 1e-9)
        destination = self._by_habit(rows, settings).lerp(by_likeness, settings.by_likeness.sigmoid())
        chances = wrong * destination * self._recognition[given]
        return chances.scatter(1, given, 1 - wrong.gather(1, given))

    def _by_habit(self, rows: Tensor, settings: Settings) -> Tensor:
        """(rows, classes): the share of each class's other mistakes that went to the row's given label."""
        given, classes = self._given[rows], len(self._frequency)
        own = torch.zeros(len(rows), classes, dtype=torch.double)
        own.scatter_(1, self._margins.predicted[rows, None], self._rates.blame[rows, None])
        spread = self._frequency + (1 / classes - self._frequency) * settings.evenness.sigmoid()
        imagined = classes * settings.smoothing.exp()
        count = (self._confusions[given] - own).clamp(min=0) + imagined * spread[given, None] / (1 - spread)
        return count / ((self._mistakes - own).clamp(min=0) + imagined)
