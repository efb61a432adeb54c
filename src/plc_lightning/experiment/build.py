"""Build things from config nodes, and refuse wrong keys and values by name."""

import inspect
import sys
import warnings
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, get_origin, get_type_hints

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from pydantic import ConfigDict, TypeAdapter, ValidationError

from plc_lightning.errors import InputError, require

Node = dict[str, Any]
_HYDRA_KEYS = ("_target_", "_args_", "_partial_", "_recursive_")


def bind(
    node: Node, group: str, offered: Node | None = None, *, skip: Collection[str] = (), target: Any = None
) -> Callable[..., Any]:
    """The node's `_target_`, with the node's other keys as arguments, checked against their annotations.

    Of `offered`, the target gets what it names as parameters. The keys in `skip` are left out, and so is
    `name`, unless the target cannot do without one. A value that has a `_target_` of its own, at any depth,
    is checked now and built anew for each call; with `_partial_: true` it gives a `functools.partial`.
    """
    target = target or target_of(node, group)
    parameters = inspect.signature(target).parameters
    if "name" not in parameters or parameters["name"].default is not inspect.Parameter.empty:
        skip = (*skip, "name")
    return _bind(target, node, group, offered or {}, skip)


def target_of(node: Node, group: str) -> Any:
    require(node.get("_target_"), f"{group}._target_ is missing. Name the class or function to build.")
    try:
        return get_object(node["_target_"])
    except (ImportError, ValueError) as error:
        raise InputError(f"{group}._target_ cannot be imported: {error}") from error


def takes(node: Node, group: str, parameter: str) -> bool:
    return parameter in inspect.signature(target_of(node, group)).parameters


def checked(value: Any, annotation: Any, key: str) -> Any:
    if annotation is inspect.Parameter.empty or isinstance(annotation, str):
        return value
    try:
        parsed = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        reasons = (each["msg"].partition(", unable to")[0] for each in error.errors())
        expected = " or ".join(dict.fromkeys(each.removeprefix("Input should be ") for each in reasons))
        raise InputError(f"{key} is {value!r}, but should be {expected}.") from None
    # pydantic reads true as 1, which is seldom the amount that was meant.
    if value is True and parsed is not True:
        raise InputError(f"{key} is not a switch. Give it a number in place of true.")
    return parsed


class _NamedError(InputError):
    """An error that names its config group already, so the target that built this one adds none."""


def _bind(target: Any, node: Node, group: str, offered: Node, skip: Collection[str]) -> Callable[..., Any]:
    parameters = inspect.signature(target).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    plain = {name: value for name, value in offered.items() if name in parameters}
    nested = {"_args_": _prepared(node["_args_"], f"{group}._args_", offered)} if "_args_" in node else {}
    for key, value in node.items():
        if key in (*_HYDRA_KEYS, *skip):
            continue
        if key not in parameters and not takes_any:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(key, parameters, n=1))
            owner = node.get("name") or getattr(target, "__name__", target)
            raise InputError(f"{group}.{key} is not a setting of {owner}.{hint}")
        annotation = _annotation(target, parameters[key], f"{group}.{key}") if key in parameters else Any
        # A target that asks for a mapping builds the node itself.
        wants_node = (get_origin(annotation) or annotation) in (dict, Mapping) and _is_node(value)
        if _holds_node(value) and node.get("_recursive_", True) and not wants_node:
            nested[key] = _prepared(value, f"{group}.{key}", offered)
        else:
            plain[key] = checked(value, annotation, f"{group}.{key}")
    return partial(_call, group, partial(target, **plain), nested, bool(node.get("_partial_")))


def _is_node(value: Any) -> bool:
    return isinstance(value, dict) and "_target_" in value


def _holds_node(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return _is_node(value) or any(map(_holds_node, inner))


def _prepared(value: Any, key: str, offered: Node) -> Any:
    """An argument with each node in it bound: Hydra checks no type, and would turn an offered object into a
    config.
    """
    if _is_node(value):
        target = target_of(value, key)
        skip = () if "name" in inspect.signature(target).parameters else ("name",)
        build = _bind(target, value, key, offered, skip)
        # In a function, which Hydra does not copy.
        return {"_target_": f"{__name__}.build_bound", "_args_": [lambda: build()]}
    if isinstance(value, dict):
        return {name: _prepared(each, f"{key}.{name}", offered) for name, each in value.items()}
    if isinstance(value, list):
        return [_prepared(each, f"{key}.{at}", offered) for at, each in enumerate(value)]
    return value


def _annotation(target: Any, parameter: inspect.Parameter, key: str) -> Any:
    """A parameter's annotation, evaluated by itself, so that one unknown name costs only one check."""
    if parameter.annotation is parameter.empty:
        return Any
    target = inspect.unwrap(target.func if isinstance(target, partial) else target)
    # A class may have its constructor, or a dataclass its fields, from a base in another module.
    names: Node = {}
    for owner in reversed(getattr(target, "__mro__", [target])):
        names |= getattr(sys.modules.get(owner.__module__), "__dict__", {})
    names |= getattr(target, "__globals__", {})
    holder = SimpleNamespace(__annotations__={key: parameter.annotation})
    try:
        return get_type_hints(holder, names, dict(getattr(target, "__dict__", {})), include_extras=True)[key]
    except (NameError, AttributeError, TypeError, SyntaxError) as error:
        warnings.warn(f"{key} is not checked: its annotation cannot be evaluated ({error}).", stacklevel=1)
        return Any


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    return TypeAdapter(annotation, config=config)


def build_bound(build: Callable[[], Any]) -> Any:
    return build()


def _call(group: str, target: partial, nested: Node, uncalled: bool, /, *args: Any, **kwargs: Any) -> Any:
    try:
        built = instantiate(nested, _convert_="all") if nested else {}
    except InstantiationException as error:
        raise error.__cause__ or error from None
    args, kwargs = (*built.pop("_args_", ()), *args), built | kwargs
    if uncalled:
        return partial(target, *args, **kwargs)
    try:
        return target(*args, **kwargs)
    except _NamedError:
        raise
    except InputError as error:
        raise _NamedError(f"{group}: {error}") from error
    except TypeError:
        try:
            inspect.signature(target).bind(*args, **kwargs)
        except TypeError as error:
            raise _NamedError(f"{group}: {error}. Set it in the YAML, or with +{group}.KEY=VALUE.") from None
        raise
