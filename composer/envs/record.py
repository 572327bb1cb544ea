"""An environment as JSON, for run directories. Reading one never imports a module that the data chose."""

import ast
import sys
from collections.abc import Sequence
from typing import Any

import gymnasium

from composer.envs import names
from composer.errors import InputError

_ALWAYS_ALLOWED = ("gymnasium", "ale_py", "minatar")
# These are imported whether or not the user asked, so being imported is no consent to call into them.
_LIBRARIES = frozenset(
    (
        *sys.stdlib_module_names,
        *_ALWAYS_ALLOWED,
        *("click", "cloudpickle", "composer", "cv2", "filelock", "jinja2", "matplotlib", "mpmath", "networkx", "numpy"),
        *("pandas", "PIL", "platformdirs", "pydantic", "rich", "safetensors", "scipy", "setuptools", "sympy", "torch"),
        *("google", "imageio", "imageio_ffmpeg", "onnx", "onnxscript", "psutil", "tensorboard", "typer", "yaml"),
    )
)
_AGAIN = "pass the environment again (`--env` or `--env-factory`; in Python, the `env` argument)"


def _literal(value: Any) -> str | None:
    try:
        return repr(value) if ast.literal_eval(repr(value)) == value else None
    except (ValueError, SyntaxError):
        return None


def describe(name: str, source: Any, kwargs: dict[str, Any], wrappers: Sequence[Any], frames: int) -> dict[str, Any]:
    kind, text = ("id", source) if isinstance(source, str) else ("factory", names.name_of(source))
    arguments = {key: _literal(value) for key, value in kwargs.items()}
    layers = [wrapper if isinstance(wrapper, str) else names.name_of(wrapper) for wrapper in wrappers]
    if text is None:
        return {"name": name, "undescribed": "it was given as a Python object"}
    if None in arguments.values():
        return {"name": name, "undescribed": "one of its arguments is not a literal"}
    if None in layers:
        return {"name": name, "undescribed": "one of its wrappers has no importable name"}
    return {"name": name, kind: text, "kwargs": arguments, "wrappers": layers, "frames": frames}


def read(data: dict[str, Any]) -> tuple[Any, dict[str, Any], list[str], int]:
    """The arguments of `Environment`."""
    try:
        if "undescribed" in data:
            raise InputError(f"the run cannot rebuild `{data['name']}`, because {data['undescribed']}", _AGAIN)
        kwargs = {key: ast.literal_eval(text) for key, text in data["kwargs"].items()}
        for wrapper in data["wrappers"]:
            _permitted(names.parse_wrapper(wrapper)[0])
        if "factory" in data:
            return _permitted(data["factory"]), kwargs, data["wrappers"], data["frames"]
        if module := data["id"].rpartition(":")[0]:
            _require_imported(module)
        return data["id"], kwargs, data["wrappers"], data["frames"]
    except (KeyError, TypeError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"the run's record of its environment is damaged ({error!r})", _AGAIN) from None


def _require_imported(module: str) -> None:
    if module not in sys.modules and module.partition(".")[0] not in _ALWAYS_ALLOWED:
        raise InputError(
            f"the run's environment needs the module `{module}`, and a run directory never imports code",
            f"if you trust that module, pass `--import {module}`",
        )


def _permitted(name: str) -> Any:
    _require_imported(name.partition(":")[0])
    found = names.resolve(name)
    home = (getattr(found, "__module__", None) or "builtins").partition(".")[0]
    is_environment = isinstance(found, type) and (issubclass(found, gymnasium.Env) or hasattr(found, "observe"))
    if home in _LIBRARIES and not is_environment:
        raise InputError(f"the run's record names `{name}`, which is not an environment or a wrapper", _AGAIN)
    return found
