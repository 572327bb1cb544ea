"""A trainer's state as a checkpoint's arrays, and back."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor

from composer.components.state import PER_ENVIRONMENT
from composer.errors import InputError, Place
from composer.runtime.trainer import Trainer

_TOTALS = "reading/totals"


def array_key(seed: int, key: str) -> str:
    return f"seed-{seed}/{key}"


def _buffers(trainer: Trainer) -> dict[str, Tensor]:
    """Views of all that is saved, lane by lane. With the totals of the last reading, the next is as if unbroken."""
    buffers = {**trainer.machine.snapshot()[0], _TOTALS: torch.from_numpy(trainer._totals).T}
    return {array_key(seed, key): b[lane] for lane, seed in enumerate(trainer.seeds) for key, b in buffers.items()}


def _is_data(key: str) -> bool:
    return key.partition("/")[2].startswith("data/")


def _written_part(table: Tensor, ticks: int) -> Tensor:
    """A buffer that is still filling up is saved without its zeros."""
    used = ticks + 1
    return table[:used] if table.dim() and not table[used:].count_nonzero() else table


def capture(trainer: Trainer) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """On the CPU these are views, so they must be written before training goes on."""
    counters = trainer.machine.snapshot()[1]
    parts = {k: _written_part(b, counters["ticks"]) if _is_data(k) else b for k, b in _buffers(trainer).items()}
    return {key: part.contiguous().cpu().numpy() for key, part in parts.items()}, counters


def restore(
    trainer: Trainer, arrays: Iterable[tuple[str, np.ndarray]], counters: Mapping[str, int], place: Place
) -> None:
    """Into a trainer that has taken no step."""

    def misfit(key: str) -> InputError:
        cause = f"the checkpoint does not fit the run's spec and environment (at `{key}`)"
        return InputError(cause, "use the environment, the components and the versions that run.json names", place)

    machine, waiting = trainer.machine, _buffers(trainer)
    for key, array in arrays:
        if (buffer := waiting.pop(key, None)) is None:
            continue
        buffer = buffer[: len(array)] if _is_data(key) and array.ndim and buffer.dim() else buffer
        if buffer.shape != array.shape:
            raise misfit(key)
        buffer.copy_(torch.from_numpy(array))
    if missing := [*waiting, *(machine.snapshot()[1].keys() - counters.keys())]:
        raise misfit(missing[0])
    machine.restore(machine.snapshot()[0], counters)
    if trainer.host:
        # A real environment's state is lost, so its episodes end here and new ones begin.
        _truncate_stored_episodes(trainer)
        for key, slot in trainer.program.layout.items():
            if key.startswith("memory/") and f"/{PER_ENVIRONMENT}" in key:
                machine.buffers[key].fill_(slot.fill)
        machine.begin_episodes(attempt=machine.ticks)


def _truncate_stored_episodes(trainer: Trainer) -> None:
    buffers = trainer.machine.buffers
    if "data/ended" in buffers:
        ended = buffers["data/ended"][:, (trainer.machine.ticks - 1) % trainer.program.graph.source.slots]
        if "data/truncations" in buffers:  # this makes an image buffer keep the last frame
            buffers["data/truncations"] += ~ended
        ended.fill_(True)
