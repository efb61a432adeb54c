"""Predict with the model in this folder: `python predict.py new.csv` prints a line of JSON for each row.

It takes .csv, .tsv and .jsonl files, or images, or a .npy file of features. A file must be clean: UTF-8, the
header on its first line, and then whole rows. Any other is refused, never guessed at; plc-predict reads more.

It needs Python 3.10 or later, and what requirements.txt lists. model.json says which columns it reads.
"""

import csv
import json
import math
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timezone
from decimal import Decimal
from numbers import Real
from pathlib import Path
from runpy import run_path
from typing import Any

import numpy as np
import onnxruntime

FORMAT_VERSION = 2
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_DATES = {"ymd": "%Y %m %d", "dmy": "%d %m %Y", "mdy": "%m %d %Y", "dby": "%d %b %Y", "bdy": "%b %d %Y"}
_MISSING = r"|n/?a|-?nan|null|none|<na>|[?.]|-+|-?inf(inity)?|#+|#.+[!?]|#n.?[vdb]\.?|#n/?a"
_IDENTIFIER = r"^$|^unnamed|^row$|(^|[_.:])(id|idx|uuid|key|hash)$|^index$"
_CELLS = (str, os.PathLike, Real, Decimal, np.bool_, date, time, np.datetime64)
_ADVICE = "Mend the file, or give its rows as JSON Lines (.jsonl)."

#: Rows, by the words that tell a user where each is.
Rows = dict[str, Any]


