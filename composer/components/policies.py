"""Making distributions over actions, and asking things of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.distributions import Categorical, Gaussian, Perturbed, Policy
from composer.components.noise import Noise
from composer.components.ports import Action, Count, Features, PerAction, PerDimension, Probability, Real
from composer.components.reductions import FORBIDDEN, allowed_in
from composer.components.values import map_leaves
from composer.errors import InputError
from composer.graph.nodes import Node
from composer.graph.problem import Problem
from composer.graph.signature import Port
from composer.graph.types import Axis, Type, joined

Discrete = Annotated[Categorical, Policy.port]
Sample = Annotated[Any, Port("action", keeps_draw=True)]


@component(traits="masks")
def epsilon_greedy(values: PerAction, epsilon: Probability) -> Policy:
    """The best action, or with probability `epsilon` any action. Tied actions share their probability."""
    best, allowed = values == values.amax(-1, keepdim=True), values > FORBIDDEN
    epsilon = epsilon[..., None]
    probs = (1 - epsilon) * best / best.sum(-1, keepdim=True) + epsilon * allowed / allowed.sum(-1, keepdim=True)
    return Perturbed(probs.log().clamp(min=FORBIDDEN), (values.shape[-1],), values)


@component(traits="masks")
def boltzmann(logits: PerAction) -> Policy:
    """Each action with probability `softmax(logits)`."""
    return Categorical(logits, (logits.shape[-1],))


@component
def gaussian(mean: PerDimension, std: Annotated[Tensor, Port("real", core="action_dim", core_optional=True)]) -> Policy:
    """Independent normal actions."""
    return Gaussian(*torch.broadcast_tensors(mean, std.log()))


@component
def restricted(policy: Discrete, observation: Features, problem: Problem) -> Policy:
    """Rules out the actions that the environment forbids. It is put round every learned policy."""
    logits = policy.log_probs() if len(policy.factors) > 1 else policy.logits
    return Categorical(torch.where(allowed_in(observation, problem), logits, FORBIDDEN), (problem.actions.size,))


@component(traits="draw")
def sample(policy: Policy, noise: Noise) -> Sample:
    """An action drawn from the policy. A continuous one carries the policy's gradient."""
    return policy.mode() if noise.quiet else policy.sample(noise)


def _with_draws(derived: Type, args: Mapping[str, Node], _: Problem) -> Type:
    if derived.axis("draw"):
        raise InputError("the policy already has a `draw` axis", "reduce it first", rule="axes")
    return replace(derived, axes=joined([*derived.axes, Axis("draw", int(args["k"].value))]))


@component(name="sample", traits="draw", retype=_with_draws)
def samples(policy: Policy, k: Count, noise: Noise) -> Sample:
    """`k` actions drawn from the policy, along the `draw` axis."""
    return sample(map_leaves(lambda x: x[:, None].expand(-1, k, *x.shape[1:]), policy), noise)


@component(traits="chooses")
def mode(policy: Policy) -> Action:
    """The action that the policy takes without exploration."""
    return policy.mode()


@component(traits="action_dim")
def deviation(policy: Annotated[Gaussian, Policy.port]) -> PerDimension:
    """The standard deviation of a continuous policy in each dimension, before any squashing."""
    return policy.log_std.exp()


@component
def log_prob(policy: Policy, action: Sample) -> Real:
    """The log-probability or log-density of an action, in the policy's own scale."""
    return policy.log_prob(action)


@component
def entropy(policy: Policy) -> Real:
    """The entropy, in nats."""
    return policy.entropy()


@component
def kl(p: Policy, q: Policy) -> Real:
    """The Kullback-Leibler divergence of `q` from `p`: the expectation under `p` of `log p - log q`."""
    return p.kl(q)


@component(traits="action")
def probabilities(policy: Discrete) -> PerAction:
    """The probability of each discrete action."""
    return policy.log_probs().exp()


@component(traits="action")
def log_probabilities(policy: Discrete) -> PerAction:
    """The log-probability of each discrete action."""
    return policy.log_probs()


@component
def expectation(values: PerAction, policy: Discrete) -> Real:
    """The exact mean of a value for each action, under the policy."""
    return (probabilities(policy) * values).sum(-1)
