"""Build things from config nodes, and refuse wrong keys and values by name."""

import inspect
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

from hydra.utils import get_object
from pydantic import ConfigDict, TypeAdapter, ValidationError

from plc_lightning.errors import InputError

Node = dict[str, Any]


def bind(
    node: Node, group: str, offered: Node | None = None, *, skip: Collection[str] = (), target: Any = None
) -> Callable[..., Any]:
    """The node's `_target_`, with the node's other keys as arguments, checked against their annotations.

    Of `offered`, the target gets what it names as parameters. `name` and the keys in `skip` are left out.
    """
    target = target or _import(node["_target_"], group)
    parameters = inspect.signature(target).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    arguments = {name: value for name, value in (offered or {}).items() if name in parameters}
    for key, value in node.items():
        if key in ("_target_", "name", *skip):
            continue
        if key not in parameters and not takes_any:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(key, parameters, n=1))
            owner = node.get("name", target.__name__)
            raise InputError(f"{group}.{key} is not a setting of {owner}.{hint}")
        annotation = parameters[key].annotation if key in parameters else Any
        arguments[key] = checked(value, annotation, f"{group}.{key}")
    return partial(_call, group, partial(target, **arguments))


def takes(node: Node, group: str, parameter: str) -> bool:
    return parameter in inspect.signature(_import(node["_target_"], group)).parameters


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


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    return TypeAdapter(annotation, config=config)


def _import(path: str, group: str) -> Any:
    try:
        return get_object(path)
    except ImportError as error:
        raise InputError(f"{group}._target_ cannot be imported: {error}") from error


def _call(group: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        return function(*args, **kwargs)
    except InputError as error:
        raise InputError(f"{group}: {error}") from error
