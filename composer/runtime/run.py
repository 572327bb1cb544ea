"""A stored run: its results and its policies."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from composer.compiler.frame import TOTAL_TICKS
from composer.compiler.inference import LEARNED, Inference
from composer.components.plugins import load_entry_points
from composer.envs.environment import Environment
from composer.errors import InputError, Place
from composer.graph.checking import check_spec
from composer.graph.graph import Graph
from composer.runtime.checkpoints import Checkpoints
from composer.runtime.directory import EVALUATIONS, METRICS, SUMMARY
from composer.runtime.metrics import Row, read_table
from composer.runtime.policy import Policy
from composer.runtime.record import Record
from composer.runtime.restoring import array_key
from composer.spec.spec import Spec


class NoPolicy(InputError):
    """A seed has no checkpoint to take a policy from."""


class Run:
    def __init__(self, path: Path) -> None:
        self.path, self.record = path, Record.read(path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def seeds(self) -> list[int]:
        return list(self.record.options.seeds)

    @property
    def summary(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / SUMMARY).read_bytes()))
        except (OSError, ValueError, TypeError):
            fix = "wait for it to end, or finish it with `composer resume`"
            raise InputError("the run has no readable summary", fix, Place(str(self.path))) from None

    @property
    def is_finished(self) -> bool:
        try:
            return all(result["status"] in ("ok", "diverged") for result in self.summary["runs"])
        except (InputError, KeyError, TypeError):
            return False

    @property
    def metrics(self) -> list[Row]:
        return read_table(self.path / METRICS)

    @property
    def evaluations(self) -> list[Row]:
        return read_table(self.path / EVALUATIONS)

    @cached_property
    def spec(self) -> Spec:
        load_entry_points()
        return self.record.load_spec()

    @cached_property
    def graph(self) -> Graph:
        return check_spec(self.spec, self.record.problem).graph

    @cached_property
    def environment(self) -> Environment:
        return self.record.load_environment()

    def policy(self, seed: int | None = None) -> Policy:
        """From the seed's latest checkpoint, or its last before diverging. By default, the first seed's."""
        seed = self.seeds[0] if seed is None else seed
        if seed not in self.seeds:
            raise InputError(f"the run has no seed {seed}", f"choose {_span(self.seeds)}", Place(str(self.path)))
        checkpoints = Checkpoints(self.path, self.record, [seed])
        steps = next((n for n in reversed(checkpoints.steps()) if seed not in checkpoints.state(n).failures), None)
        if steps is None:
            cause = f"seed {seed} has no good checkpoint: it diverged or stopped before the first"
            raise NoPolicy(cause, "see summary.json; `composer resume` finishes a stopped run", Place(str(self.path)))
        arrays = checkpoints.arrays(steps, tuple(array_key(seed, prefix) for prefix in LEARNED))
        buffers = {key.partition("/")[2]: torch.from_numpy(array)[None] for key, array in arrays}
        buffers[TOTAL_TICKS] = torch.tensor([-(-self.record.options.steps // self.graph.source.envs)])
        return Policy(Inference([self.graph], buffers), self.record.codec, seed, steps)


def _span(seeds: Sequence[int]) -> str:
    return f"one from {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"


def load_run(directory: str | Path) -> Run:
    """Opens a run directory, finished or not. It imports no code, and needs no environment."""
    return Run(Path(directory).expanduser())
