"""What tells a reader how to run an exported model."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from plc_lightning.data.features.columns import NumberColumn
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import Preprocessing
from plc_lightning.data.files.numerals import NUMBER_FORMS

_EXAMPLE = """\
# pip install -r requirements.txt
# Then run this file, or: python predict.py new.csv
{imports}from predict import Model

model = Model()
{setup}for result in model.predict([{row}]):
    print(result["predicted_label"], result["confidence"])
"""


def write_example(folder: Path, form: dict[str, Any], preprocessing: Preprocessing | None) -> None:
    texts = [each for each in form.get("encoders", []) if "ngrams" in each]
    needed = {
        "numpy": True,
        "onnxruntime>=1.20": True,
        "pillow>=11": form["image_columns"],
        # Its version 1 has another interface.
        "tokenizers>=0.20,<1": "tokens" in form or any("graph" in each for each in texts),
        "scikit-learn": any(each["ngrams"] for each in texts),
    }
    (folder / "requirements.txt").write_text("".join(f"{name}\n" for name in needed if needed[name]))
    imports = setup = ""
    if form["image_columns"]:
        imports = "import sys\n\n"
        setup = 'image = sys.argv[1] if sys.argv[1:] else sys.exit("python example.py PHOTO.jpg")\n'
    row = f"[0.0] * {form['features']}" if "features" in form else _row(form, preprocessing)
    (folder / "example.py").write_text(
        _EXAMPLE.format(imports=imports, setup=setup, row=row), encoding="utf-8"
    )


def _row(form: dict[str, Any], preprocessing: Preprocessing | None) -> str:
    """Python for a typical row. `repr` keeps the user's names and values from being read as code."""
    cells = dict.fromkeys(form["columns"], repr("Your text goes here."))
    cells |= dict.fromkeys(form["image_columns"], "image")
    spans = [each["column"] for each in form.get("encoders", []) if each.get("context")]
    cells |= dict.fromkeys(spans or (form.get("pair") or {}).get("spans", []), repr("Your text"))
    if isinstance(preprocessing, FeaturePipeline):
        cells |= {each.column: _typical(each) for each in preprocessing.numbers}
        cells |= {each.column: repr(each.values[0]) for each in preprocessing.categories}
    return "{\n" + "".join(f"    {name!r}: {value},\n" for name, value in cells.items()) + "}"


def _typical(column: NumberColumn) -> str:
    if column.notation in NUMBER_FORMS:
        return f"{column.mean:.6g}"
    return repr(f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=column.mean):%Y-%m-%d}")
