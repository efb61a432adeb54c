"""One opinion from three. Each counts only as far as it predicts the labels left out as well as the first."""

from torch import Tensor

from plc_lightning.cleaning.method.fitting import ramp
from plc_lightning.cleaning.method.margins import crowding, measure_margins
from plc_lightning.cleaning.method.panel import blend
from plc_lightning.cleaning.method.ridge import Opinion

ROBUST_WEIGHT, BOLD_WEIGHT = 2.5, 1.2
#: Imagined rows that side with each of two opinions, so that a small set favours neither by chance.
TIED_ROWS = 5


def consensus(
    plain: Opinion, robust: Opinion, bold: Opinion, sample: Tensor, labels: Tensor
) -> tuple[Opinion, float]:
    """Also returns the `crowding` of its borders. `labels` are those of the rows in `sample`."""
    plain_scores, robust_scores, bold_scores = plain(sample), robust(sample), bold(sample)
    agrees = plain_scores.argmax(1) == labels

    def support(scores: Tensor) -> float:
        """Of the labels that only one of `scores` and `plain` predicts, the share that `scores` does."""
        wins, losses = (scores.argmax(1) == labels)[~agrees].sum(), (scores.argmax(1) != labels)[agrees].sum()
        return float((wins + TIED_ROWS) / (wins + losses + 2 * TIED_ROWS))

    plain_share = 1 / _unit(plain_scores)
    robust_share = ROBUST_WEIGHT * ramp(support(robust_scores), 0.43, 0.52) / _unit(robust_scores)
    both = plain_share * plain_scores + robust_share * robust_scores
    # Corrected labels open a gap along any border, real or not, so the bold opinion has no say in this.
    crowded = min(crowding(plain_scores, labels), crowding(both, labels))
    # Bold labels help where many are wrong and the classes are clusters. Elsewhere they hide the overlap.
    need = ramp(float((~agrees).float().mean()), 0.2, 0.4) * ramp(crowded, 0.98, 0.63)
    bold_share = (
        BOLD_WEIGHT * need * ramp(support(bold_scores), 0.39, 0.44) * _unit(both) / _unit(bold_scores)
    )
    return blend([plain, robust, bold], [plain_share, robust_share, bold_share]), crowded


def _unit(scores: Tensor) -> float:
    return measure_margins([scores]).unit
