"""What the plain-PyTorch versions share. Nothing here imports composer."""

import torch
from torch import nn
from torch.nn import functional

WIDTH = 8


class NoisyLinear(nn.Linear):
    """Fortunato et al. 2018, with factorised noise. `noise` holds the inputs' draws and then the outputs'."""

    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)
        self.sigma_w, self.sigma_b = nn.Parameter(torch.zeros(outputs, inputs)), nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        f = torch.copysign(self.noise.abs() ** 0.5, self.noise)
        f_in, f_out = f[: self.in_features], f[self.in_features :]
        w, b = self.weight + self.sigma_w * torch.outer(f_out, f_in), self.bias + self.sigma_b * f_out
        return functional.linear(x, w, b)


class Dropout(nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.rate = rate

    def forward(self, x):
        return x * (self.rate <= self.noise.T) / (1 - self.rate)


class BatchRenorm(nn.Module):
    """Ioffe 2017 during its warm-up, when r = 1 and d = 0."""

    def __init__(self, width):
        super().__init__()
        self.scale, self.shift = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        for name, value in (("mean", torch.zeros(width)), ("var", torch.ones(width)), ("count", torch.zeros(1))):
            self.register_buffer(name, value)

    def forward(self, x):
        if not self.training:
            return functional.batch_norm(x, self.mean, self.var, self.scale, self.shift, eps=1e-3)
        self.mean, self.var = self.mean.lerp(x.detach().mean(0), 0.01), self.var.lerp(x.detach().var(0, False), 0.01)
        self.count += 1
        return functional.batch_norm(x, None, None, self.scale, self.shift, training=True, eps=1e-3)


def mlp(inputs, outputs, activation=nn.ReLU, linear=nn.Linear, dropout=0, layer_norm=False, renorm=False):
    layers = []
    for depth, (left, right) in enumerate([(inputs, WIDTH), (WIDTH, WIDTH), (WIDTH, outputs)]):
        layers += [BatchRenorm(left)] * renorm + [linear(left, right)]
        if depth < 2:
            layers += [Dropout(dropout)] * bool(dropout) + [nn.LayerNorm(right)] * layer_norm + [activation()]
    return nn.Sequential(*layers)


def with_noise(network, draws):
    """Hands each random layer its draw for the next pass."""
    layers = [layer for layer in network if isinstance(layer, NoisyLinear | Dropout)]
    for layer, draw in zip(layers, draws, strict=True):
        layer.noise = draw
    return network


def descend(optimizer, loss, max_norm=None):
    optimizer.zero_grad()
    loss.backward()
    if max_norm:
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_norm)
    optimizer.step()
    return loss


@torch.no_grad()
def follow(target, online, tau=1.0):
    for lagging, leading in zip(target.parameters(), online.parameters(), strict=True):
        lagging.copy_(tau * leading + (1 - tau) * lagging)


def taken(values, actions):
    return values[torch.arange(len(actions)), actions]


def epsilon_greedy(values, epsilon):
    best = values == values.max(-1, keepdim=True).values
    return epsilon / values.shape[-1] + (1 - epsilon) * best / best.sum(-1, keepdim=True)


def n_step(windows, gamma):
    """For each list of steps: its discounted rewards, the weight of the bootstrap, and the state to bootstrap from."""
    rewards = [sum(gamma**k * step.r for k, step in enumerate(steps)) for steps in windows]
    weights = [0.0 if steps[-1].terminated else gamma ** len(steps) for steps in windows]
    return torch.tensor(rewards), torch.tensor(weights), torch.stack([steps[-1].s_next for steps in windows])


def quantile_huber(predicted, target):
    """Dabney et al. 2018, equation 10 with κ = 1: summed over predicted quantiles, averaged over the target's."""
    count, total = predicted.shape[1], 0
    for i in range(count):
        level, u = (2 * i + 1) / (2 * count), target - predicted[:, i, None]
        size = functional.huber_loss(u, torch.zeros_like(u), reduction="none")
        total = total + (torch.where(u < 0, 1 - level, level) * size).mean(1)
    return total


class Priorities:
    """Schaul et al. 2016, the proportional kind, with weights scaled by the largest of their batch."""

    def __init__(self, alpha=0.6, beta=0.5):
        self.alpha, self.beta, self.of, self.highest = alpha, beta, {}, 1.0

    def add(self, steps):
        self.of |= {step.r: self.highest for step in steps}

    def weights(self, steps):
        total = sum(p**self.alpha for p in self.of.values())
        w = torch.tensor([(len(self.of) * self.of[step.r] ** self.alpha / total) ** -self.beta for step in steps])
        self.latest = w / w.max()
        return self.latest

    @torch.no_grad()
    def update(self, steps, errors):
        self.of |= {step.r: error + 1e-6 for step, error in zip(steps, errors.tolist(), strict=True)}
        self.highest = max(self.highest, float(errors.max()) + 1e-6)
