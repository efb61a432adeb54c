"""The second opinions as one voice: which of them teach, what they answer, and how far they are trusted."""

import torch
from torch import Tensor

from plc_lightning.correction.model.annotators import kinship
from plc_lightning.correction.model.noise import Posterior
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import Terms
from plc_lightning.correction.neighbours import SAMPLE_ROWS


class Panel:
    """The further annotators, beside the labels as `alone`, the posterior without them, has mended those."""

    def __init__(self, alone: Posterior, terms: Terms, rows: Rows, settings: Settings) -> None:
        self._alone, self._terms, self._rows = alone, terms, rows
        #: (rows,) each label as mended, or -1.
        self.mended = torch.where(rows.labels >= 0, terms.best(alone.log_probs), -1)
        #: (opinions, 4): place, annotator, class, and the row's given label.
        self.votes = torch.cat([rows.opinions, rows.labels[rows.opinions[:, :1]]], 1)
        voted = self.votes[:, 0].unique_consecutive()
        voted = voted[~rows.held_out[voted]]
        first = torch.full_like(rows.order, len(rows.order))
        first.scatter_reduce_(0, rows.original[voted], voted, "amin")
        #: The rows that teach, which are one of each row's copies; and their opinions.
        self.voted = voted[first[rows.original[voted]] == voted][:SAMPLE_ROWS]
        self.teaching = self.votes[torch.isin(self.votes[:, 0], self.voted)]
        answers, kappa = kinship(self.teaching[:, :3].numpy(), self.mended.numpy(), rows.says.numpy())
        #: (rows,) the joint answer, or -1.
        self.answers = torch.from_numpy(answers)
        #: From 0 to 1, how plainly the opinions are more than guesses.
        self.trust = min(1, kappa / settings.full_kappa) ** 2
        row, annotator, vote, _ = self.teaching.unbind(1)
        beside = annotator.bincount(row.bincount()[row].float(), len(rows.says))
        #: (annotators,) a row's opinions share one say in a fit, or those who err together seem right.
        self.fitted_says = (annotator.bincount(minlength=len(rows.says)) + 1e-6) / (beside + 1e-6)
        support = row.bincount(rows.says[annotator] * (vote == self.answers[row]), len(answers))
        #: (rows,) bool: by the label, or by a further annotator who is more than an echo of the first.
        self.is_confirmed = (support + (self.answers == self.mended)).round() >= 2
        #: (rows,) bool: where the answer and the mended label differ.
        self.disputed = (self.answers >= 0) & (self.mended >= 0) & (self.answers != self.mended)

    def spoken_for(self) -> Tensor:
        """(rows,) from 0 to 1. Opinions on doubtful labels alone say nothing of those that nobody doubts."""
        rows = self._rows
        quality = (self._alone.log_probs * (self._terms.classes == rows.labels[:, None])).sum(1)
        quality = quality.masked_fill(rows.labels < 0, -torch.inf)
        voted, usual = (
            len(each) - torch.searchsorted(each.sort().values, quality)
            for each in (quality[self.voted], quality[~rows.held_out])
        )
        expected = usual * len(self.voted) / (~rows.held_out).sum()
        return ((2 * voted + 1) / (expected + 1)).clamp(max=1)

    def for_copies(self, posterior: Posterior) -> Posterior:
        """A row that has no opinion takes that on its copy, which is the same case."""
        said, original = posterior.from_opinions, self._rows.original
        of_copies = torch.zeros_like(said).index_copy_(0, original[self.voted], said[self.voted])[original]
        has_own = said.any(1) | self._rows.blank
        return posterior._replace(from_opinions=torch.where(has_own[:, None], said, of_copies))
