"""Functions over time. Each stops at `last`, so nothing leaks from one episode or sequence into another."""

from collections.abc import Callable
from typing import Annotated, Any

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.ports import Count, Last, Real
from composer.components.values import map_leaves, spread
from composer.graph.signature import Port

Anything = Annotated[Any, Port("any")]
Span = tuple[Tensor, ...]  # a summary of the steps from each time on


def _ahead(x: Tensor, steps: int) -> Tensor:
    # What wraps round is never selected, since the final time is always `last`.
    return x.roll(-steps, 0)


def _doubled(single: Span, n: int, join: Callable[[Span, Span], Span]) -> Span:
    """Joins n steps by doubling, so the traced graph grows with log n."""

    def joined(near: Span, length: int, far: Span) -> Span:
        return join(near, tuple(_ahead(x, length) for x in far))

    span, length = single, 1
    for bit in f"{min(n, 1 << (len(single[0]) - 1).bit_length()):b}"[1:]:
        span, length = joined(span, length, span), 2 * length
        if bit == "1":
            span, length = joined(span, length, single), length + 1
    return span


def _over_window(x: Tensor, n: int, last: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    def join(near: Span, far: Span) -> Span:
        ended, value = near
        return ended | far[0], torch.where(spread(ended, value), value, combine(value, far[1]))

    return _doubled((last, x), n, join)[1]


def _discounted(near: Span, far: Span) -> Span:
    # Selected and not multiplied by 0, which would let in a NaN from beyond the end.
    factor, total = near
    return torch.where(factor == 0, 0, factor * far[0]), torch.where(factor == 0, total, total + factor * far[1])


@component(traits="window")
def window(x: Real, c: Real, n: Count, last: Last) -> Real:
    """`x[t] + c[t] * x[t+1] + c[t] * c[t+1] * x[t+2] + ...`, over `n` steps or up to the end."""
    single = (torch.where(spread(last, c), 0, c), x)
    return _doubled(single, n, _discounted)[1]


@component(traits="window")
def window_product(c: Real, n: Count, last: Last) -> Real:
    """The product of `c` over the same steps as `window`."""
    return _over_window(c, n, last, torch.mul)


@component(traits="window")
def window_end(x: Anything, n: Count, last: Last) -> Anything:
    """`x` at the final step of the window."""
    return map_leaves(lambda leaf: _over_window(leaf, n, last, lambda _, far: far), x)


@component(traits="to_the_end")
def scan_back(x: Real, c: Real, last: Last) -> Real:
    """`out[t] = x[t] + c[t] * out[t+1]`"""
    return window(x, c, 2 * len(last), last)


@component(traits="to_the_end")
def episode_sum(x: Real, last: Last) -> Real:
    """The sum of `x` over the whole episode, before this step and after it."""
    ones = torch.ones_like(x)
    first = last.roll(1, 0)
    return scan_back(x, ones, last) + scan_back(x.flip(0), ones, first.flip(0)).flip(0) - x


@component(name="next")
def following(x: Real, last: Last) -> Real:
    """`x` one step later, and 0 where `last` holds."""
    return torch.where(spread(last, x), 0, _ahead(x, 1))
