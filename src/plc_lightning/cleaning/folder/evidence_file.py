"""The evidence as one .npz file, so that a further round needs neither the input nor an encoder."""

import json
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile

import numpy as np
from pydantic import Discriminator, TypeAdapter

from plc_lightning import migrations
from plc_lightning.correction.model.evidence import TERMS_VERSION, Evidence
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.errors import InputError, require

FORMAT_VERSION = 3
HEADER = "plc_lightning"
_Form = Annotated[FeaturePipeline | StoredFeatures, Discriminator("kind")]
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile)


@dataclass(frozen=True)
class StoredEvidence:
    #: (R,) the readable rows. The other arrays are of these alone.
    rows: np.ndarray
    #: Without checks, and without classes that only a check names.
    evidence: Evidence
    #: How the features were made; fitted only for a further batch, to the first. Folders of format 1 do not
    #: say.
    preprocessing: FeaturePipeline | StoredFeatures | None = None
    #: Slow results that no check changes, and the number of classes that they were made for.
    reusable: dict[str, np.ndarray] = field(default_factory=dict)
    reusable_classes: int = 0

    def checksum(self) -> str:
        """A checksum of the evidence, which is the same in every round."""
        arrays = [self.rows, *_arrays(self.evidence).values()]
        sums = np.array([zlib.crc32(np.ascontiguousarray(each).data) for each in arrays])
        return f"{zlib.crc32(sums.data):08x}"


def save_evidence(stored: StoredEvidence, evidence_id: str | None, path: Path) -> None:
    earlier = stored.evidence.earlier
    header = {
        "format_version": FORMAT_VERSION,
        "terms_version": TERMS_VERSION,
        "id": evidence_id,
        "num_classes": stored.evidence.num_classes,
        "preprocessing": stored.preprocessing and asdict(stored.preprocessing),
        "reusable_classes": stored.reusable_classes,
        "earlier": earlier and [earlier.num_classes, earlier.annotators, earlier.outsiders],
    }
    arrays = {HEADER: np.array(json.dumps(header)), "rows": stored.rows, **_arrays(stored.evidence)}
    arrays |= {f"reusable.{name}": array for name, array in stored.reusable.items()}
    if earlier:
        arrays |= {f"earlier.{name}": array for name, array in _arrays(earlier).items()}
    np.savez(path, allow_pickle=False, **arrays)


def load_evidence(path: Path, evidence_id: str | None) -> StoredEvidence:
    try:
        with np.load(path, allow_pickle=False) as file:
            header = migrations.evidence_header(json.loads(file[HEADER].item()))
            require(
                header["format_version"] <= FORMAT_VERSION, f"{path} is from a later plc-lightning. Upgrade."
            )
            if header["id"] != evidence_id:
                raise ValueError("it is from another run")

            def part(prefix: str) -> dict[str, Any]:
                return {name.removeprefix(prefix): file[name] for name in file if name.startswith(prefix)}

            def evidence(classes: int, prefix: str = "", **others: Any) -> Evidence:
                embeddings = tuple(part(f"{prefix}embeddings.").values())
                return Evidence(classes, embeddings=embeddings, **part(f"{prefix}evidence."), **others)

            if earlier := header.get("earlier"):
                people = dict(zip(("annotators", "outsiders"), map(tuple, earlier[1:]), strict=False))
                earlier = evidence(earlier[0], "earlier.", **people)
            reusable = part("reusable.") if header["terms_version"] == TERMS_VERSION else {}
            form: Any = TypeAdapter(_Form | None).validate_python(header["preprocessing"])
            return StoredEvidence(
                file["rows"],
                evidence(header["num_classes"], earlier=earlier),
                form,
                reusable,
                header["reusable_classes"],
            )
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"{path} is damaged ({error}).") from error


def is_stored_evidence(path: Path) -> bool:
    with suppress(*_UNREADABLE), np.load(path, allow_pickle=False) as file:
        return HEADER in file
    return False


def _arrays(evidence: Evidence) -> dict[str, np.ndarray]:
    arrays = {
        f"evidence.{name}": each for name, each in vars(evidence).items() if isinstance(each, np.ndarray)
    }
    return arrays | {f"embeddings.{place}": each for place, each in enumerate(evidence.embeddings)}
