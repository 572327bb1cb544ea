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
Span = tuple[Tensor, ...]  # a summary of the steps from each time on; the first entry says that they met an end


def _ahead(x: Tensor, steps: int) -> Tensor:
    # What wraps round is never selected, since the final time is always `last`.
    return x.roll(-steps, 0)


def _over_window(single: Span, n: int, join: Callable[[Span, Span], Span]) -> Span:
    """Joins n steps by doubling, so the traced graph grows with log n."""

    def joined(near: Span, length: int, far: Span) -> Span:
        far = tuple(_ahead(x, length) for x in far)
        ended = near[0]
        kept = (torch.where(spread(ended, new), old, new) for old, new in zip(near[1:], join(near, far), strict=True))
        return (ended | far[0], *kept)

    span, length = single, 1
    for bit in f"{min(n, 1 << (len(single[0]) - 1).bit_length()):b}"[1:]:
        span, length = joined(span, length, span), 2 * length
        if bit == "1":
            span, length = joined(span, length, single), length + 1
    return span


@component(traits="window")
def window(x: Real, c: Real, n: Count, last: Last) -> Real:
    """`x[t] + c[t] * x[t+1] + c[t] * c[t+1] * x[t+2] + ...`, over `n` steps or up to the end."""
    return _over_window((last, x, c), n, lambda near, far: (near[1] + near[2] * far[1], near[2] * far[2]))[1]


@component(traits="window")
def window_product(c: Real, n: Count, last: Last) -> Real:
    """The product of `c` over the same steps as `window`."""
    return _over_window((last, c), n, lambda near, far: (near[1] * far[1],))[1]


@component(traits="window")
def window_end(x: Anything, n: Count, last: Last) -> Anything:
    """`x` at the final step of the window."""
    return map_leaves(lambda leaf: _over_window((last, leaf), n, lambda _, far: (far[1],))[1], x)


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
