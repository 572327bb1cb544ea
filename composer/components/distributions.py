"""Distributions over actions. Their tensors end in one axis of their own, after the named ones."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import softplus

from composer.components.noise import Noise
from composer.components.reductions import index
from composer.components.values import Drawn
from composer.graph.signature import Port

_HALF_LOG_TAU = 0.5 * math.log(math.tau)


class Policy(ABC):
    port: ClassVar[Port] = Port("policy")

    @abstractmethod
    def sample(self, noise: Noise) -> Tensor | Drawn: ...

    @abstractmethod
    def mode(self) -> Tensor: ...

    @abstractmethod
    def log_prob(self, action: Any) -> Tensor: ...

    @abstractmethod
    def entropy(self) -> Tensor: ...

    @abstractmethod
    def kl(self, other: Any) -> Tensor: ...


@dataclass(frozen=True)
class Categorical(Policy):
    """With several `factors`, the logits of independent choices lie end to end, and an action is their combination."""

    logits: Tensor
    factors: tuple[int, ...]

    def _parts(self) -> list[Tensor]:
        return [part.log_softmax(-1) for part in self._split(self.logits)]

    def _split(self, x: Tensor) -> list[Tensor]:
        return list(x.split(list(self.factors), -1)) if len(self.factors) > 1 else [x]

    def _best(self, scores: Tensor) -> Tensor:
        action, *others = (part.argmax(-1) for part in self._split(scores))
        for size, choice in zip(self.factors[1:], others, strict=True):
            action = action * size + choice
        return action

    def log_probs(self) -> Tensor:
        """One for each combined action."""
        joint, *others = self._parts()
        for part in others:
            joint = (joint[..., :, None] + part[..., None, :]).flatten(-2)
        return joint

    def sample(self, noise: Noise) -> Tensor:
        return self._best(self.logits + noise.gumbel(self.logits.shape))

    def mode(self) -> Tensor:
        return self._best(self.logits)

    def log_prob(self, action: Tensor) -> Tensor:
        first, *others = self._parts()
        terms = []
        for part in reversed(others):
            terms.append(index(part, action % part.shape[-1]))
            action = action // part.shape[-1]
        return sum(terms, index(first, action))

    def entropy(self) -> Tensor:
        first, *others = (-(part.exp() * part).sum(-1) for part in self._parts())
        return sum(others, first)

    def kl(self, other: "Categorical") -> Tensor:
        pairs = zip(self._parts(), other._parts(), strict=True)
        first, *others = ((mine.exp() * (mine - theirs)).sum(-1) for mine, theirs in pairs)
        return sum(others, first)


@dataclass(frozen=True)
class Perturbed(Categorical):
    """A choice by value with exploration mixed in. Its mode stays the best action, however much is mixed in."""

    values: Tensor

    def mode(self) -> Tensor:
        return self.values.argmax(-1)


@dataclass(frozen=True)
class Gaussian(Policy):
    mean: Tensor
    log_std: Tensor

    def sample(self, noise: Noise) -> Tensor | Drawn:
        return self.mean + self.log_std.exp() * noise.normal(self.mean.shape)

    def mode(self) -> Tensor:
        return self.mean

    def log_prob(self, action: Tensor | Drawn) -> Tensor:
        z = ((action.value if isinstance(action, Drawn) else action) - self.mean) * (-self.log_std).exp()
        return (-0.5 * z * z - self.log_std - _HALF_LOG_TAU).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + (0.5 + _HALF_LOG_TAU)).sum(-1)

    def kl(self, other: "Gaussian") -> Tensor:
        log_ratio = self.log_std - other.log_std
        shift = (self.mean - other.mean) * (-other.log_std).exp()
        return (0.5 * ((2 * log_ratio).exp() + shift * shift - 1) - log_ratio).sum(-1)


def _log_tanh_slope(x: Tensor) -> Tensor:
    return 2 * (math.log(2) - x - softplus(-2 * x))


@dataclass(frozen=True)
class Squashed(Gaussian):
    """tanh of a Gaussian. The KL between two of them is that of their Gaussians."""

    def sample(self, noise: Noise) -> Drawn:
        unsquashed = self.mean + self.log_std.exp() * noise.normal(self.mean.shape)
        return Drawn(unsquashed.tanh(), unsquashed)

    def mode(self) -> Tensor:
        return self.mean.tanh()

    def log_prob(self, action: Tensor | Drawn) -> Tensor:
        unsquashed = action.unsquashed if isinstance(action, Drawn) else action.clamp(-1 + 1e-6, 1 - 1e-6).atanh()
        return super().log_prob(unsquashed) - _log_tanh_slope(unsquashed).sum(-1)

    def entropy(self) -> Tensor:
        # No closed form: the expected log-slope is integrated on a grid of standard normal values.
        z = torch.linspace(-6, 6, 49, device=self.mean.device)
        slopes = _log_tanh_slope(self.mean[..., None] + self.log_std.exp()[..., None] * z)
        return super().entropy() + (slopes * (-0.5 * z * z).softmax(0)).sum((-1, -2))
