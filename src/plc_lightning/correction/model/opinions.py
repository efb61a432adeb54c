"""What second opinions teach: of their own rows, and of how the labels err on the others.

A classifier that learnt from one source has that source's habits. One that learnt from the rows on which two
sources agree has neither's, so it can judge both. Their errors are fitted against it, the disputes settled,
and the classifier fitted again.
"""

from functools import cached_property

import torch
from torch import Tensor

from plc_lightning.correction.by_folds import RidgeOfSome
from plc_lightning.correction.minimiser import gaussian_penalty, minimise
from plc_lightning.correction.model.annotators import kinship
from plc_lightning.correction.model.errors import Errors, error_penalty, log_chances, unknown_errors
from plc_lightning.correction.model.geometry import Geometry
from plc_lightning.correction.model.joint_fit import JointFit, by_row, first_rows
from plc_lightning.correction.model.noise import Posterior
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import Terms
from plc_lightning.correction.neighbours import SAMPLE_ROWS


class Opinions:
    """The second opinions, beside the labels as `alone`, the posterior without them, has mended those.

    Attributes:
        disputed: (rows,) bool, where the two differ.
        trust: From 0 to 1, how plainly the opinions are more than guesses.
    """

    def __init__(self, alone: Posterior, terms: Terms, geometry: Geometry, rows: Rows, settings: Settings):
        self._alone, self._terms, self._geometry = alone, terms, geometry
        self._rows, self._settings = rows, settings
        self._shape = len(rows.says), len(rows.sizes)
        self._mended = torch.where(rows.labels >= 0, terms.best(alone.log_probs), -1)
        self._votes = torch.cat([rows.opinions, rows.labels[rows.opinions[:, :1]]], 1)
        voted = self._votes[:, 0].unique_consecutive()
        voted = voted[~rows.held_out[voted]]
        # Of a row's copies, one teaches.
        first = torch.full_like(rows.order, len(rows.order))
        first.scatter_reduce_(0, rows.original[voted], voted, "amin")
        self._voted = voted[first[rows.original[voted]] == voted][:SAMPLE_ROWS]
        self._teaching = self._votes[torch.isin(self._votes[:, 0], self._voted)]
        answers, kappa = kinship(self._teaching[:, :3].numpy(), self._mended.numpy(), rows.says.numpy())
        self._answers, self.trust = torch.from_numpy(answers), min(1, kappa / settings.full_kappa) ** 2
        row, annotator, vote, _ = self._teaching.unbind(1)
        support = row.bincount(rows.says[annotator] * (vote == self._answers[row]), len(answers))
        # While their errors are fitted, a row's opinions share one say, or those who err together seem right.
        beside = annotator.bincount(row.bincount()[row].float(), len(rows.says))
        self._fitted_says = (annotator.bincount(minlength=len(rows.says)) + 1e-6) / (beside + 1e-6)
        # By the label, or by a further annotator who is more than an echo of the first.
        self._is_confirmed = (support + (self._answers == self._mended)).round() >= 2
        self.disputed = (self._answers >= 0) & (self._mended >= 0) & (self._answers != self._mended)

    def weighed(self) -> Posterior:
        """The posterior as far as the data can tell whom to believe."""
        if not self.trust:
            return self._alone
        (untaught, sureness), taught = self._as_they_stand(), self._settled()
        # Each mixture of the two is weighed by how well it predicts the opinions.
        shares = torch.linspace(0, 1, 11)
        fits = torch.stack([untaught.towards(taught, each).predicts_opinions(self._voted) for each in shares])
        cost = self._settings.teaching_cost * self._terms.classes.shape[1]
        share = (fits - cost * shares).softmax(0) @ shares * self._spoken_for()[:, None]
        # A poor annotator looks like poor labels, and must not talk the features out of their corrections.
        mixed = untaught.towards(taught, share).times(1 / (sureness + share * (1 - sureness)).clamp(max=1))
        return self._alone.towards(self._for_copies(mixed), self.trust)

    @cached_property
    def believed(self) -> Posterior:
        """The posterior if it is the labels that err wherever the two differ throughout."""
        return self._for_copies(self._fitted(self._scores(self._of_voted, self._answers)))

    def _for_copies(self, posterior: Posterior) -> Posterior:
        """A row that has no opinion takes that on its copy, which is the same case."""
        said, original = posterior.from_opinions, self._rows.original
        of_copies = torch.zeros_like(said).index_copy_(0, original[self._voted], said[self._voted])[original]
        has_own = said.any(1) | self._rows.blank
        return posterior._replace(from_opinions=torch.where(has_own[:, None], said, of_copies))

    def _spoken_for(self) -> Tensor:
        """(rows,) from 0 to 1. Opinions on doubtful labels alone say nothing of those that nobody doubts."""
        quality = (self._alone.log_probs * (self._terms.classes == self._rows.labels[:, None])).sum(1)
        quality = quality.masked_fill(self._rows.labels < 0, -torch.inf)
        voted, usual = (
            len(each) - torch.searchsorted(each.sort().values, quality)
            for each in (quality[self._voted], quality[~self._rows.held_out])
        )
        expected = usual * len(self._voted) / (~self._rows.held_out).sum()
        return ((2 * voted + 1) / (expected + 1)).clamp(max=1)

    def _as_they_stand(self) -> tuple[Posterior, Tensor]:
        """The posterior if its order of the classes is right, and the opinions' habits are errors.

        Also the factor on its log-odds that they call for.
        """
        alone, votes, classes = self._alone, first_rows(self._teaching), self._terms.classes
        rows, row_of_vote = votes[:, 0].unique_consecutive(return_inverse=True)
        before = alone.log_probs[rows]

        def chances(errors: Errors, votes: Tensor) -> Tensor:
            true = classes[votes[:, 0]]
            return self._fitted_says[votes[:, 1:2]] * log_chances(errors, votes, true, self._settings)

        def loss(sureness: Tensor, **errors: Tensor) -> Tensor:
            joint = (before * sureness.exp()).log_softmax(1).index_add(0, row_of_vote, chances(errors, votes))
            priors = error_penalty(errors) + gaussian_penalty(sureness, 1)
            return (priors - joint.logsumexp(1).sum()) / len(rows) ** 0.5

        errors = minimise(loss, sureness=torch.zeros(1), **unknown_errors(*self._shape))
        sureness = errors.pop("sureness").exp()
        said = self._said(chances(errors, self._votes))
        return alone.times(sureness)._replace(from_opinions=said), sureness

    def _settled(self) -> Posterior:
        """The posterior if the labels are just one more annotator's answers."""
        rows, voted = self._rows, self._voted
        # Where the two differ throughout there is no row to learn from, and a line reaches in best.
        scores = self._scores(self._ridge(voted[self._is_confirmed[voted]], is_linear=True), self._answers)
        posterior = self._fitted(scores)
        if scores is None:
            return posterior
        for _ in range(self._settings.refits):
            posterior = self._fitted(scores := self._scores(self._of_voted, posterior))
        if scores is not None and len(voted) < min(rows.labelled, SAMPLE_ROWS):
            # The other rows, once mended, add what the classes look like.
            of_all = self._scores(self._ridge(torch.arange(min(rows.labelled, SAMPLE_ROWS))), posterior)
            posterior = self._fitted(scores if of_all is None else (scores + of_all) / 2)
        return posterior

    def _fitted(self, scores: Tensor | None) -> Posterior:
        """Both sources' errors, against a classifier's `scores`, or else any of the user's own model."""
        terms, says, labelled = self._terms, self._fitted_says, (self._mended >= 0).nonzero()[:, 0]
        last, nothing = torch.full_like(labelled, len(says) - 1), torch.full_like(labelled, -1)
        labels = torch.stack([labelled, last, self._mended[labelled], nothing], 1)
        both = torch.cat([labels[torch.isin(labelled, self._voted)], self._teaching])
        own = terms.stacked([name for name in terms.scores if name == "probs"])
        stacked = own if scores is None else scores[:, :, None]
        both, worth = both[both[:, 0].argsort(stable=True)], torch.ones(len(stacked))
        fit = JointFit(stacked, terms.classes, both, says, worth, self._shape, self._settings)
        from_labels, said = by_row(fit.log_chances(labels), labels, fit.scores), fit.log_chances(self._votes)
        return Posterior(fit.scores.log_softmax(1), from_labels, self._said(said), self._alone.recognised)

    def _said(self, fitted_chances: Tensor) -> Tensor:
        """(rows, candidates) what each row's opinions say together, each with its full say."""
        gains = (self._rows.says / self._fitted_says)[self._votes[:, 1:2]]
        return by_row(gains * fitted_chances, self._votes, self._alone.from_labels)

    @cached_property
    def _of_voted(self) -> tuple[RidgeOfSome, Tensor] | None:
        return self._ridge(self._voted)

    def _ridge(self, some: Tensor, is_linear: bool = False) -> tuple[RidgeOfSome, Tensor] | None:
        """A regression on these rows, and the rows. None if no row would have others to be scored by."""
        places, folds = self._rows.original[some], self._rows.folds
        if not self._geometry.exists or len((places if folds is None else folds[places]).unique()) < 2:
            return None
        return RidgeOfSome(self._geometry.smooth if is_linear else self._geometry.kernel, places, folds), some

    def _scores(self, ridge: tuple[RidgeOfSome, Tensor] | None, target: Tensor | Posterior) -> Tensor | None:
        """(rows, candidates) left-out scores of a regression on each row's class, or on its probabilities."""
        if ridge is None:
            return None
        (regression, some), classes = ridge, self._terms.classes
        probs = (
            target.log_probs[some].exp()
            if isinstance(target, Posterior)
            else classes[some] == target[some, None]
        )
        # Where two sources agree, no classifier overrules them. It would drift.
        is_agreed = self._is_confirmed[some, None]
        probs = torch.where(is_agreed, classes[some] == self._answers[some, None], probs)
        dense = torch.zeros(len(some), self._shape[1]).scatter_(1, classes[some], probs.float())
        return self._terms.scored(self._rows.for_copies(regression.regress(dense)), self._shape[1])
