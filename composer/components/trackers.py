"""Running statistics, which move only while data is collected."""

from typing import Annotated, Any

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.ports import Features, Probability, Real
from composer.components.state import PER_ENVIRONMENT, Memory
from composer.graph.signature import Port

Limit = Annotated[Tensor | float, Port("real", scalar=True, low=0)]

_PRIOR_COUNT = 1e-4  # of a standard normal, which stands in until data comes


def _within(x: Tensor, limit: Any) -> Tensor:
    return x.clamp(-limit, limit)


def _moments(x: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
    """The mean and standard deviation of all rows seen so far, in float64 so that late rows still count."""
    mean = memory.get("mean", x.shape[1:], torch.float64)
    variance = memory.get("variance", x.shape[1:], torch.float64, fill=1)
    if memory.moving:
        seen = memory.count("count") + len(x)
        share = len(x) / (seen.double() + _PRIOR_COUNT)
        centre = x.double().mean(0)
        shift, spread = centre - mean, ((x.double() - centre) ** 2).mean(0)
        mean, variance = mean + share * shift, (1 - share) * (variance + share * shift * shift) + share * spread
        memory["mean"], memory["variance"], memory["count"] = mean, variance, seen
    return mean.float(), (variance.float() + 1e-8).sqrt()


@component
def normalize(x: Features, memory: Memory, limit: Limit = 10.0) -> Features:
    """Each feature less its running mean, over its running standard deviation, kept within `limit`."""
    mean, std = _moments(x, memory)
    return _within((x - mean) / std, limit)


@component
def scale_by_return(x: Real, gamma: Probability, memory: Memory, limit: Limit = 10.0) -> Real:
    """A reward over the running standard deviation of its discounted sum, kept within `limit`."""
    running = x
    if memory.ended is not None:
        running = gamma * memory.get(f"{PER_ENVIRONMENT}return", x.shape) + x
        memory[f"{PER_ENVIRONMENT}return"] = torch.where(memory.ended, 0, running)
    return _within(x / _moments(running, memory)[1], limit)
