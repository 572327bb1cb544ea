"""Checkpoints on disk: a folder with the tensors as safetensors, and the counters and checksums as JSON."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from composer.errors import InputError, Place
from composer.runtime.directory import CHECKPOINTS, atomically, remove, writing
from composer.runtime.record import FORMAT, Record, parse_stored

KEPT = 2
_TENSORS, _STATE = "tensors.safetensors", "state.json"


class Failure(BaseModel):
    """Where and why a seed diverged."""

    steps: int
    cause: str


class State(BaseModel):
    format: int = FORMAT
    steps: int
    seconds: float  # spent training so far
    counters: dict[str, int]
    failures: dict[int, Failure]
    checksums: dict[str, int] = {}


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(array.reshape(-1).view(np.uint8).data, zlib.crc32(f"{array.dtype}{array.shape}".encode()))


class Checkpoints:
    """Those of one group of seeds, each known by its number of steps."""

    def __init__(self, run: Path, record: Record, seeds: Sequence[int]) -> None:
        self.folder = run / CHECKPOINTS / (f"seed-{seeds[0]}" if record.one_by_one else "")

    def path(self, steps: int) -> Path:
        return self.folder / f"step-{steps}"

    def steps(self) -> list[int]:
        """Oldest first."""
        found = (re.fullmatch(r"step-(0|[1-9][0-9]*)", path.name) for path in self.folder.glob("step-*"))
        return sorted(int(match[1]) for match in found if match)

    def write(self, state: State, arrays: Mapping[str, np.ndarray]) -> None:
        if self.path(state.steps).exists():
            return
        state = state.model_copy(update={"checksums": {key: _checksum(array) for key, array in arrays.items()}})
        text = state.model_dump_json(indent=1).encode()
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            for leftover in self.folder.glob(".*-step-*"):
                remove(leftover)
        with atomically(self.path(state.steps)) as folder:
            folder.mkdir()
            (folder / _STATE).write_bytes(text)
            try:
                # Each of the two files vouches for the other.
                save_file(dict(arrays), folder / _TENSORS, {"state_checksum": str(zlib.crc32(text))})
            except SafetensorError as error:
                raise OSError(str(error)) from None
            (folder / _TENSORS).chmod((folder / _STATE).stat().st_mode)  # safetensors makes it private
        self._prune(state.failures)

    def _prune(self, failures: Mapping[int, Failure]) -> None:
        known = self.steps()
        last_good = {max((n for n in known if n < failure.steps), default=None) for failure in failures.values()}
        for steps in set(known[:-KEPT]) - last_good:
            with writing(path := self.path(steps)):
                remove(path.rename(path.with_name(f".old-{path.name}")))

    def state(self, steps: int) -> State:
        path = self.path(steps)
        with self._reading(steps):
            text = (path / _STATE).read_bytes()
            state = parse_stored(State, text, path)
            with safe_open(path / _TENSORS, "np") as file:
                if (file.metadata() or {}).get("state_checksum") != str(zlib.crc32(text)):
                    raise ValueError(f"{_STATE} does not match its checksum")
        return state

    def arrays(self, steps: int, prefixes: tuple[str, ...] = ("",)) -> Iterator[tuple[str, np.ndarray]]:
        """One at a time, since a replay buffer may not fit in memory twice."""
        checksums = self.state(steps).checksums
        with self._reading(steps), safe_open(self.path(steps) / _TENSORS, "np") as file:
            for key, checksum in checksums.items():
                if key.startswith(prefixes):
                    if _checksum(array := file.get_tensor(key)) != checksum:
                        raise ValueError(f"`{key}` does not match its checksum")
                    yield key, array

    @contextmanager
    def _reading(self, steps: int) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, TypeError, SafetensorError) as error:
            earlier = max((n for n in self.steps() if n < steps), default=None)
            then = "start again from step 0" if earlier is None else f"use the checkpoint at step {earlier:,}"
            fix = f"restore this folder from a copy, or remove it to {then}"
            raise InputError(f"the checkpoint is damaged: {error}", fix, Place(str(self.path(steps)))) from None
