"""The built-in networks. A network maps (rows, inputs) to (rows, outputs)."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal

import torch
from torch import Tensor, nn

from composer.components.declaring import network
from composer.components.layers import BatchRenorm, Dense, Dropout, LayerNorm, NoisyDense
from composer.components.noise import Noise
from composer.components.ports import Activation
from composer.errors import InputError
from composer.graph.nodes import Node
from composer.graph.problem import Problem
from composer.graph.signature import Port
from composer.graph.types import Type

MAX_TABLE = 10_000_000

Scale = Annotated[float, Port("float", "static", low=0)]
Rate = Annotated[float, Port("float", "static", low=0, high=0.99)]
Init = Literal["default", "orthogonal"]


def _initialise(layer: nn.Linear | nn.Conv2d, init: Init, gain: float) -> None:
    if init == "orthogonal":
        assert layer.bias is not None
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)


def _usual_convolutions(side: int) -> list[tuple[int, int, int]]:
    """(channels, kernel, stride): Mnih et al. 2015 for large images, Young and Tian 2019 for small ones."""
    return [(32, 8, 4), (64, 4, 2), (64, 3, 1)] if side >= 36 else [(16, min(3, side), 1)]


@network("mlp")
class Perceptron(nn.Module):
    """Dense layers of the widths `hidden`. An image observation first passes through convolutions that suit its size.

    `init=orthogonal` uses gain √2, and `gain` for the output layer. `noise` above 0 makes the weights noisy. Each
    hidden layer is followed by `dropout`, a `layer` norm and the activation; a `batch_renorm` comes before each layer.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        problem: Problem,
        hidden: list[int],
        activation: Activation = torch.relu,
        init: Init = "default",
        gain: Scale = 1.0,
        norm: Literal["plain", "layer", "batch_renorm"] = "plain",
        dropout: Rate = 0.0,
        noise: Scale = 0.0,
        convolutions: Annotated[list[tuple[int, int, int]] | None, Port("never", "supplied")] = None,
    ) -> None:
        super().__init__()
        self.activation = activation
        seen = problem.observations
        self.image = seen.shape if seen.kind == "image" else None
        self.convolutions = nn.ModuleList()
        if self.image:
            channels, *sides = self.image
            for width, kernel, stride in _usual_convolutions(min(sides)) if convolutions is None else convolutions:
                self.convolutions.append(convolution := nn.Conv2d(channels, width, kernel, stride))
                _initialise(convolution, init, math.sqrt(2))
                channels, sides = width, [(side - kernel) // stride + 1 for side in sides]
            inputs += channels * math.prod(sides) - seen.features
        self.blocks = nn.ModuleList()
        for depth, width in enumerate([*hidden, outputs]):
            is_hidden = depth < len(hidden)
            dense = NoisyDense(inputs, width, noise) if noise else Dense(inputs, width)
            _initialise(dense, init, math.sqrt(2) if is_hidden else gain)
            block = nn.ModuleList([BatchRenorm(inputs), dense] if norm == "batch_renorm" else [dense])
            if is_hidden and dropout:
                block.append(Dropout(dropout))
            if is_hidden and norm == "layer":
                block.append(LayerNorm(width))
            self.blocks.append(block)
            inputs = width

    def forward(self, x: Tensor, noise: Noise) -> Tensor:
        if self.image:
            pixels = math.prod(self.image)
            image = x[:, :pixels].reshape(-1, *self.image)
            for convolution in self.convolutions:
                image = self.activation(convolution(image))
            x = torch.cat([image.flatten(1), x[:, pixels:]], 1) if x.shape[1] > pixels else image.flatten(1)
        x = x.T
        for depth, block in enumerate(self.blocks):
            x = self.activation(x) if depth else x
            for layer in block:  # type: ignore[attr-defined]
                x = layer(x, noise)
        return x.T


def _fits_image(derived: Type, args: Mapping[str, Node], problem: Problem) -> Type:
    channels, kernels, strides = (
        [n.value for n in args[key].args.values()] for key in ("channels", "kernels", "strides")
    )
    if not len(channels) == len(kernels) == len(strides):
        raise InputError("`channels`, `kernels` and `strides` differ in length", "give one of each for each layer")
    if problem.observations.kind == "image":
        side = min(problem.observations.shape[1:])
        for kernel, stride in zip(kernels, strides, strict=True):
            if kernel > side:
                raise InputError(f"a kernel of {kernel} does not fit {side} pixels", "use smaller kernels or strides")
            side = (side - kernel) // stride + 1
    return derived


@network("cnn", retype=_fits_image)
class Convolutional(Perceptron):
    """`mlp` with convolutions of your choice for an image observation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        problem: Problem,
        channels: list[int],
        kernels: list[int],
        strides: list[int],
        hidden: list[int],
        activation: Activation = torch.relu,
        init: Init = "default",
        gain: Scale = 1.0,
    ) -> None:
        layers = list(zip(channels, kernels, strides, strict=True))
        super().__init__(inputs, outputs, problem, hidden, activation, init, gain, convolutions=layers)


def _finite(derived: Type, _: Mapping[str, Node], problem: Problem) -> Type:
    seen = problem.observations
    if seen.kind != "finite" or math.prod(seen.sizes) > MAX_TABLE:
        cause = f"a table needs a finite set of at most {MAX_TABLE:,} observations, and this environment has more"
        fix = "use an environment such as FrozenLake-v1 or Taxi, or a network: `mlp(hidden, activation)`"
        raise InputError(cause, fix, rule="finite-observations")
    return derived


@network("table", traits="table", retype=_finite)
class Table(nn.Module):
    """One entry for each observation of a finite set, starting at `initial`. A step applies `lr` per visit."""

    def __init__(self, inputs: int, outputs: int, problem: Problem, initial: float = 0.0) -> None:
        super().__init__()
        self.sizes = problem.observations.sizes
        self.entries = nn.Parameter(torch.full((math.prod(self.sizes), outputs), float(initial)))

    def forward(self, x: Tensor) -> Tensor:
        row, *others = (part.argmax(-1) for part in x[:, : sum(self.sizes)].split(list(self.sizes), -1))
        for size, digit in zip(self.sizes[1:], others, strict=True):
            row = row * size + digit
        return self.entries[row]
