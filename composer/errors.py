"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """Where something was written: a file and line, or a command-line option."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class ComposerError(Exception):
    exit_code = 1

    def __init__(self, cause: str, fix: str = "", place: Place | None = None, rule: str = "") -> None:
        super().__init__(cause, fix, place, rule)
        self.cause, self.fix, self.place, self.rule = cause, fix, place, rule

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        rule = f" [{self.rule}]" if self.rule else ""
        fix = f"\n  fix: {self.fix}" if self.fix else ""
        return f"{where}{self.cause}{rule}{fix}"


class InputError(ComposerError):
    """Bad input: a spec, an option, an environment that cannot be used."""

    exit_code = 2


class RunError(ComposerError):
    """A run that began and could not finish."""


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A fix that names the nearest match to a misspelt word."""
    names = sorted(known)
    near = [name for name in names if name.lower() == word.lower()] or difflib.get_close_matches(word, names, 1)
    if near:
        return f"did you mean `{near[0]}`?"
    return otherwise or f"choose from {', '.join(names)}"
