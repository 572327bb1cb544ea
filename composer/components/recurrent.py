"""Networks with memory. Their state is carried while acting, stored with each step, and reset between episodes."""

from typing import Annotated

import torch
from torch import Tensor, nn

from composer.components.declaring import network
from composer.components.layers import Dense
from composer.components.networks import Init, Perceptron, Scale
from composer.components.noise import Noise
from composer.components.ports import Activation
from composer.graph.problem import Problem
from composer.graph.signature import Port

Size = Annotated[int, Port("int", "static", low=1, high=4_096)]
Span = Annotated[int, Port("int", "static", low=1, high=128)]


class Recurrent(nn.Module):
    """One dense layer, a cell of `size` units, and then dense layers of the widths `hidden`."""

    GATES: int

    def __init__(
        self,
        inputs: int,
        outputs: int,
        problem: Problem,
        size: Size,
        hidden: list[int],
        activation: Activation = torch.relu,
        init: Init = "default",
        gain: Scale = 1.0,
        span: Span = 8,
    ) -> None:
        super().__init__()
        self.size, self.activation = size, activation
        self.encoder = Perceptron(inputs, size, problem, [], activation, init)
        self.from_input, self.from_state = Dense(size, self.GATES * size), Dense(size, self.GATES * size)
        self.head = Perceptron(size, outputs, problem.seen_as(size), hidden, activation, init, gain)

    def cell(self, drive: Tensor, feedback: Tensor, state: Tensor) -> Tensor:
        """The next state, laid out (units, rows). Its first `size` units are the cell's output."""
        raise NotImplementedError

    def _drive(self, x: Tensor, noise: Noise) -> Tensor:
        return self.from_input(self.activation(self.encoder(x, noise)).T, noise)  # type: ignore[no-any-return]

    def _step(self, drive: Tensor, state: Tensor, noise: Noise) -> Tensor:
        return self.cell(drive, self.from_state(state[: self.size], noise), state)

    def forward(
        self, x: Tensor, noise: Noise, state: Tensor, last: Tensor, after: Tensor | None, burn_in: int
    ) -> tuple[Tensor, Tensor]:
        """The outputs and states after each row of `x`, or after one more step on `after`.

        `last` is (time, sequence), rows are in that order, and `state` is each sequence's first.
        """
        states, state = [], state.T
        for time, drive in enumerate(self._drive(x, noise).split(last.shape[1], 1)):
            state = torch.where(last[time - 1], 0, state) if time else state
            state = self._step(drive, state.detach() if time == burn_in else state, noise)
            states.append(state)
        state = torch.cat(states, 1)
        if after is not None:
            state = self._step(self._drive(after, noise), state, noise)
        return self.head(state[: self.size].T, noise), state.T


@network("gru", traits="recurrent")
class GatedRecurrent(Recurrent):
    """A gated recurrent unit (Cho et al. 2014) of `size` units, followed by dense layers of the widths `hidden`.

    On fresh data, gradients flow back through at most `span` steps. On replay they flow through the whole sequence.
    """

    GATES = 3

    def cell(self, drive: Tensor, feedback: Tensor, state: Tensor) -> Tensor:
        (reset, keep, new), (reset_back, keep_back, new_back) = drive.chunk(3), feedback.chunk(3)
        candidate = (new + (reset + reset_back).sigmoid() * new_back).tanh()
        return candidate + (keep + keep_back).sigmoid() * (state - candidate)


@network("lstm", traits="recurrent two_states")
class LongShortTerm(Recurrent):
    """A long short-term memory (Hochreiter and Schmidhuber 1997), with the same arguments as `gru`."""

    GATES = 4

    def cell(self, drive: Tensor, feedback: Tensor, state: Tensor) -> Tensor:
        admit, keep, new, show = (drive + feedback).chunk(4)
        content = keep.sigmoid() * state[self.size :] + admit.sigmoid() * new.tanh()
        return torch.cat([show.sigmoid() * content.tanh(), content])
