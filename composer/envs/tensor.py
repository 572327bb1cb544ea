"""The protocol for environments that run inside the compiled loop."""

from typing import Protocol, runtime_checkable

from torch import Tensor

from composer.components.noise import Noise
from composer.graph.problem import Problem

State = dict[str, Tensor]


@runtime_checkable
class TensorEnv(Protocol):
    """A batch of environments as three pure functions.

    They are traced once, batched over seeds and replayed, so they must not:

    - read a tensor's value in Python (`.item()`, `if tensor`) or make a shape depend on one;
    - change an input in place, or keep anything on `self` between calls;
    - build a tensor from Python data. Take the device from an input or from a draw of `noise`;
    - draw random numbers from anywhere but `noise`.

    The runtime applies `problem.time_limit` and resets finished episodes.
    """

    problem: Problem

    def reset(self, n: int, noise: Noise) -> State:
        """The first state of `n` episodes. Every entry has leading dimension `n`."""

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        """The next state (same keys, shapes and types), float32 rewards [n] and bool terminations [n].

        `action` is int64 [n], or float32 [n, size] in the policy's scale, where it may lie outside [-1, 1].
        """

    def observe(self, state: State) -> Tensor:
        """Observations with leading dimension `n`, in the form that `problem.observations` describes."""
