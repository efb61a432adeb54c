"""Choose among the settings of one method by validation accuracy. Nothing here reads a test score."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from plc_lightning.reporting.names import group, natural_order
from plc_lightning.reporting.runs import Run

SCORE = "val_acc_last"
#: What a search may vary. Any other difference, such as the data or the noise, makes another row or column.
_TUNABLE = (
    "method.",
    "loss.",
    "module.",
    "model.",
    "augment.",
    "callbacks.",
    "trainer.",
    "data.batch_size",
    "averaged_epochs",
)


@dataclass(frozen=True)
class Candidate:
    #: The value of each searched key.
    values: dict[str, Any]
    runs: list[Run]
    #: Those of its runs that the ranking counts.
    ranked_runs: list[Run]

    @property
    def scores(self) -> list[float]:
        return [run.result[SCORE] for run in self.ranked_runs]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def std(self) -> float | None:
        return stdev(self.scores) if len(self.scores) > 1 else None

    @property
    def label(self) -> str:
        return ", ".join(map(str, self.values.values()))


@dataclass(frozen=True)
class Search:
    keys: list[str]
    #: The best first; of equals, the one with the smallest values.
    candidates: list[Candidate]


def varied_keys(runs: list[Run], asked: Collection[str], kept_apart: Collection[str]) -> set[str]:
    """The tunable settings that differ between runs of one method on the same data and noise."""
    keys = {key for run in runs for key in run.settings if _is_tunable(key, asked)} - set(kept_apart)
    families = group(
        runs, lambda run: frozenset(item for item in run.settings.items() if item[0] not in keys)
    )
    return {key for family in families.values() for key in _differing(family, keys)}


def rank(runs: list[Run], tuned: Collection[str]) -> Search | None:
    """A search's settings in order of merit, or None if there is one.

    Seeds that only some settings have do not count.
    """
    by_setting = group(runs, lambda run: tuple(run.settings.get(key) for key in sorted(tuned))).values()
    if len(by_setting) < 2:
        return None
    keys = _keys_to_show([same[0] for same in by_setting], tuned)
    shared = set.intersection(*({run.repeat for run in same} for same in by_setting))
    candidates = [
        Candidate(
            {key: same[0].value(key) for key in keys},
            same,
            [run for run in same if run.repeat in shared or not shared],
        )
        for same in by_setting
    ]
    return Search(
        keys, sorted(candidates, key=lambda each: (-round(each.mean, 9), natural_order(each.label)))
    )


def _is_tunable(key: str, asked: Collection[str]) -> bool:
    owner, _, name = key.rpartition(".")
    if key in asked or f"{owner}.name" in asked or key.startswith("optim."):
        return True
    if key == "data_sha256":
        return any(each.startswith("data.") and each != "data.batch_size" for each in asked)
    return key.startswith(_TUNABLE) and name not in ("name", "_target_") and not name.startswith("limit_")


def _differing(runs: list[Run], keys: Iterable[str]) -> list[str]:
    return [key for key in keys if len({run.value(key) for run in runs}) > 1]


def _keys_to_show(runs: list[Run], tuned: Collection[str]) -> list[str]:
    """The keys that the user set, without those that only follow them, as the warm-up follows the epochs."""
    typed = dict.fromkeys(key for run in runs for key in (*run.tune, *run.typed_keys))
    shown = _differing(runs, [key for key in typed if key in tuned or key.startswith("recipe.")])
    for key in _differing(runs, sorted(tuned, key=lambda key: (not key.endswith(".name"), key))):
        told_apart = group(runs, lambda run: tuple(run.value(each) for each in shown)).values()
        is_needed = any(_differing(same, [key]) for same in told_apart)
        if is_needed or not (typed or key.endswith(("._target_", "_sha256"))):
            shown.append(key)
    return shown
