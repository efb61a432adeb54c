"""Refuse work that needs an optional package, with the command that installs it."""

import json
import shlex
from importlib.metadata import distribution
from importlib.util import find_spec
from urllib.parse import urlsplit
from urllib.request import url2pathname

from plc_lightning.errors import InputError


def require_extra(extra: str, purpose: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise InputError(f"{purpose} needs the extra {extra!r}. Install it with: {install_command(extra)}")


def install_command(extra: str) -> str:
    """The command that adds an extra, from where this copy came (PEP 610): the project is not on PyPI."""
    origin = json.loads(distribution("plc-lightning").read_text("direct_url.json") or "{}")
    if not (url := origin.get("url")):
        return f"pip install '/path/to/plc-lightning[{extra}]'"
    if origin.get("dir_info", {}).get("editable"):
        return shlex.join(["pip", "install", "-e", f"{url2pathname(urlsplit(url).path)}[{extra}]"])
    if checkout := origin.get("vcs_info"):
        url = f"{checkout['vcs']}+{url}@{checkout['commit_id']}"
    return shlex.join(["pip", "install", f"plc-lightning[{extra}] @ {url}"])
