"""The options that describe an environment."""

import ast
import os
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from composer.errors import InputError, Place

if TYPE_CHECKING:
    from composer.envs.environment import Environment

EnvFactoryOption = Annotated[
    str | None, typer.Option("--env-factory", metavar="MODULE:FUNCTION", help="A function that makes the environment.")
]
EnvArgOption = Annotated[
    list[str] | None, typer.Option("--env-arg", metavar="NAME=VALUE", help="An argument of the environment.")
]
WrapperOption = Annotated[
    list[str] | None, typer.Option("--wrapper", metavar="CALL", help="Such as 'TimeLimit(50)'; innermost first.")
]
FramesOption = Annotated[
    int | None, typer.Option("--frames", min=1, metavar="K", help="Observations to stack; 4 for Atari, otherwise 1.")
]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def _argument(text: str) -> tuple[str, Any]:
    """A value is a Python literal where it reads as one, and otherwise text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name.isidentifier():
        raise InputError("this is not an argument", "write it as `is_slippery=False`", Place(f"--env-arg {text}"))
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return name, _WORDS.get(value.lower(), value)


def described_environment(
    env: str | None, factory: str | None, arguments: list[str] | None, wrappers: list[str] | None, frames: int | None
) -> "Environment | None":
    """None where none of the options is given."""
    if env is not None and factory is not None:
        raise InputError("`--env` and `--env-factory` each name an environment", "keep one of the two")
    if env is None and factory is None:
        if arguments or wrappers or frames:
            raise InputError("`--env-arg`, `--wrapper` and `--frames` need an environment", "add `--env ID`")
        return None
    from composer.envs.environment import Environment

    # A module named on the command line may lie in the working directory, as it may for `python -m`.
    if (factory or wrappers or ":" in str(env)) and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    settings = dict(map(_argument, arguments or ())), wrappers or (), frames
    return Environment(env, *settings) if factory is None else Environment.factory(factory, *settings)
