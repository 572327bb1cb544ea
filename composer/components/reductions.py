"""Functions along a named axis, and across the rows of a batch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.noise import Noise
from composer.components.ports import Along, Choice, Count, Features, PerAction, PerBatch, Real, Valid
from composer.components.values import spread
from composer.errors import InputError
from composer.graph.nodes import Node
from composer.graph.problem import Problem
from composer.graph.signature import Port
from composer.graph.types import Axis, Type

FORBIDDEN = -1e9  # the value of an action that the environment's mask rules out; finite, so that 0 times it is 0


def one_hot(choice: Tensor, size: int) -> Tensor:
    return choice[..., None] == torch.arange(size, device=choice.device)


def allowed_in(observation: Tensor, problem: Problem) -> Tensor:
    """An action mask travels as the last features of its observation."""
    return observation[..., -problem.actions.size :] > 0


@component
def masked(values: PerAction, observation: Features, problem: Problem) -> PerAction:
    """Rules out the actions that the environment forbids. It is put in wherever an action is chosen."""
    return torch.where(allowed_in(observation, problem), values, FORBIDDEN)


@component
def index(values: PerAction, action: Choice) -> Real:
    """`values[action]`"""
    return torch.where(one_hot(action, values.shape[-1]), values, 0).sum(-1)


@component(name="max", traits="chooses masks")
def largest(x: Along) -> Real:
    """The largest entry."""
    return x.amax(-1)


@component(name="min")
def smallest(x: Along) -> Real:
    """The smallest entry."""
    return x.amin(-1)


@component(traits="chooses masks")
def argmax(values: PerAction) -> Choice:
    """The action with the largest value."""
    return values.argmax(-1)


@component
def first(x: Along) -> Real:
    """The first entry."""
    return x[..., 0]


@component(name="sum")
def total(x: Along) -> Real:
    """The sum of the entries."""
    return x.sum(-1)


@component
def mean(x: Along) -> Real:
    """The mean of the entries."""
    return x.mean(-1)


@component
def std(x: Along) -> Real:
    """The standard deviation of the entries, dividing by their number."""
    return (x.var(-1, correction=0) + 1e-12).sqrt()


@component(traits="chooses masks")
def logsumexp(x: Along) -> Real:
    """`log(sum(exp(x)))`, without overflow."""
    return x.logsumexp(-1)


@component(traits="chooses masks")
def softmax(x: Along) -> Along:
    """`exp(x) / sum(exp(x))`"""
    return x.softmax(-1)


@component(traits="chooses masks")
def log_softmax(x: Along) -> Along:
    """`x - logsumexp(x)`"""
    return x.log_softmax(-1)


def _fewer_copies(derived: Type, args: Mapping[str, Node], _: Problem) -> Type:
    size, copies = int(args["size"].value), derived.axis("copy")
    assert copies is not None
    if size > copies.size:
        raise InputError(f"a subset of {size} cannot be drawn from {copies.size} copies", "draw fewer", rule="axes")
    return replace(derived, axes=tuple(Axis("copy", size) if axis is copies else axis for axis in derived.axes))


PerCopy = Annotated[Tensor, Port("real", core="copy")]


@component(retype=_fewer_copies)
def subset(x: PerCopy, size: Count, noise: Noise) -> PerCopy:
    """`size` of an ensemble's copies, drawn at random, the same ones for every row."""
    return x.index_select(-1, noise.permutation(x.shape[-1])[:size])


@component
def batch_mean(x: Real, valid: Valid) -> PerBatch:
    """The mean over the rows of the batch."""
    return torch.where(spread(valid, x), x, 0).sum(0, keepdim=True) / valid.sum().clamp(min=1)


@component(traits="no_gradient")
def batch_quantile(x: Real, level: Annotated[float, Port("float", "static", low=0, high=1)], valid: Valid) -> PerBatch:
    """The entry at the share `level` of the way up the batch's sorted rows: at 0.5 the median, or the lower of two."""
    ordered = torch.where(spread(valid, x), x.detach(), torch.inf).sort(0).values
    position = (level * (valid.sum() - 1).clamp(min=0) + 1e-3).long()
    return torch.where(valid.any(), ordered.index_select(0, position[None]), 0)


@component
def standardize(x: Real, valid: Valid) -> Real:
    """`x` less its mean over the rows of the batch, divided by its standard deviation there."""
    centred = x - batch_mean(x, valid)
    squares = torch.where(spread(valid, x), centred * centred, 0).sum(0, keepdim=True)
    # The tiny term keeps the gradient of the root finite when all rows agree.
    return centred / ((squares / (valid.sum() - 1).clamp(min=1) + 1e-30).sqrt() + 1e-8)
