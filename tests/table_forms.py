"""One data set in every form, each written and read back by the library that owns the form."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

CLASSES = ["ant", "bee", "猫"]


def noisy_frame(rows=90):
    """Three clusters, with every tenth label moved to the next class. Returns the true labels too."""
    random, true = np.random.default_rng(0), np.arange(rows) % 3
    given = np.where(np.arange(rows) % 10 == 0, (true + 1) % 3, true)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 100,
            "x": (6 * true + random.normal(size=rows)).round(3),
            "y": (6 * (true == 1) + random.normal(size=rows)).round(3),
            "colour": random.choice(["#ff0000", "#00ff00"], rows),
            "label": np.array(CLASSES)[given],
        }
    )
    return frame, np.array(CLASSES)[true].tolist()


def _as_dataset(frame):
    from datasets import ClassLabel, Dataset

    numbered = frame.assign(label=frame.label.map(CLASSES[::-1].index))
    return Dataset.from_pandas(numbered).cast_column("label", ClassLabel(names=CLASSES[::-1]))


def _from_dataset(dataset):
    return dataset.to_pandas().assign(label=dataset.features["label"].int2str(list(dataset["label"])))


def _read_saved(path):
    from datasets import load_from_disk

    return _from_dataset(load_from_disk(path))


def _read_hub_parquet(path):
    import pyarrow.parquet as pq
    from datasets import Dataset

    return _from_dataset(Dataset(pq.read_table(path)))


def annotation(*choices, by=1, control="label", **more):
    result = {"from_name": control, "to_name": "item", "type": "choices", "value": {"choices": list(choices)}}
    return {"completed_by": by, "result": [result], **more}


def _write_tasks(frame, path):
    tasks = [
        {"id": row.pop("id"), "annotations": [annotation(row.pop("label"))], "predictions": [7], "data": row}
        for row in frame.to_dict("records")
    ]
    Path(path).write_text(json.dumps(tasks))


def _read_predictions(path):
    rows = []
    for task in json.loads(Path(path).read_text()):
        (prediction,) = task["predictions"]
        (label,) = prediction["result"][0]["value"]["choices"]
        rows.append({"id": task["id"], **task["data"], "label": label})
    return pd.DataFrame(rows)


def _csv(**options):
    return lambda frame, path: frame.to_csv(path, index=False, **options), lambda path: pd.read_csv(
        path, **options
    )


#: File name → (write, read).
FORMS = {
    **{f"t.csv{suffix}": _csv() for suffix in ("", ".gz", ".bz2", ".xz", ".zip")},
    "t.tsv": _csv(sep="\t"),
    "german.csv": _csv(sep=";", decimal=","),
    "t.xlsx": (
        lambda frame, path: frame.to_excel(path, index=False),
        lambda path: pd.read_excel(path, engine="openpyxl"),
    ),
    "t.json": (lambda frame, path: frame.to_json(path, orient="records", indent=2), pd.read_json),
    "t.jsonl.gz": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        lambda path: pd.read_json(path, lines=True),
    ),
    "t.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "hub.parquet": (lambda frame, path: _as_dataset(frame).to_parquet(path), _read_hub_parquet),
    "saved": (lambda frame, path: _as_dataset(frame).save_to_disk(path), _read_saved),
    "tasks.json": (_write_tasks, _read_predictions),
}
