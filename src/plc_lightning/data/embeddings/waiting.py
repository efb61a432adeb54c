"""Tell the user how long encoding will take: with a bar on a terminal, and in a few plain lines elsewhere."""

import logging
from collections.abc import Iterator
from time import monotonic

from tqdm import tqdm

log = logging.getLogger(__name__)

#: The pace is judged after this many seconds.
TRIAL_SECONDS = 2
#: A shorter wait is not worth a line.
LONG_SECONDS = 10


def announced(batches: list[list[int]], unit: str, stored: int) -> Iterator[list[int]]:
    """Yield the batches, which should be of like cost. `stored` rows were found in the cache."""
    total, done, next_line = sum(map(len, batches)), 0, 0.0
    with tqdm(desc="Encoding", unit=unit, total=total, disable=None if total else True, leave=False) as bar:
        for number, batch in enumerate(batches):
            yield batch
            done += len(batch)
            bar.update(len(batch))
            if number == 0:
                start = monotonic()  # The first batch also loads the model.
            elif (spent := monotonic() - start) >= TRIAL_SECONDS and number >= next_line * len(batches):
                left = spent / number * (len(batches) - 1 - number)
                if left >= LONG_SECONDS and not next_line:
                    bar.clear()
                    more = " more" if stored else ""
                    log.info(
                        f"Encoding {total:,}{more} {unit}s will take about {in_words(left)}. "
                        "If you stop it, the same command goes on from where it was."
                    )
                elif left >= LONG_SECONDS and bar.disable:
                    log.info(f"Encoded {done:,} of {total:,} {unit}s; about {in_words(left)} to go.")
                next_line = number / len(batches) + 0.25


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{round(seconds / 5) * 5} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 90 * 60 else f"{seconds / 3600:.1f} hours"