class Model:
    def __init__(self, folder: str | Path = Path(__file__).parent) -> None:
        self._folder = Path(folder)
        self._form = json.loads((self._folder / "model.json").read_bytes())
        if self._form["format_version"] > FORMAT_VERSION:
            raise ValueError("model.json is newer than predict.py. Use the files of one export together.")
        self.classes: list[str] = self._form["classes"]
        self._loaded: dict[str, Any] = {}

    def predict(self, rows: Any) -> list[dict[str, Any]]:
        """For each row, in order: `predicted_label`, `confidence`, and `probabilities` by class.

        `rows` is a list of rows, a data frame, or one row. A row is a dict by column; for a model of one
        column, that text or image path will do. For a model of your own features it is their vector. A row
        that cannot be read raises a ValueError. For multi-label data, `predicted_label` is a list of tags.
        """
        return self._results({f"Row {place} (from 0)": row for place, row in enumerate(self._listed(rows))})

    def predict_file(self, path: str | Path) -> list[dict[str, Any]]:
        """The results of `predict` for a table, an image or a .npy file, each led by its row's key."""
        path, images = Path(path), self._form["image_columns"]
        if path.suffix.lower() == ".npy" or "features" in self._form:
            if path.suffix.lower() != ".npy" or "features" not in self._form:
                wanted = "a .npy file of features" if "features" in self._form else "no .npy file"
                raise ValueError(f"{path} does not fit: this model takes {wanted}.")
            return [{"row": row} | each for row, each in enumerate(self.predict(np.load(path)))]
        if path.suffix.lower() == ".jsonl":
            rows = _json_lines(path)
        elif path.suffix.lower() in (".csv", ".tsv"):
            rows = _table(path, self._form["columns"])
        elif images == self._form["columns"] and len(images) == 1:
            return [{images[0]: str(path)} | self._results({str(path): path})[0]]
        else:
            raise ValueError(f"{path} is not a .csv, .tsv or .jsonl file. Save the table as one.")
        if not rows:
            raise ValueError(f"{path} has no rows.")
        keys = _keys([*rows.values()], [self._form["key_column"], *images[:1]])
        for place, row in rows.items():
            with _naming(place):
                rows[place] = cells = self._cells(row)
            for name in filter(cells.get, images):
                own = Path(_text(cells[name]).replace("\\", "/"))
                if own.name and ((path.parent / own).exists() or not own.exists()):
                    cells[name] = path.parent / own
        return [key | result for key, result in zip(keys, self._results(rows), strict=True)]

    def _listed(self, rows: Any) -> Iterable[Any]:
        """The rows, one by one. A bare loop would give a string's letters, or a data frame's names."""
        if "features" in self._form:
            vectors = np.asarray([*rows] if isinstance(rows, Iterator) else rows)
            return np.atleast_2d(vectors) if vectors.size else []
        if hasattr(rows, "columns"):  # From pandas, Polars or Arrow.
            names = [*getattr(rows, "column_names", rows.columns)]
            _find(names, self._form["columns"])
            own = [name for name in names if _name_key(name) in map(_name_key, self._form["columns"])]
            columns = [getattr(rows[name], "to_pylist", rows[name].__iter__)() for name in own]
            return [dict(zip(own, cells, strict=True)) for cells in zip(*columns, strict=True)]
        if isinstance(rows, str | os.PathLike) and re.fullmatch(r"\S+\.(csv|tsv|jsonl)", str(rows)):
            raise ValueError(f"Give {rows} to predict_file. If it is a text to classify, put it in a list.")
        # A pandas Series is one row if it is indexed by the columns, and else a column.
        is_row = hasattr(rows, "keys") and _name_key(self._form["columns"][0]) in map(_name_key, rows.keys())
        return [rows] if is_row or isinstance(rows, str | bytes | os.PathLike | Mapping) else rows

    def _results(self, rows: Rows) -> list[dict[str, Any]]:
        results = []
        for place, row in rows.items():
            with _naming(place):
                probabilities = self._probabilities(row).tolist()
                if not np.isfinite(probabilities).all():
                    raise ValueError("The network's output is not a number. Check this row's values.")
            by_class = dict(zip(self.classes, probabilities, strict=True))
            label: Any = self.classes[int(np.argmax(probabilities))]
            confidence = by_class[label]
            if self._form["are_tags"]:
                label = [tag for tag in self.classes if by_class[tag] > 0.5]
                confidence = min(max(each, 1 - each) for each in probabilities)
            results.append({"predicted_label": label, "confidence": confidence, "probabilities": by_class})
        return results

    def _probabilities(self, row: Any) -> np.ndarray:
        if "tokens" not in self._form:
            return self._run("model.onnx", self._inputs(row))[0]
        cells = {name: _text(cell) for name, cell in self._cells(row).items()}
        if not (text := "\n".join(filter(None, cells.values()))):
            raise ValueError("It has no text.")
        if pair := self._form["pair"]:
            text = self._script("pieces.py")["as_pair"](cells, **pair)
        pieces = self._pieces(text, self._form["tokens"])
        found = np.array([self._run("model.onnx", {"tokens": each})[0] for each in pieces])
        if len(pieces) == 1:
            return found[0]
        # The mean of the pieces' logits. A tag's is against its absence, and a class's against all.
        shares = np.stack([found, 1 - found]) if self._form["are_tags"] else found.T[..., None]
        mean = np.exp(np.average(np.log(shares.clip(min=1e-30)), 1, [each.size for each in pieces]))
        return (mean / mean.sum(0))[0] if self._form["are_tags"] else mean[:, 0] / mean.sum()

    def _inputs(self, row: Any) -> dict[str, np.ndarray]:
        form = self._form
        if width := form.get("features"):
            if np.shape(row) != (width,) or not np.isfinite(vector := np.asarray(row, np.float32)).all():
                raise ValueError(f"It must be a vector of {width} finite numbers.")
            return {"features": vector[None]}
        cells = self._cells(row)
        if pixels := form.get("pixels"):
            return {"pixels": self._pixels(_text(cells[pixels["column"]]), pixels)}
        inputs = {}
        if form["encoders"]:
            if not (form["numbers"] or form["categories"] or any(map(_text, cells.values()))):
                raise ValueError("It has no text and no image.")
            parts = [self._encode(cells, each) for each in form["encoders"]]
            inputs["embeddings"] = np.hstack(parts).astype(np.float32)
        if form["numbers"]:
            inputs["numbers"] = np.array([[_number(cells[each["column"]], each) for each in form["numbers"]]])
        if form["categories"]:
            spelt = [_category(cells[each["column"]], each["folded"]) for each in form["categories"]]
            inputs["categories"] = np.array([spelt], object)
        return inputs

    def _cells(self, row: Any) -> dict[str, Any]:
        columns = self._form["columns"]
        if not hasattr(row, "keys"):
            if len(columns) > 1:
                raise ValueError(f"It is a {type(row).__name__}. Give a dict with the keys {columns}.")
            row = {columns[0]: row}
        cells = {name: row[own] for name, own in zip(columns, _find([*row.keys()], columns), strict=True)}
        for name, cell in cells.items():
            # Lists, bytes, opened images and the like would be classified by their `repr`.
            if not (isinstance(cell, _CELLS) or _is_missing(cell)):
                raise ValueError(
                    f"{name!r} holds a {type(cell).__name__}. Give a list of rows, each a dict that has one "
                    "string, number, date or path for a column."
                )
        return cells

    def _encode(self, cells: dict[str, Any], encoder: dict[str, Any]) -> np.ndarray:
        cell = _text(cells[encoder["column"]])
        if not cell and (self._form["fills_gaps"] or "size" in encoder):
            return np.full((1, encoder["width"]), np.nan if self._form["fills_gaps"] else 0)
        if "size" in encoder:
            return self._run(encoder["graph"], {"pixels": self._pixels(cell, encoder)})
        if encoder["context"]:
            text, *names = (_text(cells[name]) for name in encoder["context"])
            tokenise, limit = self._tokenizer(encoder["tokenizer"])

            def encode(tokens: np.ndarray) -> np.ndarray:
                return self._run(encoder["graph"], {"tokens": tokens[None]})[0]

            return self._script("pieces.py")["span_features"](tokenise, encode, limit, text, [*names, cell])[
                None
            ]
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
        try:
            with Image.open(path, formats=pictures["readable_formats"]()) as file:
                image = pictures["as_shown"](file, None if form.get("squashed") else size, whole)
        except Exception as error:  # Pillow's readers raise many kinds.
            raise ValueError(f"{path!r} is not an image that can be read ({error}).") from error
        if form.get("squashed"):
            return pictures["squashed_square"](image, size)[None]
        if form.get("grey"):
            return pictures["square"](image.convert("L").convert("RGB"), size, whole)[None, :1]
        return pictures["square"](image, size, whole)[None]

    def _pieces(self, text: str | tuple[str, str], file: str) -> list[np.ndarray]:
        """The tokens of a text, int64 (1, length), in as many pieces as the model's limit asks for."""
        tokenise, limit = self._tokenizer(file)
        (pieces,) = self._script("pieces.py")["in_pieces"](tokenise, [text], limit)
        return [np.array([each], np.int64) for each in pieces]

    def _tokenizer(self, file: str) -> tuple[Any, int]:
        """What gives all the tokens of each text or pair, and how many the model takes."""
        if file not in self._loaded:
            from tokenizers import Tokenizer

            tokenizer = Tokenizer.from_file(str(self._folder / file))
            limit = (tokenizer.truncation or {})["max_length"]
            tokenizer.no_truncation()

            def tokenise(texts: list[Any]) -> list[list[int]]:
                return [tokenizer.encode(*([each] if isinstance(each, str) else each)).ids for each in texts]

            self._loaded[file] = tokenise, limit
        return self._loaded[file]

    def _script(self, file: str) -> dict[str, Any]:
        """A helper module, loaded by its path, so that several exported models can live in one program."""
        if file not in self._loaded:
            self._loaded[file] = run_path(str(self._folder / file))
        return self._loaded[file]

    def _run(self, file: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        if file not in self._loaded:
            self._loaded[file] = open_graph(self._folder / file)
        return self._loaded[file].run(None, inputs)[0]


def open_graph(path: Path) -> onnxruntime.InferenceSession:
    """A graph, ready to run on as many threads as OMP_NUM_THREADS says, or as this process has cores."""
    options = onnxruntime.SessionOptions()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if asked.isdecimal() and int(asked):
        options.intra_op_num_threads = int(asked)
    elif cores != os.cpu_count():  # ONNX Runtime would count the machine's.
        options.intra_op_num_threads = cores
    # A model's graphs take turns, and the threads of the idle ones would keep their cores busy.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(f"{place}: {error}") from error


def _name_key(name: Any) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", str(name)).strip().casefold())


def _find(names: Sequence[Any], wanted: Sequence[str]) -> list[Any]:
    """Each wanted column as `names` spells it: `Unit Price` may be `unit_price`."""
    if len({*names}) == len(names) and {*wanted} <= {*names}:
        return [*wanted]
    keys = [*map(_name_key, names)]
    found = {
        name: [each for each in names if each == name]
        or [each for each, key in zip(names, keys, strict=True) if key == _name_key(name)]
        for name in wanted
    }
    if lacking := [name for name in wanted if not found[name]]:
        raise ValueError(f"It lacks the columns {lacking}.")
    if doubled := [name for name in wanted if found[name][1:]]:
        raise ValueError(f"It has several columns like each of {doubled}. Keep one.")
    return [found[name][0] for name in wanted]


def _number(cell: Any, form: dict[str, Any]) -> float:
    with _naming(f"In {form['column']!r}"):
        number = read_number(cell, form["notation"])
        if all(number < low or number > high for low, high in form["plausible"]):
            raise ValueError(f"{cell!r} lies far outside the training rows' values. Is it in other units?")
        return number


def read_number(cell: Any, notation: str) -> float:
    """A cell's number, written as in the training table; a date in seconds since 1970; or NaN for a gap."""
    text = unicodedata.normalize("NFKC", _text(cell)).lower()
    if re.fullmatch(_MISSING, text):
        return math.nan
    if isinstance(cell, date | np.datetime64):
        return _seconds(text, "moment")
    # A date may be given in seconds, but 20241231 is not meant so.
    if not isinstance(cell, str | bool | np.bool_) and (notation in _MARKS or not 0 < cell < 1e8):
        return float(cell)
    if notation not in _MARKS:
        return _seconds(text, notation)
    decimal, thousands = _MARKS[notation]
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", re.sub(r"\s*[$€£¥%]\s*", "", text.replace("−", "-")))
    gap = f"[{thousands} ']"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+)"
    if not re.fullmatch(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?", text, re.ASCII):
        raise ValueError(f"{cell!r} is not a number with a decimal {notation}, as in the training table.")
    number = float(re.sub(gap, "", text).replace(decimal, "."))
    return number if math.isfinite(number) else math.nan


def _seconds(text: str, notation: str) -> float:
    """A date as the training table wrote it, or in ISO's form, which cannot be mistaken."""
    with suppress(ValueError):
        if notation == "moment":
            # Python 3.10 takes no Z, and only some fractions of a second.
            moment = datetime.fromisoformat(
                re.sub(r"(?<=:\d\d)\.\d+", "", text.upper()).replace("Z", "+00:00")
            )
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
        day = re.sub(r"[-/., ]+", " ", re.sub(r"[t ]\d\d?:\d\d.*", "", text))
        form = _DATES["ymd" if re.match(r"\d{4}-", text) else notation]
        return datetime.strptime(day, form).replace(tzinfo=timezone.utc).timestamp()
    raise ValueError(f"{text!r} is not a date as in the training table. Write it like 2024-12-31T23:59.")


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _text(cell: Any) -> str:
    if _is_missing(cell) or cell != cell:  # NaN differs from itself.
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).encode(errors="backslashreplace").decode().strip()


