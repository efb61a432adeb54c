"""All kinds of features in one space, and each distinct row's nearest labelled rows in it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from plc_lightning.cleaning.estimator import space
from plc_lightning.cleaning.estimator.evidence import Evidence
from plc_lightning.cleaning.estimator.ridge import Ridge
from plc_lightning.cleaning.estimator.rows import Rows

#: A kind of features that tells nothing keeps this weight beside the one that tells most.
MIN_BLOCK_WEIGHT = 0.01
#: Importance that is spread over more columns, as in an embedding, mostly reflects the wrong labels.
MAX_WEIGHTED_COLUMNS = 64


@dataclass(frozen=True)
class Blocks:
    """The distinct rows' features, scaled: one block for each embedding, and one for all raw columns."""

    embeddings: list[Tensor]
    columns: Tensor | None

    @classmethod
    def of(cls, evidence: Evidence, rows: Rows) -> "Blocks":
        arrays = [rows.take(array, rows.distinct).float() for array in evidence.embeddings]
        raw = [array for array in arrays if not space.looks_like_embeddings(array)]
        embeddings = [
            space.scale_embeddings_(array) for array in arrays if space.looks_like_embeddings(array)
        ]
        if evidence.columns is not None and evidence.columns.shape[1]:
            raw.append(rows.take(evidence.columns, rows.distinct).float())
        columns = space.scale_columns_(torch.cat(raw, dim=1)) if raw else None
        # So many columns are most often an encoder's features, saved as a table.
        if columns is not None and columns.shape[1] >= space.EMBEDDING_WIDTH:
            space.scale_embeddings_(columns)
        return cls(embeddings, columns)

    @property
    def all(self) -> list[Tensor]:
        return self.embeddings if self.columns is None else [*self.embeddings, self.columns]

    def weights(self, labels: Tensor, num_classes: int, importance: Tensor | None) -> Tensor:
        """For each column. Features that say nothing of the labels would otherwise blur every distance."""
        weights = [torch.ones(block.shape[1]) for block in self.all]
        if importance is not None and (importance.sum() / importance.norm()) ** 2 < MAX_WEIGHTED_COLUMNS:
            weights[-1] = importance.sqrt()
        if len(weights) == 1:
            return weights[0]
        points = [space.joined([block], weight) for block, weight in zip(self.all, weights, strict=True)]
        skills = torch.tensor([Ridge(block, len(labels)).explained(labels, num_classes) for block in points])
        shares = (skills / skills.max().clamp(min=1e-9)).clamp(min=MIN_BLOCK_WEIGHT)
        scales = (shares / torch.stack([block.square().sum(1).mean() + 1e-12 for block in points])).sqrt()
        return torch.cat([weight * scale for weight, scale in zip(weights, scales, strict=True)])
