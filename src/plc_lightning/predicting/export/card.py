"""The model card: what an exported model is, how good it is, and what it was made from."""

import json
from contextlib import suppress
from pathlib import Path

from plc_lightning.data.embeddings.defaults import NGRAM_ENCODER
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import RawTexts
from plc_lightning.predicting.trained import Epoch, Trained
from plc_lightning.runs.summary import faults_in
from plc_lightning.runs.verdict import score_in

#: The subfolder that `transformers` loads.
TRANSFORMERS = "transformers"
_WITH_TRANSFORMERS = f"""\
import json
from pieces import as_pair
from transformers import pipeline

form = json.load(open("model.json", encoding="utf-8"))
classify = pipeline("text-classification", "./{TRANSFORMERS}", truncation=True)

def answer(row):  # A dict with a string for each column.
    cells = {{name: row[name] for name in form["columns"]}}
    text = as_pair(cells, **form["pair"]) if form["pair"] else "\\n".join(cells.values())
    return classify(dict(zip(["text", "text_pair"], text)) if isinstance(text, tuple) else {{"text": text}})
"""


def write_card(folder: Path, trained: Trained, epoch: Epoch) -> None:
    model, config, result = trained.model, trained.folder.config(), trained.folder.result() or {}
    form = model.preprocessing
    encoders = [each.encoder for each in form.media] if isinstance(form, FeaturePipeline) else []
    if config["model"].get("pretrained") and config["model"]["_target_"].endswith("Classifier"):
        encoders.append(config["model"]["name"])
    names = dict.fromkeys(each.removesuffix(NGRAM_ENCODER).removesuffix("+") for each in encoders)
    facts = {
        "Tags" if model.are_tags else "Classes": json.dumps(model.classes, ensure_ascii=False),
        "Reads": json.dumps([*form.columns] if form else [], ensure_ascii=False),
        "Network": f"{config['model']['name']}, with the method {config['method']['name']}",
        "Trained on": f"{model.num_rows:,} rows, of which a person checked {result.get('checked_rows', 0):,}",
        "Data's SHA-256": trained.folder.data_sha256(),
        **{f"Licence of {name}": _licence(name) for name in names if name},
    }
    parts = [
        "# Model card",
        _verbatim(*(f"{name}: {fact}" for name, fact in facts.items())),
        "## How good it is",
    ]
    # The figures are those of the selected weights.
    if (score := score_in(result)) and (epoch == "selected" or result["selection"] == "last epoch"):
        rows = [
            f"| {each.at_least:.0%} | {each.coverage:.1%} | {each.accuracy:.1%} |"
            for each in score.by_confidence
        ]
        head = ["| Confidence of at least | Share of the rows | Their accuracy |", "|---|---|---|"]
        parts += [_verbatim(str(score), *faults_in(result)), "\n".join(head + rows)]
    else:
        advice = "These weights have not been scored. Try them on labelled rows before you rely on them."
        parts += [advice, _verbatim(*faults_in(result))]
    parts.append("The confidence is not calibrated, and is often lower than the accuracy.")
    parts += ["## Use", "`example.py` shows a call, and `python predict.py new.csv` predicts a file."]
    if isinstance(form, RawTexts):
        parts += ["`transformers` loads the same weights. In this folder:", _verbatim(_WITH_TRANSFORMERS)]
    (folder / "README.md").write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")


def _verbatim(*lines: str) -> str:
    """An indented block, in which Markdown reads nothing of a user's names."""
    return "\n".join(f"    {part}" for line in lines for part in line.splitlines())


def _licence(name: str) -> str:
    """What the model's own card says: the one in its folder, or on the hub."""
    from huggingface_hub import ModelCard

    path = Path(name).expanduser()
    source = (
        path / "README.md"
        if path.is_dir()
        else name.removeprefix("hf-hub:")
        if "/" in name
        else f"timm/{name}"
    )
    # No card, no network, and the HTTP client's own errors.
    with suppress(Exception):
        if licence := ModelCard.load(source).data.license:
            return str(licence)
    return "not found; see the model's own page"
