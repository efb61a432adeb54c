"""Notice that a user has edited the code behind a run, whose name holds only import paths."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from plc_lightning.errors import require
from plc_lightning.experiment.build import Node
from plc_lightning.runs.run_folder import CODE, RunFolder

_INSTALLED = {"site-packages", "dist-packages"}
#: In a checkout, any other file in `methods/` is the user's own.
_OUR_METHODS = {
    *("belief_rounds", "coteaching", "coteaching_plus", "disc", "dividemix", "double_softmax", "elr"),
    *("forward", "lrt", "mixup", "neighbours", "plus", "promix", "semi_supervised", "sop"),
}
#: A sweep goes on with the code that it imported, though the file may be edited meanwhile.
_read: dict[str, tuple[ModuleSpec, str, list[str]]] = {}


def check_code(folder: RunFolder, config: Node) -> dict[str, str]:
    """Store a hash of each of the user's modules, and refuse them if the folder's run was trained with
    others.
    """
    now, stored = own_code(config), folder.read(CODE)
    # A run that failed before it saved anything leaves nothing stale, and its fault wants mending.
    if stored and (folder.result() or any(folder.checkpoints.glob("*.ckpt"))):
        edited = [
            name for name, digest in now.items() if stored.get("modules", {}).get(name, digest) != digest
        ]
        require(
            not edited,
            f"The code of {' and '.join(edited)} changed since the run in {folder.path} began. To train with "
            "the new code, choose another out, or delete that run folder. If the edit cannot change this "
            f"run's result, delete only its {CODE}.",
        )
    return now


def own_code(config: Node) -> dict[str, str]:
    """A hash of each of the user's modules that the config names, or that such a module imports."""
    hashes: dict[str, str] = {}
    waiting = list(targets_in({group: node for group, node in config.items() if group != "logger"}))
    while waiting:
        for spec in _own_modules_along(waiting.pop()):
            if spec.name in hashes or not (spec.origin or "").endswith(".py"):
                continue
            if spec.name not in _read or _read[spec.name][0] is not spec:
                _read[spec.name] = (spec, *_digest_and_imports(spec))
            _, hashes[spec.name], imported = _read[spec.name]
            waiting += imported
    return dict(sorted(hashes.items()))


def targets_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield str(node["_target_"])
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from targets_in(child)


def _own_modules_along(dotted: str) -> Iterator[ModuleSpec]:
    """The user's modules on a dotted path: for `a.b.C`, `a` and `a.b` if they are. Nothing is imported."""
    name = ""
    inside: list[str] | None = None
    for part in dotted.split("."):
        name = f"{name}.{part}".lstrip(".")
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if spec is None and inside is None:
            with suppress(ValueError):  # `__main__` is not to be found.
                spec = find_spec(name)
        # By its last part, or a folder with no `__init__.py` would need its parent imported.
        elif spec is None and (spec := PathFinder.find_spec(part, inside)):
            spec.name = name
        if spec is None:
            return
        if _is_own(spec):
            yield spec
        if not (inside := list(spec.submodule_search_locations or ())):
            return


def _is_own(spec: ModuleSpec) -> bool:
    """Whether a module is the user's own.

    A library is not: an upgrade must not turn every finished run stale.
    """
    package, *inner = spec.name.split(".")
    if package in sys.stdlib_module_names or not spec.origin:
        return False
    site = next((each for each in Path(spec.origin).parents if each.name in _INSTALLED), None)
    if package == "plc_lightning":
        return site is None and len(inner) > 1 and inner[0] == "methods" and inner[1] not in _OUR_METHODS
    return site is None or package in _installed_from_source(site)


@cache
def _installed_from_source(site: Path) -> set[str]:
    """The packages that were installed from a folder or a repository, as by `pip install .`."""
    return {
        file.parts[0].removesuffix(".py")
        for each in distributions(path=[str(site)])
        # conda builds all of its packages from folders.
        if "archive_info" not in (each.read_text("direct_url.json") or "archive_info")
        and "conda" not in (each.read_text("INSTALLER") or "")
        for file in each.files or ()
    }


def _digest_and_imports(spec: ModuleSpec) -> tuple[str, list[str]]:
    try:
        tree = ast.parse(Path(str(spec.origin)).read_bytes())
    except (OSError, SyntaxError):  # The run need not import all that its files mention.
        return "unreadable", []
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                source = resolve_name("." * node.level + (node.module or ""), spec.parent)
                imported += [f"{source}.{each.name}" for each in node.names]
    return hashlib.sha256(ascii(_meaning(tree)).encode()).hexdigest(), imported


def _meaning(node: Any) -> Any:
    """A syntax tree without its docstrings, and without the empty fields in which Pythons differ."""
    if isinstance(node, list):
        return [
            _meaning(each)
            for each in node
            if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        ]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _meaning(value) for name, value in ast.iter_fields(node)}
    return type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}
