"""Following a study's batches: storing each as it arrives, and telling the user how far they are."""

import time
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from composer.errors import ComposerError, InputError, RunError
from composer.study.directory import Finished, StudyDirectory
from composer.study.job import Job
from composer.study.worker import Message

_QUIET_SECONDS = 60  # between lines, where there is no terminal for a bar


class Tracker:
    """A batch that fails does not stop the others; the error is raised at the end."""

    def __init__(self, jobs: Sequence[Job], directory: StudyDirectory, console: Console) -> None:
        self.jobs, self.directory, self.console = jobs, directory, console
        self.sizes = [job.steps * len(job.lanes) for job in jobs]
        self.shares = [0.0] * len(jobs)
        self.finished, self.said_at = 0, time.monotonic()
        self.errors: dict[int, ComposerError] = {}
        columns = BarColumn(30), TaskProgressColumn(), TimeElapsedColumn()
        # No refreshing thread, since training may fork.
        self.bar = Progress(*columns, console=console, auto_refresh=False, transient=True)
        self.task = self.bar.add_task("", total=1)

    def _say(self, line: str) -> None:
        self.console.print(line)
        self.said_at = time.monotonic()

    def hear(self, index: int, message: Message) -> None:
        label = self.jobs[index].label
        if isinstance(message, str):
            return self._say(f"{label}: {message}")
        if isinstance(message, Finished):
            self.directory.store(message)
            self.finished += 1
            diverged = sum(run.status != "ok" for run in message.runs)
            self._say(
                f"finished {self.finished}/{len(self.jobs)}: {label}" + f" ({diverged} diverged)" * bool(diverged)
            )
        elif isinstance(message, ComposerError):
            self.errors[index] = message
            self._say(f"failed: {label}: {message.cause.splitlines()[-1]}")
        self.shares[index] = message if isinstance(message, float) else 1
        done = sum(size * share for size, share in zip(self.sizes, self.shares, strict=True)) / sum(self.sizes)
        if self.console.is_terminal:
            self.bar.update(self.task, completed=done, refresh=True)
        elif time.monotonic() - self.said_at > _QUIET_SECONDS:
            self._say(f"{done:.0%} of the steps are done")

    def __enter__(self) -> Self:
        if self.console.is_terminal:
            self.bar.start()
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if self.console.is_terminal:
            self.bar.stop()
        if self.errors and not raised:
            error = self.errors[first := min(self.errors)]
            count = f"{len(self.errors)} of {len(self.jobs)} batches failed, so there is no report"
            fix = "; ".join(filter(None, [error.fix, "the same command then trains only what is missing"]))
            kind = InputError if isinstance(error, InputError) else RunError
            raise kind(f"{count}. {self.jobs[first].label}: {error.cause}", fix, error.place, error.rule)
