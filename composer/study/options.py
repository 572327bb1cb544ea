"""The arguments of `ablate` as the keys of a study file, and as the command that repeats them."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from composer.envs.environment import Environment
from composer.errors import InputError, Place, suggest
from composer.spec.spec import Spec
from composer.study.design import shown

DESIGNS = ("leave-one-out", "add-one", "factorial")


def _text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _text(inner) for key, inner in value.items()}
    return [_text(item) for item in value] if isinstance(value, list | tuple) else str(value)


def _many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _choices(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    choices, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            choices.append("")
        else:
            choices[-1] += character
    return [choice.strip() for choice in choices]


def _lists(option: str, given: Mapping[str, Any] | Sequence[str] | str) -> dict[str, list[Any]]:
    if isinstance(given, Mapping):
        return {
            key: _text([values] if isinstance(values, str | int | float) else list(values))
            for key, values in given.items()
        }
    found: dict[str, list[Any]] = {}
    for text in _many(given):
        key, _, values = text.partition("=")
        if not all(_choices(values)):
            raise InputError("a value is missing", "write it as `learner.lr=1e-4,1e-3`", Place(f"--{option} {text}"))
        found.setdefault(key.strip(), []).extend(_choices(values))
    return found


def study_keys(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """`arguments` holds only those that were given."""
    keys = dict(arguments)
    without, designs = keys.pop("without", None), keys.pop("design", None)
    if without or designs:
        for design in _many(designs or DESIGNS[0]):
            if design not in DESIGNS:
                raise InputError(f"there is no design called `{design}`", suggest(design, DESIGNS), Place("--design"))
            keys[design.replace("-", "_")] = _many(without or "all")
    for option in ("vary", "grid"):
        if option in keys:
            keys[option] = _lists(option, keys[option])
    if "compare" in keys:
        keys["compare"] = _many(keys["compare"])
    return keys


def _spec_word(spec: Spec | str | Path) -> str:
    word = f"<the Spec object {spec.name}>" if isinstance(spec, Spec) else str(spec)
    return f"./{word}" if word.startswith("-") else word


def _env_words(env: Any) -> list[str]:
    if isinstance(env, str):
        return ["--env", env]
    record: dict[str, Any] = env.to_json() if isinstance(env, Environment) else {"undescribed": True}
    if "undescribed" in record:
        return ["--env", "<a Python object>"]
    words = ["--env", record["id"]] if "id" in record else ["--env-factory", record["factory"]]
    words += [word for key, value in record["kwargs"].items() for word in ("--env-arg", f"{key}={value}")]
    words += [word for wrapper in record["wrappers"] for word in ("--wrapper", wrapper)]
    return words + ["--frames", str(record["frames"])] * (record["frames"] > 1)


def command_line(source: Spec | str | Path, arguments: Mapping[str, Any]) -> str:
    """What only Python can give appears in angle brackets."""
    words = ["composer", "ablate", _spec_word(source)]
    for key, value in arguments.items():
        flag = "--" + key.replace("_", "-")
        if key == "env":
            words += [word for env in _many(value) for word in _env_words(env)]
            continue
        if key in ("vary", "grid"):
            value = [f"{name}={','.join(map(shown, values))}" for name, values in _lists(key, value).items()]
        elif isinstance(value, Mapping):
            value = [f"{name}={shown(inner)}" for name, inner in _text(value).items()]
        elif key == "without":
            value = ",".join(_many(value))
        for item in _many(value):
            words += [flag] if item is True else [flag, _spec_word(item) if key == "compare" else str(item)]
    return shlex.join(words)
