"""Factories and wrappers named in text."""

import ast
import importlib
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from composer.envs.faults import their_traceback
from composer.errors import InputError, suggest


def import_module(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"`{name}` is not a module name", "write it as in an import statement, such as `my_envs.maze`")
    try:
        return importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"there is no module `{name}`", "install it, or add its folder to PYTHONPATH") from None
        raise InputError(
            f"importing `{name}` failed:\n{their_traceback(error)}\n{type(error).__name__}: {error}",
            "mend the module, or install what it needs",
        ) from error


def resolve(name: str) -> Callable[..., Any]:
    """The function or class that `module:attribute` names."""
    module, _, path = name.partition(":")
    if not path:
        raise InputError(f"`{name}` does not name a function", "write it as `module:function`")
    found: Any = import_module(module)
    for part in path.split("."):
        if not hasattr(found, part):
            public = [known for known in dir(found) if not known.startswith("_")]
            raise InputError(f"`{module}` has no `{path}`", suggest(part, public, "check the spelling"))
        found = getattr(found, part)
    if not callable(found):
        raise InputError(f"`{name}` is a {type(found).__name__}, which cannot be called", "name a function or a class")
    return found


def name_of(function: Any) -> str | None:
    """The `module:attribute` under which another process would find it, if any."""
    module, path = getattr(function, "__module__", None), getattr(function, "__qualname__", "")
    if module is None or module == "__main__":
        return None
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, part, None)
    return f"{module}:{path}" if found is function else None


def parse_wrapper(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """`package.Name(1, key=2)` as its `module:attribute` and arguments. A bare name is one of Gymnasium's."""
    name, bracket, rest = (part.strip() for part in text.partition("("))
    if ":" not in name:
        module, _, attribute = name.rpartition(".")
        name = f"{module or 'gymnasium.wrappers'}:{attribute}"
    try:
        call = ast.parse(f"call({rest}" if bracket else "call()", mode="eval").body
        if (
            not isinstance(call, ast.Call)
            or not isinstance(call.func, ast.Name)
            or not all(k.arg for k in call.keywords)
        ):
            raise ValueError(text)
        args = [ast.literal_eval(arg) for arg in call.args]
        return name, args, {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise InputError(
            f"cannot read the wrapper `{text}`",
            "give a name and literal arguments, such as `gymnasium.wrappers.TimeLimit(max_episode_steps=50)`",
        ) from None


def parameters(function: Callable[..., Any]) -> list[str]:
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [one.name for one in found if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]


def check_call(function: Callable[..., Any], label: str, /, *args: Any, **kwargs: Any) -> None:
    """Refuse arguments that do not fit the signature, naming the nearest that does."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return
    known = parameters(function)[len(args) :]
    takes = f"it takes {', '.join(known) or 'no arguments'}"
    unknown = [key for key in kwargs if key not in known]
    if unknown and not any(one.kind == one.VAR_KEYWORD for one in signature.parameters.values()):
        raise InputError(f"`{label}` has no argument `{unknown[0]}`", suggest(unknown[0], known, takes))
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise InputError(f"cannot call `{label}`: {error}", takes) from None
