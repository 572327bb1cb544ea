"""Real environments, stepped on the host between compiled calls."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn, Self

import numpy as np

from composer.envs.batched import Batched
from composer.envs.environment import Environment
from composer.envs.serial import Arrays, Serial
from composer.envs.workers import Layout, Workers
from composer.errors import InputError, RunError


def environment_seed(seed: int, purpose: str, index: int, attempt: int = 0) -> int:
    """Gymnasium's own `seed + index` would give neighbouring seeds the same environments."""
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), index, attempt))
    return int(sequence.generate_state(1)[0])


def _layout(environment: Environment, rows: int) -> Layout:
    frame, actions = environment.codec.frame, environment.codec.actions
    layout: Layout = {
        "action": ((rows,), "int64") if actions.discrete else ((rows, actions.size), "float32"),
        "observation": ((rows, *frame.shape), frame.dtype),
        "final": ((rows, *frame.shape), frame.dtype),
        "reward": ((rows,), "float32"),
        "terminated": ((rows,), "bool"),
        "truncated": ((rows,), "bool"),
    }
    if actions.masked:
        layout["mask"] = layout["final_mask"] = ((rows, actions.size), "bool")
    return layout


class HostEnvs:
    """`envs` environments for each seed, behind arrays that never move and begin with the axes [seed, environment].

    Write `arrays["action"]` and call `step`. Then `final` is the observation that the step led to, and `observation`
    is the one to act on next: the same, unless the episode ended and a new one began. `final_mask` and `mask`
    go with them. `terminated` and `truncated` are never both set.

    A user's vector environment serves only the purpose "train"; any other gets single environments like its first.
    """

    def __init__(
        self, environment: Environment, seeds: Sequence[int], envs: int, *, purpose: str = "train", workers: int = 0
    ) -> None:
        if workers < 0:
            raise InputError(f"cannot start {workers} workers", "give 0 or more")
        self._name, self._frame, self._frames = environment.name, environment.codec.frame, environment.frames
        self._identities = [(int(seed), purpose, index) for seed in seeds for index in range(envs)]
        self._labels = [f"seed {seed}, environment {index}" for seed, _, index in self._identities]
        self._sizes = np.array(self._frame.sizes, np.uint64)
        self._steps = 0
        self._steppers: list[Serial | Workers | Batched] = []
        self._rows = self._start(environment, seeds, environment.vectorized and purpose == "train", workers)
        self._stacked = dict(self._rows)
        if self._frames > 1:
            shape = (len(self._labels), *environment.problem.observations.shape)
            self._stacked.update({name: np.zeros(shape, self._frame.dtype) for name in ("observation", "final")})
        self.arrays = {name: array.reshape(len(seeds), envs, *array.shape[1:]) for name, array in self._stacked.items()}
        self._results = [array for name, array in self.arrays.items() if name != "action"]
        self.tape: list[list[np.ndarray]] | None = None  # given a list, it takes a copy of each step's results
        self._replay: Iterator[list[np.ndarray]] | None = None

    def _start(self, environment: Environment, seeds: Sequence[int], batched: bool, workers: int) -> Arrays:
        layout = _layout(environment, len(self._labels))
        if workers and environment.vectorized:
            if batched:
                raise InputError("a vector environment cannot be split among workers", "use an AsyncVectorEnv instead")
        elif workers:
            pool = Workers(environment, layout, self._labels, workers)
            self._steppers.append(pool)
            return pool.arrays
        rows = {name: np.zeros(*entry) for name, entry in layout.items()}
        if not batched:
            self._steppers.append(Serial(environment, rows, self._labels))
            return rows
        if len(seeds) > 1 and not callable(environment.source):
            raise InputError(
                f"one vector environment cannot serve {len(seeds)} seeds",
                "pass a function that makes it, or use one seed",
            )
        envs = len(self._labels) // len(seeds)
        for position, seed in enumerate(seeds):
            share = {name: array[position * envs : (position + 1) * envs] for name, array in rows.items()}
            self._steppers.append(Batched(environment, share, f"seed {seed}"))
        return rows

    def reset(self, attempt: int = 0) -> None:
        """Begin every episode. A resumed run passes a new `attempt`, so as not to replay its first episodes."""
        seeds = [environment_seed(*identity, attempt) for identity in self._identities]
        share = len(seeds) // len(self._steppers)
        for position, stepper in enumerate(self._steppers):
            stepper.reset(seeds[position * share : (position + 1) * share])
        self._steps = 0
        for name in ("action", "reward", "terminated", "truncated"):
            self._rows[name].fill(0)
        if "mask" in self._rows:
            self._rows["final_mask"][...] = self._rows["mask"]
        self._rows["final"][...] = self._rows["observation"]
        self._check()
        if self._frames > 1:
            self._refill(np.ones(len(seeds), bool))
            self._stacked["final"][...] = self._stacked["observation"]

    def step(self) -> None:
        if self._replay is not None:
            self._show(next(self._replay))
            return
        for stepper in self._steppers:
            stepper.step()
        self._steps += 1
        self._check()
        if self._frames > 1:
            observation, final, width = self._stacked["observation"], self._stacked["final"], self._frame.shape[0]
            final[:, :-width], final[:, -width:] = observation[:, width:], self._rows["final"]
            observation[...] = final
            self._refill(self._rows["terminated"] | self._rows["truncated"])
        if self.tape is not None:
            self.tape.append([array.copy() for array in self._results])

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Inside, `step` repeats the tape from its start and leaves the environments alone."""
        present, self._replay = [array.copy() for array in self._results], iter(self.tape or ())
        try:
            yield
        finally:
            self._replay = None
            self._show(present)

    def _show(self, results: list[np.ndarray]) -> None:
        for array, values in zip(self._results, results, strict=True):
            array[...] = values

    def close(self) -> None:
        for stepper in self._steppers:
            stepper.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _refill(self, begun: np.ndarray) -> None:
        if begun.any():
            self._stacked["observation"][begun] = np.concatenate([self._rows["observation"][begun]] * self._frames, 1)

    def _check(self) -> None:
        # count_nonzero costs a fraction of `all` on arrays this small.
        rows, count = self._rows, np.count_nonzero
        for name in ("reward", "final", "observation") if self._frame.kind == "vector" else ("reward",):
            finite = np.isfinite(rows[name])
            if count(finite) != finite.size:
                self._report(name, ~finite, "make the environment return finite numbers")
        if self._frame.kind == "finite":
            for name in ("final", "observation"):
                outside = rows[name].view(np.uint64) >= self._sizes  # negative numbers wrap round to huge ones
                if count(outside):
                    self._report(name, outside, f"counted from 0, its entries must be below {list(self._frame.sizes)}")
        if "mask" in rows:
            # Allowing everything after an episode's end keeps a maximum over the next actions finite.
            rows["final_mask"][~rows["final_mask"].any(1)] = True
            stuck = np.flatnonzero(~rows["mask"].any(1))
            if stuck.size:
                self._fail("allows no action", stuck[0], "allow at least one action until the episode ends")

    def _report(self, name: str, wrong: np.ndarray, fix: str) -> None:
        for row, *entry in np.argwhere(wrong):
            if np.isfinite(self._rows["action"][row]).all():  # otherwise the seed diverged, which is reported elsewhere
                what = "the reward" if name == "reward" else f"entry {entry[0]} of the observation"
                self._fail(f"gave {self._rows[name][(row, *entry)]} as {what}", row, fix)

    def _fail(self, problem: str, row: int, fix: str) -> NoReturn:
        when = f"at step {self._steps}" if self._steps else "on reset"
        raise RunError(f"the environment `{self._name}` {problem} {when} ({self._labels[row]})", fix)
