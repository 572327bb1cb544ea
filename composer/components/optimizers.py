"""Optimisers, as pure functions of a flat gradient and their own state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from composer.components.declaring import component
from composer.components.plan import Frame
from composer.components.ports import OptionalSetting, Setting, UnitSetting
from composer.graph.nodes import Node
from composer.graph.signature import Port


@dataclass(frozen=True)
class Optimizer:
    """A step moves the parameters by `-lr * direction(frame, state_key, gradient)`."""

    port: ClassVar[Port] = Port("optimizer", "static")
    lr: Node
    direction: Callable[[Frame, str, Tensor], Tensor]
    max_norm: Node | None = None  # of the gradient of all the step's models together
    weight_decay: Node | None = None  # apart from the gradient, as in AdamW


def _average(frame: Frame, key: str, x: Tensor, decay: Node | float) -> Tensor:
    average = frame.state.get(key, x.shape)
    frame.state[key] = average = average + frame.complement(decay) * (x - average)
    return average


@component
def sgd(lr: Setting, max_norm: OptionalSetting = None, weight_decay: OptionalSetting = None) -> Optimizer:
    """Plain gradient descent."""
    return Optimizer(lr, lambda _frame, _key, gradient: gradient, max_norm, weight_decay)


@component
def adam(
    lr: Setting,
    max_norm: OptionalSetting = None,
    beta1: UnitSetting = 0.9,
    beta2: UnitSetting = 0.999,
    eps: UnitSetting = 1e-8,
    weight_decay: OptionalSetting = None,
) -> Optimizer:
    """Adam (Kingma and Ba 2015)."""

    def direction(frame: Frame, key: str, gradient: Tensor) -> Tensor:
        mean = _average(frame, f"{key}/mean", gradient, beta1)
        square = _average(frame, f"{key}/square", gradient * gradient, beta2)
        # The same averages of a constant 1 are the bias corrections, `1 - beta ** steps`.
        one = gradient.new_ones(())
        mean_mass = _average(frame, f"{key}/mean_mass", one, beta1)
        square_mass = _average(frame, f"{key}/square_mass", one, beta2)
        return mean * (1 / mean_mass) / ((square * (1 / square_mass)).sqrt() + frame.scalar(eps))

    return Optimizer(lr, direction, max_norm, weight_decay)


@component
def rmsprop(
    lr: Setting,
    max_norm: OptionalSetting = None,
    decay: UnitSetting = 0.99,
    eps: UnitSetting = 1e-5,
    weight_decay: OptionalSetting = None,
) -> Optimizer:
    """RMSProp, with `eps` outside the root."""

    def direction(frame: Frame, key: str, gradient: Tensor) -> Tensor:
        return gradient / (_average(frame, f"{key}/square", gradient * gradient, decay).sqrt() + frame.scalar(eps))

    return Optimizer(lr, direction, max_norm, weight_decay)
