"""Open a text file that may be compressed. Its last suffix says how."""

import codecs
import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from xopen import xopen

from plc_lightning.data.files.formats.rows import Request
from plc_lightning.errors import InputError, require

_XOPEN_FORMATS = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
COMPRESSIONS = (*_XOPEN_FORMATS, ".zip")
#: Of a text file, once unpacked.
MAX_TEXT_BYTES = 4_000_000_000
#: JSON is held as Python objects, which take several times the file's size.
MAX_JSON_BYTES = 1_000_000_000


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `a.CSV` and for `a.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


@contextmanager
def reading(path: Path, request: Request, limit: int = MAX_TEXT_BYTES) -> Iterator[TextIO]:
    """The file as text. Line ends and any byte order mark stay as they are, for an export to keep."""
    encoding = request.encoding
    try:
        "".encode(encoding)  # Refuses what is no text encoding, such as "hex".
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Common ones: utf-8, cp1252, utf-16.") from None
    try:
        with ExitStack() as stack:
            limited = io.BufferedReader(_Limited(_open(path, "r", stack), path, limit))
            yield io.TextIOWrapper(limited, _codec(encoding), newline="")
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text ({error}). Save it as UTF-8 (in Excel, 'CSV UTF-8'), or name the "
            f"input table's encoding, such as {request.option('encoding', 'cp1252')} or "
            f"{request.option('encoding', 'utf-16')}."
        ) from error
    except (OSError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read ({error}). Save or copy it again.") from error


def first_bytes(path: Path) -> bytes:
    """The start of the file, unpacked. Empty if it cannot be read: its reader will say why."""
    with suppress(Exception), ExitStack() as stack:
        return bytes(_open(path, "r", stack).read(2**16))
    return b""


def write_text(path: Path, name: str, text: str, encoding: str) -> None:
    """Write `text` to `path`. `name` is what the file will be called, which a zip archive records."""
    try:
        content = text.encode(_codec(encoding))
    except UnicodeEncodeError as error:
        raise InputError(
            f"{error.object[error.start : error.end]!r} in a new label cannot be written in {encoding}, the "
            "input's encoding. Respell the label, or save the input as UTF-8."
        ) from error
    with ExitStack() as stack:
        _open(path, "w", stack, Path(name).stem).write(content)


def _codec(encoding: str) -> str:
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _open(path: Path, mode: Any, stack: ExitStack, member: str = "") -> Any:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(path, mode, zipfile.ZIP_DEFLATED))
        return stack.enter_context(archive.open(member or _only_member(archive), mode, force_zip64=True))
    # With threads, xopen would start an outside program.
    return stack.enter_context(xopen(path, mode + "b", threads=0, format=_XOPEN_FORMATS.get(suffix)))


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [item for item in archive.infolist() if not (item.is_dir() or "__MACOSX" in item.filename)]
    require(
        len(files) == 1, f"{archive.filename} holds {len(files):,} files, not one table. Unpack it first."
    )
    require(not files[0].flag_bits & 1, f"{archive.filename} has a password. Unpack it first.")
    return files[0]


class _Limited(io.RawIOBase):
    """A compressed file does not say how large it is, so its bytes are counted as they come."""

    def __init__(self, file: Any, path: Path, limit: int) -> None:
        self._file, self._left = file, limit
        self._message = f"{path} holds more than {limit:,} bytes of text, the limit. Split it into parts."
        require(path.stat().st_size <= limit, self._message)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            content = self._file.read(len(buffer))
        except Exception as error:  # Each decompressor has its own kind for damaged data.
            raise OSError(error) from error
        self._left -= len(content)
        require(self._left >= 0, self._message)
        buffer[: len(content)] = content
        return len(content)