def _category(cell: Any, folded: bool) -> str:
    text = unicodedata.normalize("NFKD", _text(cell)).strip()
    # Letter by letter, since a whole word's last sigma would come out otherwise.
    return "".join(map(str.lower, text)).rstrip(".") if folded else text


def _lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = [*file]
    except UnicodeError:
        lines = ["\0"]
    if any("\0" in line for line in lines):
        raise ValueError(f"{path} is not text in UTF-8. Save it in that encoding.")
    return lines


def _json_lines(path: Path) -> Rows:
    rows = {}
    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            with _naming(place := f"{path}, line {number}"):
                rows[place] = json.loads(line)
                if not isinstance(rows[place], dict):
                    raise ValueError("It is not a JSON object.")
    return rows


def _table(path: Path, columns: list[str]) -> Rows:
    """The rows of a CSV or TSV file, as dicts. Empty rows and repeats of the header are no rows."""
    lines, rows = _lines(path), {}
    while lines and not lines[-1].strip():
        lines.pop()
    csv.field_size_limit(2**31 - 1)

    def named(separator: str) -> int:
        return len({*map(_name_key, next(csv.reader(lines[:1], delimiter=separator), []))} & wanted)

    wanted = {*map(_name_key, columns)}
    separator = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=named)
    reader, start = csv.reader(lines, delimiter=separator, strict=True), 1
    try:
        header = next(reader, [])
        with _naming(f"{path} must start with its header. Line 1"):
            _find(header, columns)
        start = reader.line_num + 1
        for cells in reader:
            place, start = f"{path}, line {start}", reader.line_num + 1
            bare = [cell.strip("\ufeff").strip() for cell in cells]
            if len(header) > 1 and (not any(bare) or bare == [*map(str.strip, header)]):
                continue
            if len(cells := cells or [""]) != len(header):
                raise ValueError(
                    f"{place}, has {len(cells)} cells, and the header {len(header)}. A cell that holds "
                    f"{separator!r} needs quotes. {_ADVICE}"
                )
            # Many programs write tabs without quoting, and then two stray quotes enclose whole rows.
            if separator == "\t" and any("\n" in cell or "\r" in cell for cell in cells):
                raise ValueError(f"{place}, opens a quote that runs on into the next line. {_ADVICE}")
            rows[place] = dict(zip(header, cells, strict=True))
    except csv.Error as error:
        raise ValueError(f"{path}, line {start}, has a stray quote ({error}). {_ADVICE}") from None
    first, *others = [*filter(str.strip, [*rows.values()][-1].values()), ""] if rows else [""]
    is_total = _name_key(first).rstrip(":") in ("total", "totals", "grand_total", "sum")
    if is_total and re.fullmatch(r"[\W\d]+", "".join(others)):
        raise ValueError(
            f"{place}, is a total, not a row. Delete it, or give the rows as JSON Lines (.jsonl)."
        )
    return rows


def _keys(rows: list[dict[str, Any]], usual: list[str]) -> list[dict[str, Any]]:
    """Each row's key, as plc-predict chooses it: the run's key, a column of ids, or the row's number."""
    names = [name for each in usual for name in rows[0] if _name_key(name) == _name_key(each)]
    for name in filter(str.strip, rows[0]):
        words = _name_key(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id$)", "_", name))
        if re.search(_IDENTIFIER, words) and len({str(row.get(name)) for row in rows}) == len(rows):
            names.append(name)
    if not names:
        return [{"row": number} for number in range(len(rows))]
    own = f"input_{names[0]}" if names[0] in ("predicted_label", "confidence", "probabilities") else names[0]
    return [{own: row.get(names[0])} for row in rows]


def main(paths: list[Path]) -> None:
    """Print a line of JSON for each row of the files, or none if any row cannot be read."""
    model = Model()
    for result in [each for path in paths for each in model.predict_file(path)]:
        print(json.dumps(result))


if __name__ == "__main__":
    try:
        main([*map(Path, sys.argv[1:])]) if sys.argv[1:] else print(__doc__)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as fault:
        sys.exit(f"predict.py: {fault}")
