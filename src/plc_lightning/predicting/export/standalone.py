"""Predict with the model in this folder: `python predict.py new.csv`, or images in place of the table.

It needs only what requirements.txt lists. model.json says which columns it reads, and how.
"""

import csv
import json
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from runpy import run_path
from typing import Any

import numpy as np
import onnxruntime

FORMAT_VERSION = 1
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_DATES = {"ymd": "%Y %m %d", "dmy": "%d %m %Y", "mdy": "%m %d %Y", "dby": "%d %b %Y", "bdy": "%b %d %Y"}
_MISSING = r"|n/?a|-?nan|null|none|<na>|[?.]|-+|-?inf(inity)?|#.*"


class Model:
    def __init__(self, folder: str | Path = Path(__file__).parent) -> None:
        self._folder = Path(folder)
        self._form = json.loads((self._folder / "model.json").read_bytes())
        if self._form["format_version"] > FORMAT_VERSION:
            raise ValueError("model.json is newer than predict.py. Use the files of one export together.")
        self.classes: list[str] = self._form["classes"]
        self._loaded: dict[str, Any] = {}

    def predict(self, rows: Iterable[Any]) -> list[dict[str, Any]]:
        """For each row: `predicted_label`, `confidence`, and `probabilities` by class.

        A row is a dict by column; for a model of one column, that text or image path will do. For a model of
        your own features it is their vector. A row that cannot be read raises a ValueError.
        """
        results = []
        for place, row in enumerate(rows):
            try:
                probabilities = self._probabilities(row).tolist()
            except (ValueError, OSError) as error:
                raise ValueError(f"Row {place} (from 0): {error}") from error
            best = int(np.argmax(probabilities))
            by_class = dict(zip(self.classes, probabilities, strict=True))
            results.append(
                {
                    "predicted_label": self.classes[best],
                    "confidence": probabilities[best],
                    "probabilities": by_class,
                }
            )
        return results

    def _probabilities(self, row: Any) -> np.ndarray:
        if "tokens" not in self._form:
            return self._run("model.onnx", self._inputs(row))[0]
        if not (text := "\n".join(filter(None, map(_text, self._cells(row).values())))):
            raise ValueError("It has no text.")
        pieces = self._pieces(text, self._form["tokens"])
        logs = [np.log(self._run("model.onnx", {"tokens": each})[0].clip(min=1e-30)) for each in pieces]
        mean = np.exp(np.average(logs, 0, [each.size for each in pieces]))
        return mean / mean.sum()

    def _inputs(self, row: Any) -> dict[str, np.ndarray]:
        form = self._form
        if width := form.get("features"):
            return {"features": np.asarray(row, np.float32).reshape(1, width)}
        cells = self._cells(row)
        if pixels := form.get("pixels"):
            return {"pixels": self._pixels(_text(cells[pixels["column"]]), pixels)}
        inputs = {}
        if form["encoders"]:
            if not (form["numbers"] or form["categories"] or any(map(_text, cells.values()))):
                raise ValueError("It has no text and no image.")
            parts = [self._encode(_text(cells[each["column"]]), each) for each in form["encoders"]]
            inputs["embeddings"] = np.hstack(parts).astype(np.float32)
        if form["numbers"]:
            inputs["numbers"] = np.array(
                [[read_number(cells[each["column"]], each["notation"]) for each in form["numbers"]]]
            )
        if form["categories"]:
            spelt = [_category(cells[each["column"]], each["folded"]) for each in form["categories"]]
            inputs["categories"] = np.array([spelt], object)
        return inputs

    def _cells(self, row: Any) -> dict[str, Any]:
        columns = self._form["columns"]
        if not isinstance(row, Mapping):
            row = {columns[0]: row}
        by_name = {str(name).strip().casefold(): cell for name, cell in row.items()}
        if lacking := [name for name in columns if name.strip().casefold() not in by_name]:
            raise ValueError(f"It lacks the columns {lacking}.")
        return {name: row.get(name, by_name[name.strip().casefold()]) for name in columns}

    def _encode(self, cell: str, encoder: dict[str, Any]) -> np.ndarray:
        if not cell and (self._form["fills_gaps"] or "size" in encoder):
            return np.full((1, encoder["width"]), np.nan if self._form["fills_gaps"] else 0)
        if "size" in encoder:
            return self._run(encoder["graph"], {"pixels": self._pixels(cell, encoder)})
        parts = []
        if "graph" in encoder:
            pieces = self._pieces((encoder["prompt"] + cell).strip(), encoder["tokenizer"])
            pieces = pieces if encoder["whole"] else pieces[:1]
            features = [self._run(encoder["graph"], {"tokens": each}) for each in pieces]
            parts.append(np.average(features, 0, [each.size for each in pieces]))
        if encoder["ngrams"]:
            parts = [each / np.linalg.norm(each) for each in parts]
            parts.append(self._script("ngrams.py")["ngram_features"]([cell], encoder["whole"]))
        return np.hstack(parts)

    def _pixels(self, path: str, form: dict[str, Any]) -> np.ndarray:
        from PIL import Image

        pictures, size, whole = self._script("pictures.py"), form["size"], form["whole"]
        with Image.open(path, formats=pictures["readable_formats"]()) as file:
            image = pictures["as_shown"](file, None if form.get("squashed") else size, whole)
        if form.get("squashed"):
            return pictures["squashed_square"](image, size)[None]
        if form.get("grey"):
            return pictures["square"](image.convert("L").convert("RGB"), size, whole)[None, :1]
        return pictures["square"](image, size, whole)[None]

    def _pieces(self, text: str, file: str) -> list[np.ndarray]:
        """The tokens of a text, int64 (1, length), in as many pieces as the model's limit asks for."""
        from tokenizers import Tokenizer

        if file not in self._loaded:
            self._loaded[file] = Tokenizer.from_file(str(self._folder / file))
        first = self._loaded[file].encode(text)
        return [np.array([each.ids], np.int64) for each in (first, *first.overflowing)]

    def _script(self, file: str) -> dict[str, Any]:
        """By its path, so that several exported models can live in one program."""
        if file not in self._loaded:
            self._loaded[file] = run_path(str(self._folder / file))
        return self._loaded[file]

    def _run(self, file: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        if file not in self._loaded:
            self._loaded[file] = onnxruntime.InferenceSession(
                self._folder / file, providers=["CPUExecutionProvider"]
            )
        return self._loaded[file].run(None, inputs)[0]


def read_number(cell: Any, notation: str) -> float:
    """As the training table wrote numbers; a date is in seconds since 1970. NaN for a missing value."""
    if isinstance(cell, int | float | np.number):
        return float(cell) if math.isfinite(cell) else math.nan
    text = unicodedata.normalize("NFKC", _text(cell)).lower()
    if re.fullmatch(_MISSING, text) or text == "nat":
        return math.nan
    if notation == "moment" or isinstance(cell, date):
        moment = datetime.fromisoformat(text.upper())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if notation in _DATES:
        day = re.sub(r"[-/., ]+", " ", re.sub(r"[t ]\d\d?:\d\d.*", "", text))
        return datetime.strptime(day, _DATES[notation]).replace(tzinfo=UTC).timestamp()
    decimal, thousands = _MARKS[notation]
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", re.sub(r"\s*[$€£¥%]\s*", "", text.replace("−", "-")))
    gap = f"[{thousands} ']"
    if re.search(gap, text) and not re.fullmatch(
        rf"[+-]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{decimal}]\d*)?", text
    ):
        raise ValueError(f"{cell!r} is not a number with a decimal {notation}, as in the training table.")
    return float(re.sub(gap, "", text).replace(decimal, "."))


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    return "" if cell is None else str(cell).strip()


def _category(cell: Any, folded: bool) -> str:
    text = unicodedata.normalize("NFKD", _text(cell)).strip()
    # Letter by letter, since a whole word's last sigma would come out otherwise.
    return "".join(map(str.lower, text)).rstrip(".") if folded else text


def _read_table(path: Path, image_columns: list[str]) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        separator = max(",;\t|", key=file.readline().count)
        file.seek(0)
        rows = list(csv.DictReader(file, delimiter=separator))
    for row in rows:
        row.update({name: str(path.parent / row[name]) for name in image_columns if row.get(name)})
    return rows


def main(paths: list[Path]) -> None:
    """Prints a line of JSON for each row."""
    model = Model()
    for path in paths:
        is_table = path.suffix.lower() in (".csv", ".tsv")
        rows: Any = (
            _read_table(path, model._form["image_columns"])
            if is_table
            else np.load(path)
            if path.suffix == ".npy"
            else [str(path)]
        )
        if not is_table and path.suffix != ".npy" and not model._form["image_columns"]:
            raise ValueError(f"{path} is not a .csv or .tsv file.")
        for result in model.predict(rows):
            print(json.dumps(result))


if __name__ == "__main__":
    try:
        main([*map(Path, sys.argv[1:])]) if sys.argv[1:] else print(__doc__)
    except (ValueError, OSError) as fault:
        sys.exit(f"predict.py: {fault}")
