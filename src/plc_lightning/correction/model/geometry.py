"""Where the rows lie, in the forms that second opinions and checks are spread by. Each is made on demand."""

from collections.abc import Callable
from functools import cache, cached_property

from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction import space
from plc_lightning.correction.model.rows import RowOrder
from plc_lightning.correction.neighbours import SAMPLE_ROWS, neighbour_mean, principal_axes
from plc_lightning.correction.ridge import Ridge, kernel_features

CLUSTER_WIDTH = 48
#: Averaging over neighbours so often draws each cluster together, so that a few checks cover it.
CLUSTER_HOPS = 4


class Geometry:
    """Of the distinct rows, whose features `points` gives. `neighbours` has no column if there are none."""

    def __init__(self, points: Callable[[], Tensor], neighbours: Tensor, rows: RowOrder) -> None:
        self._points, self._neighbours, self.exists = cache(points), neighbours, bool(neighbours.shape[1])
        self._learnt_from = min(rows.teaching, SAMPLE_ROWS)

    @cached_property
    def points(self) -> Tensor:
        return unit_variance(self._points())

    @cached_property
    def kernel(self) -> Tensor:
        return kernel_features(self.smooth)

    @cached_property
    def ridge(self) -> Ridge:
        return Ridge(self.smooth.clone(), self._learnt_from)

    @cached_property
    def clusters(self) -> Tensor:
        is_wide = self.smooth.shape[1] > CLUSTER_WIDTH
        points = self.smooth @ principal_axes(self.smooth, CLUSTER_WIDTH) if is_wide else self.smooth
        for _ in range(CLUSTER_HOPS):
            points = neighbour_mean(points, self._neighbours[:, : space.NEAR])
        return unit_variance(F.normalize(points) if is_wide else points)

    @cached_property
    def smooth(self) -> Tensor:
        return space.smoothed(self._points(), self._neighbours)


def unit_variance(points: Tensor) -> Tensor:
    points = points - points.mean(0)
    return points.div_(points.norm() / len(points) ** 0.5 + 1e-12)
