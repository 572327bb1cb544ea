"""A run's numbers over time: two CSV files, and the same as TensorBoard events."""

import csv
import io
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from composer.errors import InputError, Place
from composer.runtime.directory import EVALUATIONS, EVENTS, METRICS, flush, write_text, writing

Row = dict[str, float]

_EVENT_SECONDS = 10
_SECTIONS = {METRICS: "train", EVALUATIONS: "evaluation"}


def read_table(path: Path) -> list[Row]:
    """An empty cell is NaN. A last line that a crash cut short is left out."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True) if path.exists() else []
        whole = csv.DictReader(line for line in lines if line.endswith("\n"))
        rows = [{name: float(cell or "nan") for name, cell in row.items()} for row in whole]
        return [{**row, "steps": int(row["steps"]), "seed": int(row["seed"])} for row in rows]
    except (OSError, ValueError, TypeError, KeyError, csv.Error) as error:
        fix = "restore the file, or remove it; training does not depend on it"
        raise InputError(f"cannot read this table: {error!r}", fix, Place(str(path))) from None


def _cell(value: float) -> str:
    return str(value) if isinstance(value, int) else "" if math.isnan(value) else f"{value:.7g}"


def _as_csv(rows: Sequence[Row], header: bool) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([rows[0]] if header and rows else [])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue()


class Metrics:
    """Writes the rows of some seeds from `steps` on. Their later rows, left by a run that was cut off, are dropped."""

    def __init__(self, run: Path, seeds: Sequence[int], steps: int, is_final: bool) -> None:
        self.run = run
        for name in _SECTIONS:
            # The final evaluation comes after the final checkpoint, and is made again.
            newest = steps - (is_final and name == EVALUATIONS)
            kept = [row for row in read_table(run / name) if row["seed"] not in seeds or row["steps"] <= newest]
            if (run / name).exists():
                write_text(run / name, _as_csv(kept, header=True))
        self._began, self._first_step = time.time(), steps + 1
        self._flushed = time.monotonic()
        self._waiting: dict[int, list[tuple[float, str, Row]]] = defaultdict(list)

    def add(self, name: str, rows: Sequence[Row]) -> None:
        with writing(self.run / name), (self.run / name).open("a", encoding="utf-8", newline="") as file:
            file.write(_as_csv(rows, header=file.tell() == 0))
        for row in rows:
            self._waiting[int(row["seed"])].append((time.time(), _SECTIONS[name], row))
        if time.monotonic() - self._flushed > _EVENT_SECONDS:
            self._write_events()

    def flush(self) -> None:
        self._write_events()
        for name in _SECTIONS:
            if (path := self.run / name).exists():
                with writing(path):
                    flush(path)

    def _write_events(self) -> None:
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        while self._waiting:
            seed, entries = self._waiting.popitem()
            path = self.run / EVENTS / f"seed-{seed}" / f"events.out.tfevents.{self._began:.3f}"
            events = []
            if not path.exists():
                # START tells TensorBoard to forget what earlier files hold from this step on.
                start = SessionLog(status=SessionLog.START)
                events.append(Event(wall_time=self._began, file_version="brain.Event:2"))
                events.append(Event(wall_time=self._began, step=self._first_step, session_log=start))
            for moment, section, row in entries:
                values = [
                    Summary.Value(tag=f"{section}/{column}", simple_value=value)
                    for column, value in row.items()
                    if column not in ("steps", "seed") and not math.isnan(value)
                ]
                events.append(Event(wall_time=moment, step=int(row["steps"]), summary=Summary(value=values)))
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab") as file:
                    for event in events:
                        RecordWriter(file).write(event.SerializeToString())
        self._flushed = time.monotonic()
