"""Distributions of returns: atoms, each with a mass. Scaling and shifting move the atoms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.ports import Choice, Features, Real, Whole
from composer.components.reductions import FORBIDDEN, allowed_in, one_hot
from composer.components.values import map_leaves
from composer.errors import InputError
from composer.graph.nodes import Node
from composer.graph.problem import Problem
from composer.graph.signature import Port
from composer.graph.types import Axis, Type


@dataclass(frozen=True)
class Returns:
    port: ClassVar[Port] = Port("returns")
    atoms: Tensor
    log_masses: Tensor

    def moved(self, atoms: Tensor) -> "Returns":
        return Returns(*torch.broadcast_tensors(atoms, self.log_masses))

    def picked(self, choice: Tensor) -> "Returns":
        chosen = one_hot(choice, self.atoms.shape[-2])[..., None]
        return map_leaves(lambda x: torch.where(chosen, x, 0).sum(-2), self)


ReturnsAlong = Annotated[Returns, Port("returns", core="over")]
ReturnsPerAction = Annotated[Returns, Port("returns", core="action")]
PerAtom = Annotated[Tensor, Port("real", core="atom")]
OwnAtoms = Annotated[Tensor, Port("real", core="atoms")]  # along the atoms of the first distribution given


def _atoms_of_x(derived: Type, args: Mapping[str, Node], _: Problem) -> Type:
    return replace(derived, atoms=args["x"].type.axis("atom"))


@component(retype=_atoms_of_x)
def quantiles(x: PerAtom) -> Returns:
    """Returns with equal masses on the atoms `x`."""
    return Returns(x, torch.zeros_like(x).log_softmax(-1))


@component(retype=_atoms_of_x)
def categorical(x: PerAtom, low: Real, high: Real) -> Returns:
    """Returns with masses `softmax(x)` on atoms spaced evenly from `low` to `high`."""
    shares = torch.arange(x.shape[-1], device=x.device) / max(x.shape[-1] - 1, 1)
    return Returns(x, x.log_softmax(-1)).moved(low[..., None] + (high - low)[..., None] * shares)


@component
def expected(z: Returns) -> Real:
    """The mean return."""
    return (z.atoms * z.log_masses.exp()).sum(-1)


@component(name="expected")
def expected_number(z: Real) -> Real:
    """A plain value is its own mean."""
    return z


@component
def atoms(z: Returns) -> OwnAtoms:
    """Where the atoms lie: along `atom` for a prediction, and along `target_atom` for `G`."""
    return z.atoms


@component
def masses(z: Returns) -> OwnAtoms:
    """The probability of each atom."""
    return z.log_masses.exp()


@component
def log_masses(z: Returns) -> OwnAtoms:
    """The log-probability of each atom."""
    return z.log_masses


@component(traits="no_gradient")
def levels(z: Returns) -> OwnAtoms:
    """The quantile level that each of n atoms stands for: 1/2n, 3/2n, and so on."""
    size = z.atoms.shape[-1]
    return ((torch.arange(size, device=z.atoms.device) + 0.5) / size).expand_as(z.atoms)


@component(traits="no_gradient")
def project(onto: Returns, z: Returns) -> OwnAtoms:
    """The masses of `z` shared out between the nearest of the evenly spaced atoms of `onto` (Bellemare et al. 2017)."""
    grid = onto.atoms.detach()
    low, high, gap = grid[..., :1], grid[..., -1:], grid[..., 1:2] - grid[..., :1]
    distance = (z.atoms.detach().clamp(low, high)[..., None, :] - grid[..., None]).abs() / gap[..., None]
    return ((1 - distance).clamp(min=0) * z.log_masses.detach().exp()[..., None, :]).sum(-1)


@component(name="project", traits="no_gradient")
def project_number(onto: Returns, z: Real) -> OwnAtoms:
    """A sampled return is a single atom."""
    return project(onto, Returns(z[..., None], torch.zeros_like(z)[..., None]))


def _pooled(derived: Type, args: Mapping[str, Node], _: Problem) -> Type:
    copies = args["z"].type.axis("copy")
    assert copies is not None and derived.atoms is not None
    return replace(derived, atoms=Axis(derived.atoms.name, derived.atoms.size * copies.size))


@component(retype=_pooled)
def pool(z: Annotated[Returns, Port("returns", core="copy")]) -> Returns:
    """The even mixture of an ensemble's distributions."""
    return Returns(z.atoms.flatten(-2), z.log_masses.flatten(-2).log_softmax(-1))


def _shortened(derived: Type, args: Mapping[str, Node], _: Problem) -> Type:
    assert derived.atoms is not None
    if (left := derived.atoms.size - int(args["n"].value)) < 1:
        raise InputError(f"no atom is left of {derived.atoms.size}", "drop fewer", rule="axes")
    return replace(derived, atoms=Axis(derived.atoms.name, left))


@component(retype=_shortened)
def drop_top(z: Returns, n: Whole) -> Returns:
    """The distribution without its `n` highest atoms."""
    ordered, order = z.atoms.sort(-1)
    kept = z.atoms.shape[-1] - n
    return Returns(ordered[..., :kept], z.log_masses.gather(-1, order[..., :kept]).log_softmax(-1))


@component(name="index")
def index_returns(values: ReturnsPerAction, action: Choice) -> Returns:
    """The distribution of one action."""
    return values.picked(action)


@component(name="masked")
def masked_returns(values: ReturnsPerAction, observation: Features, problem: Problem) -> ReturnsPerAction:
    """Rules out the actions that the environment forbids."""
    return values.moved(torch.where(allowed_in(observation, problem)[..., None], values.atoms, 2 * FORBIDDEN))


@component(name="max", traits="chooses masks")
def best_returns(x: ReturnsAlong) -> Returns:
    """The distribution with the largest mean."""
    return x.picked(expected(x).argmax(-1))


@component(name="min")
def worst_returns(x: ReturnsAlong) -> Returns:
    """The distribution with the smallest mean."""
    return x.picked(expected(x).argmin(-1))


@component(name="add")
def shifted(x: Returns, y: Real) -> Returns:
    """Shifts the atoms."""
    return x.moved(x.atoms + y[..., None])


@component(name="add")
def shifted_from_the_left(x: Real, y: Returns) -> Returns:
    """Shifts the atoms."""
    return shifted(y, x)


@component(name="subtract")
def lowered(x: Returns, y: Real) -> Returns:
    """Shifts the atoms."""
    return shifted(x, -y)


@component(name="subtract")
def reflected(x: Real, y: Returns) -> Returns:
    """Reflects and shifts the atoms."""
    return shifted(negated(y), x)


@component(name="negate")
def negated(x: Returns) -> Returns:
    """Reflects the atoms."""
    return x.moved(-x.atoms)


@component(name="multiply")
def scaled(x: Returns, y: Real) -> Returns:
    """Scales the atoms."""
    return x.moved(x.atoms * y[..., None])


@component(name="multiply")
def scaled_from_the_left(x: Real, y: Returns) -> Returns:
    """Scales the atoms."""
    return scaled(y, x)


@component(name="divide")
def shrunk(x: Returns, y: Real) -> Returns:
    """Scales the atoms."""
    return x.moved(x.atoms / y[..., None])
