"""Noticing that a seed has diverged, and going back to the step at which it did.

Checking every step would slow the loop. So the state is marked before each stretch of training and checked after it,
and only a stretch that went wrong is repeated step by step.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

import psutil
import torch
from torch import Tensor

from composer.runtime.checkpoints import Failure
from composer.runtime.culprit import WATCHED, explain_next_tick
from composer.runtime.trainer import Trainer


class Watch:
    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.machine = trainer, trainer.machine
        self._watched = {
            key: buffer
            for key, buffer in self.machine.buffers.items()
            if key.startswith(WATCHED) and buffer.is_floating_point()
        }
        self._repeatable = not trainer.program.graph.source.workers
        self._marked: list[tuple[Tensor, Tensor | slice, Tensor]] = []
        self._counters: dict[str, int] = {}

    def mark(self, ticks: int) -> None:
        """Copies all that the next `ticks` steps can change: of a ring, only the rows that they overwrite."""
        if not self._repeatable:
            return
        (buffers, self._counters), slots = self.machine.snapshot(), self.trainer.program.graph.source.slots
        rows = (self.machine.ticks + torch.arange(min(ticks + 1, slots), device=self.trainer.device)) % slots
        self._marked = []
        for key, buffer in buffers.items():
            if key == "data/last_frame":  # large, and written ahead of all that is read
                continue
            if key.startswith("data/") and buffer.shape[1:2] == (slots,) and not key.startswith("data/priority"):
                self._marked.append((buffer, rows, buffer.index_select(1, rows)))
            else:
                self._marked.append((buffer, slice(None), buffer.clone()))
        if self.trainer.host:
            self.trainer.host.tape = []

    def broken(self) -> set[int]:
        """The lanes that hold a NaN or an infinity."""
        lanes = len(self.trainer.seeds)
        sound = torch.stack([buffer.isfinite().reshape(lanes, -1).all(1) for buffer in self._watched.values()]).all(0)
        return {lane for lane, is_sound in enumerate(sound.tolist()) if not is_sound}

    def diagnose(self, lanes: Collection[int]) -> dict[int, Failure]:
        """Why these lanes broke since the mark. The trainer is left exactly as it is now."""
        found = {lane: self._unexplained(lane) for lane in lanes}
        present, counters = self.machine.snapshot()
        needed = sum(buffer.nbytes for buffer in present.values())
        if not self._repeatable or needed > psutil.virtual_memory().available // 2:
            return found
        present = {key: buffer.to("cpu", copy=True) for key, buffer in present.items()}
        try:
            first_ticks: dict[int, int] = {}
            with self._rewound():
                while self.machine.ticks < counters["ticks"] and len(first_ticks) < len(lanes):
                    self._advance(1)
                    first_ticks = dict.fromkeys(self.broken().intersection(lanes), self.machine.ticks) | first_ticks
            for lane, tick in first_ticks.items():
                with self._rewound():
                    self._advance(tick - 1 - self.machine.ticks)
                    cause = explain_next_tick(self.machine, lane)
                found[lane] = Failure(steps=tick * self.trainer.envs, cause=cause or found[lane].cause)
        finally:
            self.machine.restore(present, counters)
        return found

    def _advance(self, ticks: int) -> None:
        self.trainer.advance_to(self.trainer.steps + ticks * self.trainer.envs)

    @contextmanager
    def _rewound(self) -> Iterator[None]:
        for buffer, rows, values in self._marked:
            buffer[rows if isinstance(rows, slice) else (slice(None), rows)] = values
        self.machine.restore(self.machine.snapshot()[0], self._counters)
        with self.trainer.host.replaying() if self.trainer.host else nullcontext():
            yield

    def _unexplained(self, lane: int) -> Failure:
        keys = [f"`{key}`" for key, buffer in self._watched.items() if not buffer[lane].isfinite().all()]
        return Failure(steps=self.trainer.steps, cause=f"{', '.join(keys)} stopped being finite")
