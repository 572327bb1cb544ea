"""Operators, elementwise functions and schedules."""

import builtins
import math
import operator
from collections.abc import Callable
from typing import Annotated, Any

import torch
from torch import Tensor
from torch.nn import functional

from composer.components.declaring import component
from composer.components.ports import Choice, Flag, NonNegative, Number, Progress, Real
from composer.components.values import map_leaves
from composer.graph.signature import Port

Anything = Annotated[Any, Port("any")]


def _unary(name: str, doc: str, function: Callable[[Tensor], Tensor], fold: Callable[..., Any] | None = None) -> None:
    def call(x: Real) -> Real:
        return function(x)

    call.__doc__ = doc
    component(name=name, fold=fold)(call)


def _binary(name: str, doc: str, function: Callable[..., Any], fold: Callable[..., Any] | None = None) -> None:
    def call(x: Real, y: Real) -> Real:
        return function(x, y)

    call.__doc__ = doc
    component(name=name, fold=fold or function)(call)


def _comparison(name: str, symbol: str, function: Callable[..., Any]) -> None:
    def of_numbers(x: Real, y: Real) -> Flag:
        return function(x, y)

    def of_actions(x: Choice, y: Choice) -> Flag:
        return function(x, y)

    for call in (of_numbers, of_actions) if symbol in ("==", "!=") else (of_numbers,):
        call.__doc__ = f"`x {symbol} y`"
        component(name=name, fold=function)(call)


_binary("add", "`x + y`", operator.add)
_binary("subtract", "`x - y`", operator.sub)
_binary("multiply", "`x * y`", operator.mul)
_binary("divide", "`x / y`", operator.truediv)
_binary("minimum", "The smaller of two values.", torch.minimum, builtins.min)
_binary("maximum", "The larger of two values.", torch.maximum, builtins.max)
_unary("negate", "`-x`", torch.neg, operator.neg)
_unary("exp", "The exponential.", torch.exp, math.exp)
_unary("log", "The natural logarithm.", torch.log, math.log)
_unary("abs", "The absolute value.", torch.abs, builtins.abs)
_unary("sqrt", "The square root.", torch.sqrt, math.sqrt)
_unary("sign", "-1, 0 or 1.", torch.sign)
_unary("sin", "The sine.", torch.sin, math.sin)
_unary("cos", "The cosine.", torch.cos, math.cos)
_unary("tanh", "The hyperbolic tangent.", torch.tanh, math.tanh)
_unary("sigmoid", "`1 / (1 + exp(-x))`", torch.sigmoid)
_unary("relu", "`maximum(x, 0)`", torch.relu)
_unary("leaky_relu", "`maximum(x, 0.01 * x)`", functional.leaky_relu)
_unary("elu", "`x` above 0, and `exp(x) - 1` below.", functional.elu)
_unary("silu", "`x * sigmoid(x)`", lambda x: x * torch.sigmoid(x))
_unary("gelu", "`x` times the normal distribution function at `x`.", functional.gelu)
_unary("softplus", "`log(1 + exp(x))`", functional.softplus)
_comparison("less", "<", operator.lt)
_comparison("less_equal", "<=", operator.le)
_comparison("greater", ">", operator.gt)
_comparison("greater_equal", ">=", operator.ge)
_comparison("equal", "==", operator.eq)
_comparison("not_equal", "!=", operator.ne)


@component(name="power", fold=operator.pow)
def fixed_power(x: Real, y: float) -> Real:
    """`x ** y`"""
    return x**y


@component(name="power")
def varying_power(x: Real, y: Real) -> Real:
    """`x ** y`"""
    return x**y


@component(fold=operator.and_)
def both(x: Flag, y: Flag) -> Flag:
    """`x and y`"""
    return x & y


@component(fold=operator.or_)
def either(x: Flag, y: Flag) -> Flag:
    """`x or y`"""
    return x | y


@component(fold=operator.not_)
def invert(x: Flag) -> Flag:
    """`not x`"""
    return ~x


@component(fold=lambda condition, x, y: x if condition else y)
def where(condition: Flag, x: Real, y: Real) -> Real:
    """`x` where the condition holds, and `y` elsewhere. It selects, so a NaN on the other side does no harm."""
    return torch.where(condition, x, y)


@component(name="where")
def where_action(condition: Flag, x: Choice, y: Choice) -> Choice:
    """One of two discrete actions."""
    return torch.where(condition, x, y)


@component(fold=lambda x, low, high: min(max(x, low), high))
def clip(x: Real, low: Real, high: Real) -> Real:
    """`x` kept between `low` and `high`."""
    return torch.where(x < low, low, torch.where(x > high, high, x))


@component
def huber(x: Real, delta: Annotated[Tensor | float, Port("real", low=0)] = 1.0) -> Real:
    """`x ** 2 / 2` within `delta` of 0, and linear beyond."""
    size = x.abs()
    return torch.where(size <= delta, 0.5 * x * x, delta * (size - 0.5 * delta))


@component(traits="no_gradient")
def stop_grad(x: Anything) -> Anything:
    """The current value of `x`, with no gradient."""
    return map_leaves(torch.Tensor.detach, x)


def _share(progress: Tensor, until: Tensor | float) -> Tensor:
    return torch.where(progress >= until, 1.0, progress / until)


@component(traits="schedule")
def linear(start: Real, end: Real, progress: Progress, until: Number = 1.0) -> Real:
    """A straight line from `start` to `end`, which it reaches when the share `until` of the run is done."""
    return start + (end - start) * _share(progress, until)


@component(traits="schedule")
def geometric(start: NonNegative, end: NonNegative, progress: Progress, until: Number = 1.0) -> Real:
    """Like `linear`, but by equal factors."""
    share = _share(progress, until)
    return start ** (1 - share) * end**share
