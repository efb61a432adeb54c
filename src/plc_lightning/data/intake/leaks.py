"""Columns that were made by the labelling, known by one thing that they do.

Where the other inputs dispute a label, an honest column sides with them. A column that was made from the
labels, or from which the labels were made, sides with the label. Left in, it vouches for every mistake.
"""

from collections.abc import Sequence

import numpy as np

from plc_lightning.data.features.columns import encode_categories
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.files.cells import listed
from plc_lightning.data.intake import probing
from plc_lightning.data.intake.label_copies import decides, telling_words, value_codes
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.errors import require

#: Columns reproduce the labels if they alone predict them this well out of fold (Cohen's kappa).
REPRODUCED = 0.7
#: The other inputs dispute a label that they give less than this probability, beside a class that has half.
DISPUTED = 0.25
#: Fewer disputes than this many, or this share of the rows, are to be expected of right labels.
MIN_DISPUTES, MIN_DISPUTED_SHARE = 6, 0.04
#: They know a class if they find this share of its rows, and must know the classes of this share of all rows.
KNOWN_RECALL, KNOWN_ROWS = 0.55, 0.8
#: Weak features err on the borders, and wrong labels also where the features are surest. This is the rate of
#: error on the surest third of the rows, as a share of that on all, which shows wrong labels: beside columns
#: that are suspect anyway, and beside those that may just be the best of a table's measurements.
DEEP_SHARE, DEEP_SHARE_AMONG_COLUMNS = 0.15, 0.35
#: On the disputed rows, a suspect lies this far from the other inputs' class towards the label's.
SIDES_WITH_LABEL = 0.8
MAX_SUSPECTS = 12


def made_by_the_labelling(
    inputs: RowInputs, suspects: Sequence[str], labels: np.ndarray, options: ReadingOptions
) -> list[str]:
    """Those of the `suspects` that follow exactly from the given labels, though other inputs dispute these.

    Columns that reproduce such labels in any other way may just be the best features, so the user is asked.
    """
    rows = probing.sample_rows(labels)
    if len(rows) < probing.MIN_ROWS or len(np.unique(labels[rows])) < 2 or not suspects:
        return []
    trial = _Trial(inputs.take(rows), np.unique(labels[rows], return_inverse=True)[1], options)
    codes = {name: value_codes(trial.inputs, name) for name in suspects if name in inputs.plain_columns}
    certain = [name for name, each in codes.items() if decides(trial.labels, each)]
    if certain and not (trial.rivals(certain, DEEP_SHARE) >= 0).any():
        certain = []
    if options.asks:
        doubtful = trial.reproducing([name for name in suspects if name not in certain], certain)
        first, option = doubtful[0] if doubtful else "", options.option
        require(
            not doubtful,
            f"The labels can be read off {listed(doubtful, MAX_SUSPECTS)}, even where all other inputs "
            "dispute them, so no mistake would be found. If such a column was made from the labels, or the "
            f"labels from it, give {option('ignore_column', first)}. If it is an honest feature, give "
            f"{option('keep_column', first)}." + " Say so for each of them." * (len(doubtful) > 1),
        )
    return certain


