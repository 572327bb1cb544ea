"""Models: a network in a role, or a single learned number."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

from torch import Tensor

from composer.components.declaring import Network, component
from composer.components.distributions import Categorical, Gaussian, Squashed
from composer.components.ports import Count, Whole
from composer.errors import InputError
from composer.graph.nodes import Node
from composer.graph.problem import Problem
from composer.graph.signature import Port
from composer.graph.types import Axis, Type, joined

MAX_ACTION_VALUES = 10_000
LOG_STD_RANGE = (-20.0, 2.0)

Copies = Annotated[int | None, Port("int", "static", low=1, high=1_000)]


@dataclass(frozen=True)
class Model:
    """`head` turns the network's outputs and the `free` parameters, which belong to no layer, into the value."""

    port: ClassVar[Port] = Port("model", "static")
    network: Network | None
    outputs: int
    head: Callable[[Tensor, Tensor], Any]
    copies: int | None = None
    free: tuple[float, ...] = ()


def _shaped(*sizes: int) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda outputs, _: outputs.reshape(*outputs.shape[:-1], *(size for size in sizes if size))


def _with_axes(derived: Type, args: Mapping[str, Node], _: Problem) -> Type:
    named = {"copies": "copy", "atoms": "atom", "size": "feature"}
    axes = [Axis(axis, int(args[key].value)) for key, axis in named.items() if key in args and args[key].value]
    return replace(derived, axes=joined([*derived.axes, *axes]))


def _per_action(derived: Type, args: Mapping[str, Node], problem: Problem) -> Type:
    if not problem.actions.discrete:
        if args["network"].has("table"):
            cause = "a table of action values needs discrete actions, and these are continuous"
            raise InputError(cause, "use an environment with discrete actions", rule="discrete-actions")
        return _with_axes(derived, args, problem)
    if problem.actions.size > MAX_ACTION_VALUES:
        cause = (
            f"{problem.actions.size:,} combined actions are more than the limit of {MAX_ACTION_VALUES:,} action values"
        )
        raise InputError(cause, "use a learner with a policy and a state value", rule="discrete-actions")
    return _with_axes(replace(derived, axes=(Axis("action", problem.actions.size),)), args, problem)


def _require_bounds(what: str, problem: Problem) -> None:
    if unbounded := problem.actions.unbounded:
        cause = f"{what} needs finite bounds, and dimension {unbounded[0]} of the action has none"
        raise InputError(cause, "bound the action space, or use `policy(...)` without `squash`", rule="bounded-actions")


@component(retype=_per_action)
def action_values(network: Network, problem: Problem, copies: Copies = None, atoms: Whole = 0) -> Model:
    """`Q(s)` has a value for each discrete action, and `Q(s, a)` is that of one action, discrete or continuous.

    `copies` makes an ensemble along the `copy` axis, and `atoms` gives several outputs along the `atom` axis.
    """
    actions = problem.actions.size if problem.actions.discrete else 0
    return Model(network, max(actions, 1) * max(atoms, 1), _shaped(actions, atoms), copies)


@component(retype=_with_axes)
def state_value(network: Network, copies: Copies = None, atoms: Whole = 0) -> Model:
    """`V(s)`, with `copies` and `atoms` as for `action_values`."""
    return Model(network, max(atoms, 1), _shaped(atoms), copies)


@component(retype=_with_axes)
def features(network: Network, size: Count, copies: Copies = None) -> Model:
    """A shared trunk: `size` outputs that other models take in place of an observation."""
    return Model(network, size, _shaped(size), copies)


def _policy_type(derived: Type, args: Mapping[str, Node], problem: Problem) -> Type:
    if "squash" in args and args["squash"].value:
        _require_bounds("a squashed policy", problem)
    return derived


@component(retype=_policy_type)
def policy(network: Network, problem: Problem, squash: bool = False, log_std: float = 0.0) -> Model:
    """`pi(s)` is a categorical distribution for discrete actions, and a Gaussian for continuous ones.

    The Gaussian's deviation is a learned constant that starts at `exp(log_std)`. With `squash` it depends on the state
    instead, and samples pass through tanh.
    """
    factors, size = problem.actions.factors, problem.actions.size
    if problem.actions.discrete:
        return Model(network, sum(factors), lambda logits, _: Categorical(logits, factors))
    if squash:
        return Model(
            network, 2 * size, lambda x, _: Squashed(x[..., :size], (x[..., size:] + log_std).clamp(*LOG_STD_RANGE))
        )
    return Model(network, size, lambda mean, free: Gaussian(mean, free.expand_as(mean)), free=(log_std,) * size)


def _actor_type(derived: Type, _: Mapping[str, Node], problem: Problem) -> Type:
    _require_bounds("a deterministic policy", problem)
    return replace(derived, axes=(Axis("action_dim", problem.actions.size),))


@component(traits="action_dim", retype=_actor_type)
def deterministic_policy(network: Network, problem: Problem) -> Model:
    """`mu(s)` is a continuous action, kept in range by tanh."""
    return Model(network, problem.actions.size, lambda outputs, _: outputs.tanh())


@component(traits="scalar_model")
def parameter(initial: float) -> Model:
    """One number that `minimize` can train."""
    return Model(None, 0, lambda _, free: free, free=(initial,))


@component(traits="scalar_model assigned")
def variable(initial: float) -> Model:
    """One number that `assign` sets."""
    return parameter(initial)
