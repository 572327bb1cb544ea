"""Random draws. When a policy is evaluated or exported, each stands at its centre."""

import torch

from composer.components.declaring import component
from composer.components.noise import Noise
from composer.components.ports import Elapsed, NonNegative, PerDimension, Probability, Real
from composer.components.state import PER_ENVIRONMENT, Memory
from composer.graph.problem import Problem


@component(traits="draw")
def normal(mean: Real, std: NonNegative, noise: Noise) -> Real:
    """A normal draw for each entry."""
    return mean + std * noise.normal(torch.broadcast_shapes(mean.shape, std.shape))


@component(traits="draw")
def uniform(low: Real, high: Real, noise: Noise) -> Real:
    """A uniform draw for each entry."""
    return low + (high - low) * noise.uniform(torch.broadcast_shapes(low.shape, high.shape))


@component(traits="draw action_dim")
def gaussian_noise(std: NonNegative, noise: Noise, problem: Problem) -> PerDimension:
    """A normal draw around 0 for each dimension of the action."""
    return std[..., None] * noise.normal((*std.shape, problem.actions.size))


@component(traits="action_dim")
def ou_noise(theta: Probability, sigma: NonNegative, noise: Noise, memory: Memory, problem: Problem) -> PerDimension:
    """Ornstein-Uhlenbeck noise, `x <- (1 - theta) * x + sigma * normal`, which begins each episode at 0."""
    shape = (*theta.shape, problem.actions.size)
    if noise.quiet:
        return noise.normal(shape)
    x = memory.get(f"{PER_ENVIRONMENT}x", shape)
    if memory.ended is not None:
        x = torch.where(memory.ended[:, None], 0, (1 - theta[..., None]) * x) + sigma[..., None] * noise.normal(shape)
        memory[f"{PER_ENVIRONMENT}x"] = x
    return x


@component
def random_at_first(action: PerDimension, steps: NonNegative, noise: Noise, elapsed: Elapsed) -> PerDimension:
    """Uniform actions for the first `steps` environment steps, and `action` after them."""
    if noise.quiet:
        return action
    return torch.where((elapsed < steps)[..., None], 2 * noise.uniform(action.shape) - 1, action)
