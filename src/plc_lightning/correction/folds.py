"""Deal rows out so that a row which is left out of training leaves nothing of itself behind."""

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction.equal_rows import as_pairs, first_equal, linked_groups
from plc_lightning.correction.model.evidence import Evidence


def linked_rows(evidence: Evidence, rows: int) -> np.ndarray:
    """(rows,) numbers from 0, which a row shares with its copies and its group."""
    own, copies = np.arange(rows), evidence.copies
    copies = None if copies is None else np.where(copies >= 0, copies, -1 - own)
    links = [as_pairs(first_equal(each.tolist())) for each in (copies, evidence.groups) if each is not None]
    return linked_groups(rows, *links) if links else own


def row_folds(evidence: Evidence, rows: int, folds: int) -> Tensor:
    """(rows,) a random fold for each row, which linked rows share. It depends on no seed."""
    together = linked_rows(evidence, rows)
    return torch.from_numpy(np.random.default_rng(0).permutation(together.max() + 1)[together] % folds)
