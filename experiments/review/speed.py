"""How large the review page is with 50,000 rows, and how fast it answers in Chromium.

    python experiments/review/speed.py [ROWS]

The findings are made up. The pictures are crops of scikit-learn's two sample photographs. Times are the CPU
time of the page's own thread (script, style, layout and paint).
"""

import functools
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from sklearn.datasets import load_sample_images

from plc_lightning.cleaning.review import rows_by_need, write_review
from plc_lightning.cleaning.review.thumbnails import thumbnail, thumbnail_sides
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Account, Display, Findings, Table
from plc_lightning.cleaning.rows.outcome import Outcome

CROPS, CROP_SIDE, WORDS_PER_TEXT = 100, 320, 40
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def text_findings(rows: int) -> Findings:
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(5000)])
    given, quality = random.integers(10, size=rows), random.random(rows)
    classes = [f"class {number}" for number in range(10)]
    cells = {
        "id": np.arange(rows),
        "text": [" ".join(text) for text in random.choice(words, (rows, WORDS_PER_TEXT))],
        "label": np.array(classes)[given],
    }
    labels = replace(
        Classes.of(classes, given),
        suggested=np.where(quality < 0.2, random.integers(10, size=rows), given),
        confidence=np.maximum(quality, 1 - quality),
        quality=quality,
        judged=np.ones(rows, dtype=bool),
    )
    display = Display("text", ["text"], neighbours=random.integers(rows, size=(rows, 6)))
    return Findings(Table("made-up", pa.table(cells), "label", "id"), labels, display, Account("the text"))


def image_findings(rows: int, folder: Path) -> Findings:
    findings, photographs = text_findings(rows), load_sample_images().images
    for crop, (top, left) in enumerate(np.random.default_rng(0).integers((100, 320), size=(CROPS, 2))):
        pixels = photographs[crop % 2][top : top + CROP_SIDE, left : left + CROP_SIDE]
        Image.fromarray(pixels).save(folder / f"{crop}.jpg", quality=92)
    picture = functools.cache(thumbnail)
    sides = zip(rows_by_need(findings).tolist(), thumbnail_sides(rows), strict=True)
    cells = findings.table.cells.set_column(1, "path", pa.array([f"photos/{row}.jpg" for row in range(rows)]))
    thumbnails = {row: picture(str(folder / f"{row % CROPS}.jpg"), side) for row, side in sides}
    display = replace(findings.display, shows="image", shown_columns=["path"], thumbnails=thumbnails)
    return replace(findings, table=replace(findings.table, cells=cells), display=display)


def measure(page: Page, path: Path) -> dict[str, float]:
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        page.evaluate(NEXT_FRAME)
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def timed(action: Callable[[], object], times: int = 5) -> float:
        spent = []
        for _ in range(times):
            before = busy()
            action()
            spent.append(busy() - before)
        return statistics.median(spent)

    def keys(*names: str) -> Callable[[], object]:
        return lambda: [page.keyboard.press(name) for name in names]

    def choose(control: str, *values: str) -> Callable[[], object]:
        queue = list(values)
        return lambda: page.select_option(control, queue.pop(0))

    def load() -> float:
        page.goto("about:blank")
        page.goto(f"{path.as_uri()}#view=suspects", timeout=0)
        return busy()

    times = {"Load the whole file": load()}
    while page.evaluate("searchTexts.length < allRows.length"):
        time.sleep(0.2)
    times["Decide a row"] = timed(keys("a"), 9)
    times["Turn the page"] = timed(keys("PageDown"))
    times["Filter by class"] = timed(choose("#given", "class 1", "class 2", ""), 3)
    times["Group by suggested change"] = timed(choose("#group", "change"), 1)
    page.select_option("#group", "")
    page.focus("#search")
    times["Type a letter of a search"] = timed(keys("1"), 3)
    keys("Backspace", "Backspace", "Backspace", "Escape")()
    times["Select and decide all rows"] = timed(keys("Control+a", "r"), 1)
    keys("Home")()
    times["Decide a row, with all decided"] = timed(keys("x", "j"))
    times["Load, with all decided"] = load()
    return times


def main(rows: int) -> None:
    results: dict[str, dict[str, str]] = {}
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        folder = Path(scratch)
        for kind, findings in {"Texts": text_findings(rows), "Images": image_findings(rows, folder)}.items():
            path, start = folder / f"{kind}.html", time.process_time()
            write_review(Outcome(findings, 0.5), path)
            results[kind] = {
                "File size": f"{path.stat().st_size / 1e6:.0f} MB",
                "Write the page": f"{time.process_time() - start:.1f} s",
            }
            with browser.new_context(offline=True) as context:
                times = measure(context.new_page(), path)
            results[kind] |= {name: f"{spent:,.0f} ms" for name, spent in times.items()}
    print(f"| {rows:,} rows | {' | '.join(results)} |\n|---|---|---|")
    for name in results["Texts"]:
        print(f"| {name} | {' | '.join(result[name] for result in results.values())} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
