"""From the posterior of the labels alone to one that second opinions and checks have taught."""

from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.correction.model.checks import learn_from_checks
from plc_lightning.correction.model.covariance import Covariance
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.correction.model.geometry import Geometry
from plc_lightning.correction.model.noise import Posterior
from plc_lightning.correction.model.opinions import Opinions
from plc_lightning.correction.model.reach import scattered_classes
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import Terms


class Taught(NamedTuple):
    #: Each (rows, candidates): the log-probabilities without the row's own check, and without any.
    log_probs: Tensor
    unchecked: Tensor
    #: (rows,) bool: where the second opinions differ from the labels.
    disputed: Tensor
    #: Classes that only checks name, and that no other row may take.
    scattered: list[int]


def teach(
    alone: Posterior, terms: Terms, geometry: Geometry, rows: Rows, checked: Tensor, settings: Settings
) -> Taught:
    """`checked` is (rows,), with -1 for no check."""
    checked = checked.masked_fill(rows.held_out, -1)
    opinions = Opinions(alone, terms, geometry, rows, settings) if len(rows.opinions) else None
    disputed = opinions.panel.disputed if opinions else torch.zeros_like(rows.held_out)
    posterior = opinions.weighed() if opinions else alone
    unchecked = posterior.log_probs
    if not (checked >= 0).any():
        return Taught(_in_doubt(unchecked, posterior, opinions, checked), unchecked, disputed, [])
    if opinions and disputed.any():
        posterior = _borne_out([posterior, alone, opinions.believed], terms, checked)
    posterior = _as_if_unpicked(posterior, rows)
    covariance = Covariance(geometry, terms, rows)
    scattered = scattered_classes(
        covariance, checked, terms.best(posterior.log_probs), rows.sizes == 0, settings
    )
    checked = checked.masked_fill(torch.isin(checked, torch.tensor(scattered, dtype=torch.long)), -1)
    log_probs = learn_from_checks(posterior, terms, covariance, checked, settings)
    return Taught(_in_doubt(log_probs, posterior, opinions, checked), unchecked, disputed, scattered)


def _in_doubt(log_probs: Tensor, posterior: Posterior, opinions: Opinions | None, checked: Tensor) -> Tensor:
    """The same verdicts, but unsure of the rows that the opinions, if believed, would put elsewhere.

    Each check of a disputed row halves that doubt.
    """
    if not opinions or not opinions.panel.trust or not opinions.panel.disputed.any():
        return log_probs
    ours, theirs = (
        (each.from_features + each.from_labels).softmax(1) for each in (posterior, opinions.believed)
    )
    settled = int((opinions.panel.disputed & (checked >= 0)).sum())
    share = DEFAULT_MIN_CONFIDENCE * opinions.panel.trust * 0.5**settled
    mixed = log_probs.softmax(1).lerp(theirs, share)
    stands = (mixed.argmax(1) == log_probs.argmax(1)) & (mixed.amax(1) >= DEFAULT_MIN_CONFIDENCE)
    return torch.where((stands & (ours.argmax(1) != theirs.argmax(1)))[:, None], mixed.log(), log_probs)


def _borne_out(rivals: list[Posterior], terms: Terms, checked: Tensor) -> Posterior:
    """The first of the rivals, or the one that gets more checks right than chance would explain."""
    right = torch.stack([terms.best(each.log_probs) == checked for each in rivals]).float()
    leads = (right - right[0]).sum(1) - 2 * (right != right[0]).sum(1).sqrt()
    best = int(leads.argmax())
    return rivals[0].towards(rivals[best], 1 - (-leads[best]).exp())


def _as_if_unpicked(posterior: Posterior, rows: Rows) -> Posterior:
    """The posterior with opinions on no larger a share of the audit's rows than of the others.

    Otherwise opinions that were sought for checked rows would flatter the audit.
    """
    is_voted = posterior.from_opinions.any(1)
    usual = is_voted[~rows.audited].float().mean().nan_to_num(1)
    both = rows.audited & is_voted
    is_extra = both & (both.cumsum(0) > (usual * rows.audited.sum()).ceil())
    return posterior._replace(from_opinions=posterior.from_opinions * ~is_extra[:, None])
