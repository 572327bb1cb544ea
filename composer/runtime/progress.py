"""Telling the user how training goes: a live bar on a terminal, and plain lines elsewhere."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_PLAIN_LINES = 10
_PLAIN_SECONDS = 60


class Reporter:
    """Writes to standard error. A silent one writes nothing."""

    def __init__(self, silent: bool = False) -> None:
        self.console = Console(stderr=True, quiet=silent, markup=False, highlight=False, soft_wrap=True)
        self._bar: Progress | None = None

    def say(self, line: str) -> None:
        self.console.print(line)

    def begin(self, steps: int, total: int, lanes: int) -> Self:
        self._first, self._total, self._lanes = steps, total, lanes
        self._began = self._printed_at = time.perf_counter()
        self._printed_steps = steps
        if self.console.is_terminal:
            text = TextColumn("{task.description}", markup=False)
            self._bar = Progress(BarColumn(20), text, console=self.console, auto_refresh=False)
            self._task = self._bar.add_task("", total=total, completed=steps)
            self._bar.start()
        return self

    def update(self, steps: int, mean_return: float | None) -> None:
        now = time.perf_counter()
        rate = max(steps - self._first, 1) / (now - self._began)
        left = timedelta(seconds=round((self._total - steps) / rate))
        score = "no episode has ended" if mean_return is None else f"return {mean_return:,.1f}"
        line = f"{steps:,}/{self._total:,} steps  {rate * self._lanes:,.0f}/s  {score}  {left} left"
        if self._bar:
            self._bar.update(self._task, completed=steps, description=line, refresh=True)
        elif (
            steps * _PLAIN_LINES // self._total > self._printed_steps * _PLAIN_LINES // self._total
            or now - self._printed_at > _PLAIN_SECONDS
        ):
            self._printed_steps, self._printed_at = steps, now
            self.say(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
