"""Whether labels that differ only in spelling, such as `Apple` and `apple`, are two classes after all."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from plc_lightning.data.files.cells import visible
from plc_lightning.data.files.classes import alike_spellings, is_letter
from plc_lightning.data.files.labelled_table import LabelledTable

#: Of each spelling: the fewest rows that can show a difference, and the most that are looked at.
MIN_ROWS, SAMPLE_ROWS = 5, 100
#: The features must tell the two apart with this ROC AUC, and luck may do as well only this often.
MIN_AUC, MAX_CHANCE = 0.8, 0.001

#: From some rows to their features: the encoders', and the other columns'.
Describe = Callable[[np.ndarray], tuple[list[np.ndarray], np.ndarray | None]]


def spellings_apart(table: LabelledTable, describe: Describe | None) -> set[str]:
    """The spellings that are classes of their own, going by the training rows.

    Without enough to go by, single letters stay apart. Without `describe` the labels are the names of
    folders, and two that stand side by side were meant as two.
    """
    encoded = table.labels.dictionary_encode()
    typed = np.array([visible(label) for label in encoded.dictionary.to_pylist()], object)
    spelt, apart = typed[encoded.indices.to_numpy()], set[str]()
    trains = np.ones(len(spelt), bool) if table.splits is None else table.splits == "train"
    for first, *others in alike_spellings(Counter(filter(None, spelt))):
        for other in others:
            rows = [np.flatnonzero((spelt == each) & trains) for each in (first, other)]
            samples = [each[:: len(each) // SAMPLE_ROWS + 1] for each in rows]
            differ = _differ(*samples, describe=describe) if describe else all(map(len, rows))
            if differ or (differ is None and is_letter(first) and is_letter(other)):
                apart |= {first, other}
    return apart


def _differ(*groups: np.ndarray, describe: Describe) -> bool | None:
    if min(map(len, groups)) < MIN_ROWS:
        return None
    embeddings, columns = describe(np.concatenate(groups))
    if not embeddings and columns is None:
        return None
    # Late: few tables have such labels, and a refusal should not wait for these.
    import torch
    from scipy.stats import mannwhitneyu

    from plc_lightning.correction.ridge import Ridge
    from plc_lightning.correction.space import Blocks

    sides = torch.arange(2).repeat_interleave(torch.tensor([*map(len, groups)]))
    ridge = Ridge(Blocks.of(embeddings, columns).evenly(), len(sides))
    scores = ridge.fit(sides, 2)(torch.arange(len(sides)))[:, 1]
    test = mannwhitneyu(scores[sides == 1], scores[sides == 0], alternative="greater")
    return bool(test.statistic >= MIN_AUC * len(groups[0]) * len(groups[1]) and test.pvalue < MAX_CHANCE)