class _Trial:
    """A sample of the rows, on which columns are tried with and without each other."""

    def __init__(self, inputs: RowInputs, labels: np.ndarray, options: ReadingOptions) -> None:
        self.inputs, self.labels, self._options = inputs, labels, options
        #: By column, what a tree needs of it to find the labels in it. No encoder runs for this.
        self._blocks = {name: each.values[:, None] for name, each in inputs.numbers.items()}
        for name, cells in inputs.categories.items():
            self._blocks[name] = encode_categories(cells)[0].indices.to_numpy()[:, None]
        for name, texts in inputs.of_kind("text").items():
            self._blocks[name] = telling_words(texts, labels)
        self._scores: dict[str, list[np.ndarray]] = {}
        self._fits: dict[tuple[str, ...], tuple[np.ndarray, list[str]]] = {}

    def reproducing(self, suspects: Sequence[str], left_out: list[str]) -> list[str]:
        """The best suspects, if they reproduce the labels and each sides with them against all the rest."""
        tried: list[str] = []
        found: list[str] = []
        while len(tried) < MAX_SUSPECTS and len(left_out + tried) + 1 < len(self.inputs.names):
            if not (rest := [name for name in self._blocks if name not in left_out + tried]):
                break
            best = [name for name in self._fit(rest)[1] if name in suspects][:4]
            if not best or not (found or self._skill(rest) >= REPRODUCED):
                break
            tried.append(max(best, key=lambda name: self._skill([name])))
            has_media = any(name not in left_out + tried for name in self.inputs.media)
            # The less well a column gives the labels, the more plainly they must be wrong.
            share = DEEP_SHARE if has_media else DEEP_SHARE_AMONG_COLUMNS + 1 - self._skill(tried)
            rivals = self.rivals(left_out + tried, share)
            if (rivals >= 0).any() and all(self._sides_with_labels(name, rivals) for name in tried):
                found = [*tried]
            elif found or (rivals >= 0).any():
                break
        return found if found and self._skill(found) >= REPRODUCED else []

    def rivals(self, left_out: Sequence[str], deep_share: float) -> np.ndarray:
        """(rows,) the class that the other inputs set against a label, or -1. They must be credible."""
        labels, rest = self.labels, self.inputs.without(left_out)
        encoded = [each for name in rest.media for each in self._encoded(name)]
        plain = rest.without([*rest.media])
        blocks = encoded + [self._blocks[name] for name in plain.plain_columns]
        # A few categories have no depth, so their errors look like wrong labels.
        if not blocks or len(np.unique(np.hstack(blocks), axis=0)) < probing.MIN_ROWS / 2:
            return np.full(len(labels), -1)
        scores = votes = probing.forest_votes(np.hstack(blocks), labels, min_samples_leaf=5)[0]
        # A line ranks the rows by their depth more finely, where it does about as well as the trees.
        columns = probing.described_by(plain, ReadingOptions())[1]
        linear = probing.linear_scores(np.hstack(encoded if columns is None else [*encoded, columns]), labels)
        if (linear.argmax(1) == labels).mean() > (votes.argmax(1) == labels).mean() - 0.03:
            scores = linear
        errs, depth = scores.argmax(1) != labels, np.diff(np.sort(scores)[:, -2:])[:, 0]
        deep_errors = errs[np.argsort(-depth, kind="stable")[: len(labels) // 3]].sum()
        # A class that they miss shows what they lack, not that its labels are wrong.
        is_known = (np.bincount(labels, ~errs) >= KNOWN_RECALL * np.bincount(labels))[labels]
        disputed = errs & is_known & (votes[np.arange(len(labels)), labels] < DISPUTED) & (votes.max(1) > 0.5)
        is_credible = (
            is_known.mean() >= KNOWN_ROWS
            and deep_errors - deep_errors**0.5 >= deep_share * errs.sum() / 3  # Less what chance could add.
            and disputed.sum() >= max(MIN_DISPUTES, MIN_DISPUTED_SHARE * len(labels))
        )
        if not is_credible:
            return np.full(len(labels), -1)
        # The deeper disputes are more surely over wrong labels.
        return np.where(disputed & (depth >= np.median(depth[disputed])), votes.argmax(1), -1)

    def _skill(self, names: list[str]) -> float:
        return probing.skill(self._fit(names)[0].argmax(1), self.labels)

    def _sides_with_labels(self, name: str, rivals: np.ndarray) -> bool:
        """Whether the column makes the disputed rows look like those of their label, not their rival's."""
        votes, is_disputed = self._fit([name])[0], rivals >= 0
        classes = np.eye(votes.shape[1])
        members = classes[self.labels[~is_disputed]]
        usual = members.T @ votes[~is_disputed] / members.sum(0).clip(min=1)[:, None]
        label, rival = usual[self.labels[is_disputed]], usual[rivals[is_disputed]]
        apart = np.square(label - rival).sum()
        # Trees that have learnt nothing from the column vote alike for all classes.
        is_telling = apart > 0.1 * is_disputed.sum()
        return bool(
            is_telling and ((votes[is_disputed] - rival) * (label - rival)).sum() >= SIDES_WITH_LABEL * apart
        )

    def _fit(self, names: list[str]) -> tuple[np.ndarray, list[str]]:
        """The out-of-fold votes that these columns give each class, and the columns by their importance."""
        if (key := tuple(names)) in self._fits:
            return self._fits[key]
        blocks = [self._blocks[name] for name in names]
        # Larger trees would learn the labels of copies and groups by heart.
        leaves = 4 * (self.labels.max() + 1)
        votes, importance = probing.forest_votes(np.hstack(blocks), self.labels, max_leaf_nodes=leaves)
        owners = np.repeat(np.arange(len(names)), [each.shape[1] for each in blocks])
        self._fits[key] = votes, [names[each] for each in np.argsort(-np.bincount(owners, importance))]
        return self._fits[key]

    def _encoded(self, name: str) -> list[np.ndarray]:
        if name not in self._scores:
            column = self.inputs.media[name]
            is_first_kind = column.medium is next(iter(self.inputs.media.values())).medium
            options = ReadingOptions(
                encoder=self._options.encoder if is_first_kind else None, device=self._options.device
            )
            blocks = probing.described_by(RowInputs({name: column}), options)[0]
            self._scores[name] = [probing.linear_scores(each, self.labels) for each in blocks]
        return self._scores[name]
