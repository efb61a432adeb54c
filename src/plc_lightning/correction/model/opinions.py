"""What second opinions teach: of their own rows, and of how the labels err on the others.

A classifier that learnt from one source has that source's habits. One that learnt from the rows on which two
sources agree has neither's, so it can judge both. Their errors are fitted against it, the disputes settled,
and the classifier fitted again.
"""

from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from plc_lightning.correction.by_folds import RidgeOfSome
from plc_lightning.correction.minimiser import minimise
from plc_lightning.correction.model.errors import Errors, error_penalty, log_chances, unknown_errors
from plc_lightning.correction.model.geometry import Geometry
from plc_lightning.correction.model.insight import insight
from plc_lightning.correction.model.joint_fit import JointFit, by_row, first_rows
from plc_lightning.correction.model.noise import Posterior
from plc_lightning.correction.model.panel import Panel
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import Terms
from plc_lightning.correction.neighbours import SAMPLE_ROWS

#: The forms of `Geometry` that a regression is fitted in.
Space = Literal["points", "smooth", "kernel"]


class Opinions:
    """What the `panel` adds to `alone`, the posterior without it."""

    def __init__(self, alone: Posterior, terms: Terms, geometry: Geometry, rows: Rows, settings: Settings):
        self._alone, self._terms, self._geometry = alone, terms, geometry
        self._rows, self._settings = rows, settings
        self._shape = len(rows.says), len(rows.sizes)
        self.panel = Panel(alone, terms, rows, settings)

    def weighed(self) -> Posterior:
        """The posterior as far as the data can tell whom to believe."""
        panel = self.panel
        if not (trust := panel.trust and panel.trust * self._insight()):
            return self._alone
        untaught, taught = self._as_they_stand(), self._settled()
        # Each mixture of the two is weighed by how well it predicts the opinions.
        shares = torch.linspace(0, 1, 11)
        fits = torch.stack([untaught.towards(taught, each).predicts_opinions(panel.voted) for each in shares])
        cost = self._settings.teaching_cost * self._terms.classes.shape[1]
        share = (fits - cost * shares).softmax(0) @ shares * panel.spoken_for()[:, None]
        return self._alone.towards(panel.for_copies(untaught.towards(taught, share)), trust)

    @cached_property
    def believed(self) -> Posterior:
        """The posterior if it is the labels that err wherever the two differ throughout."""
        return self.panel.for_copies(self._fitted(self._answer_scores))

    def _insight(self) -> float:
        panel, rows, votes = self.panel, self._rows, first_rows(self.panel.teaching)
        if rows.are_outsiders[votes[:, 1]].all():
            return 1.0
        linear = self._scores(self._ridge(panel.voted, "points"), panel.answers)
        scores = (self._alone.from_features, *self._terms.scores.values(), self._answer_scores, linear)
        stacked = torch.stack([each[votes[:, 0]] for each in scores if each is not None], 2)
        return insight(stacked, self._terms.classes[votes[:, 0]], votes, rows.says, self._settings)

    def _as_they_stand(self) -> Posterior:
        """The posterior if it is right so far, and the opinions' habits are errors."""
        panel, classes, votes = self.panel, self._terms.classes, first_rows(self.panel.teaching)
        rows, row_of_vote = votes[:, 0].unique_consecutive(return_inverse=True)
        before = self._alone.log_probs[rows]

        def chances(errors: Errors, votes: Tensor) -> Tensor:
            true = classes[votes[:, 0]]
            return panel.fitted_says[votes[:, 1:2]] * log_chances(errors, votes, true, self._settings)

        def loss(**errors: Tensor) -> Tensor:
            joint = before.index_add(0, row_of_vote, chances(errors, votes))
            return (error_penalty(errors) - joint.logsumexp(1).sum()) / len(rows) ** 0.5

        errors = minimise(loss, **unknown_errors(*self._shape))
        return self._alone._replace(from_opinions=self._said(chances(errors, panel.votes)))

    def _settled(self) -> Posterior:
        """The posterior if the labels are just one more annotator's answers."""
        rows, voted = self._rows, self.panel.voted
        # Where the two differ throughout there is no row to learn from, and a line reaches in best.
        confirmed = voted[self.panel.is_confirmed[voted]]
        scores = self._scores(self._ridge(confirmed, "smooth"), self.panel.answers)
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
        terms, says, labelled = self._terms, self.panel.fitted_says, (self.panel.mended >= 0).nonzero()[:, 0]
        last, nothing = torch.full_like(labelled, len(says) - 1), torch.full_like(labelled, -1)
        labels = torch.stack([labelled, last, self.panel.mended[labelled], nothing], 1)
        both = torch.cat([labels[torch.isin(labelled, self.panel.voted)], self.panel.teaching])
        own = terms.stacked([name for name in terms.scores if name == "probs"])
        stacked = own if scores is None else scores[:, :, None]
        both, worth = both[both[:, 0].argsort(stable=True)], torch.ones(len(stacked))
        fit = JointFit(stacked, terms.classes, both, says, worth, self._shape, self._settings)
        from_labels = by_row(fit.log_chances(labels), labels, fit.scores)
        said = fit.log_chances(self.panel.votes)
        return Posterior(fit.scores.log_softmax(1), from_labels, self._said(said), self._alone.recognised)

    def _said(self, fitted_chances: Tensor) -> Tensor:
        """(rows, candidates) what each row's opinions say together, each with its full say."""
        gains = (self._rows.says / self.panel.fitted_says)[self.panel.votes[:, 1:2]]
        return by_row(gains * fitted_chances, self.panel.votes, self._alone.from_labels)

    @cached_property
    def _of_voted(self) -> tuple[RidgeOfSome, Tensor] | None:
        return self._ridge(self.panel.voted)

    @cached_property
    def _answer_scores(self) -> Tensor | None:
        return self._scores(self._of_voted, self.panel.answers)

    def _ridge(self, some: Tensor, space: Space = "kernel") -> tuple[RidgeOfSome, Tensor] | None:
        """A regression on these rows, and the rows. None if no row would have others to be scored by."""
        places, folds = self._rows.original[some], self._rows.folds
        if not self._geometry.exists or len((places if folds is None else folds[places]).unique()) < 2:
            return None
        return RidgeOfSome(getattr(self._geometry, space), places, folds), some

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
        is_agreed = self.panel.is_confirmed[some, None]
        probs = torch.where(is_agreed, classes[some] == self.panel.answers[some, None], probs)
        dense = torch.zeros(len(some), self._shape[1]).scatter_(1, classes[some], probs.float())
        return self._terms.scored(self._rows.for_copies(regression.regress(dense)), self._shape[1])
