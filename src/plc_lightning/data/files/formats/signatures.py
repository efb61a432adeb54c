"""What a file holds, by its first bytes, where its suffix does not say."""

import re
from pathlib import Path

from plc_lightning.data.files.formats.text_files import COMPRESSIONS, first_bytes
from plc_lightning.errors import InputError

_SAVE = "Save the table as CSV or Parquet, with a header and a row for each item."
_TEXTS = "Write it as a CSV file with the columns `text` and `label`."
#: How a file begins → what it is, and what to do with it. None of these is read.
UNREAD = {
    rb"(?i)(%[^\r\n]*+|\s)*+@relation\s": ("an ARFF file", "Save it as CSV, as Weka's Explorer can."),
    rb"__label__[^\s,;|]+[ \t]": ("in fastText's format", _TEXTS),
    rb"(#[^\n]*+\n)*+[-+\d.,]++( +(qid|\d++):[-+\d.eE]++)++\s": (
        "in LIBSVM's format",
        "Read it with scikit-learn's load_svmlight_file, and give the arrays to clean_labels.",
    ),
    rb"-DOCSTART-|# (newdoc|sent_id|global\.columns)\b": (
        "in CoNLL's format, with a label for each word",
        "Give a table with one row and one label for each text.",
    ),
    rb"(?i)\s*<(\?xml|!doctype|html|table|annotations?)[\s>]": ("XML or HTML", _SAVE),
    rb"PK\x03\x04": ("a workbook or a zip archive", "End its name in .xlsx or .zip."),
    rb"\xd0\xcf\x11\xe0": ("an old Excel workbook", "Save the table as .xlsx."),
    rb"SQLite format 3": ("an SQLite database", _SAVE),
    rb"\x89HDF": ("an HDF5 file", _SAVE),
    rb"\$FL[23]": ("an SPSS file", _SAVE),
    rb"<stata_dta>": ("a Stata file", _SAVE),
    rb"RD[AX][23]\n|X\n\x00\x00\x00[\x02\x03]": ("a file of R", _SAVE),
    rb"ARROW1": ("an Arrow file", _SAVE),
    rb"Obj\x01": ("an Avro file", _SAVE),
    rb"\x80[\x02-\x05]": ("a pickle", _SAVE),
    rb"%PDF-": ("a PDF file", _SAVE),
}
_JSON = rb'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*+"\s*:'


def format_by_content(path: Path) -> str:
    """The name of the file's format. One that is known but not read is refused."""
    start = first_bytes(path).removeprefix(b"\xef\xbb\xbf")
    for pattern, (what, fix) in UNREAD.items():
        if re.match(pattern, start):
            raise InputError(f"{path} is {what}, which is not read. {fix}")
    if start.startswith(b"PAR1\x15") and path.suffix.lower() not in COMPRESSIONS:
        return "parquet"
    # In UTF-16, JSON's marks have zeros between them.
    return "json" if re.match(_JSON, start.lstrip(b"\xff\xfe").replace(b"\0", b"")) else "csv"
