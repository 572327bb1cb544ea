"""The layers of the built-in networks.

They work on (features, rows): with rows innermost, elementwise work vectorises however narrow a layer is. Each takes
the noise stream, whether or not it draws from it.
"""

import math

import torch
from torch import Tensor, nn

from composer.components.noise import Noise


class Dense(nn.Linear):
    def forward(self, x: Tensor, noise: Noise) -> Tensor:  # type: ignore[override]
        return self.weight @ x + self.bias[:, None]


class NoisyDense(Dense):
    """Factorised Gaussian weight noise (Fortunato et al. 2018), one draw for all rows."""

    def __init__(self, inputs: int, outputs: int, sigma: float) -> None:
        super().__init__(inputs, outputs)
        self.weight_sigma = nn.Parameter(torch.full_like(self.weight, sigma / math.sqrt(inputs)))
        self.bias_sigma = nn.Parameter(torch.full_like(self.bias, sigma / math.sqrt(inputs)))

    def forward(self, x: Tensor, noise: Noise) -> Tensor:  # type: ignore[override]
        draws = noise.normal((self.in_features + self.out_features,))
        inward, outward = (draws.sign() * draws.abs().sqrt()).split([self.in_features, self.out_features])
        weight = self.weight + self.weight_sigma * outward[:, None] * inward
        return weight @ x + (self.bias + self.bias_sigma * outward)[:, None]


class Dropout(nn.Module):
    """On in every pass, those for targets included, and off only when acting without exploration."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor, noise: Noise) -> Tensor:
        return x if noise.quiet else torch.where(noise.uniform(x.shape) < self.rate, 0, x * (1 / (1 - self.rate)))


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor, noise: Noise) -> Tensor:  # type: ignore[override]
        centred = x - x.mean(0)
        return centred * ((centred * centred).mean(0) + self.eps).rsqrt() * self.weight[:, None] + self.bias[:, None]


class BatchRenorm(nn.Module):
    """Batch renormalisation (Ioffe 2017), which is plain batch normalisation until its averages have settled."""

    MOMENTUM, EPSILON, SETTLED_AFTER, MAX_SCALE, MAX_SHIFT = 0.01, 1e-3, 100_000, 3.0, 5.0
    mean: Tensor
    variance: Tensor
    passes: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))
        self.register_buffer("passes", torch.zeros(()))  # stops at SETTLED_AFTER, so float32 counts it exactly

    def forward(self, x: Tensor, noise: Noise) -> Tensor:
        running_std = (self.variance + self.EPSILON).sqrt()
        if not self.training:
            return (x - self.mean[:, None]) * (self.weight / running_std)[:, None] + self.bias[:, None]
        mean = x.mean(1)
        centred = x - mean[:, None]
        variance = (centred * centred).mean(1)
        std = (variance + self.EPSILON).sqrt()
        settled = self.passes >= self.SETTLED_AFTER
        scale = torch.where(settled, (std / running_std).clamp(1 / self.MAX_SCALE, self.MAX_SCALE), 1).detach()
        shift = torch.where(settled, ((mean - self.mean) / running_std).clamp(-self.MAX_SHIFT, self.MAX_SHIFT), 0)
        self.mean = self.mean + self.MOMENTUM * (mean.detach() - self.mean)
        self.variance = self.variance + self.MOMENTUM * (variance.detach() - self.variance)
        self.passes = (self.passes + 1).clamp(max=self.SETTLED_AFTER)
        return centred * (scale / std * self.weight)[:, None] + (shift.detach() * self.weight + self.bias)[:, None]
