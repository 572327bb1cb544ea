"""The learners that climb a Q critic against plain PyTorch: DPG, DDPG, TD3, SAC and SAC's descendants."""

import math

import pytest
import torch
from torch import nn
from torch.distributions import Normal, TanhTransform
from torch.testing import assert_close

import composer
from tests.algorithms import plain
from tests.algorithms.plain import descend, follow, mlp, taken
from tests.algorithms.recording import GAMMA, LR, TAU, Recording, pinned
from tests.helpers import CHOICES, DIMENSIONS, FEATURES, load, stacked, where_read

QUANTILES, SIGMA = 5, 0.4
OVERLAYS = {"priorities": {"prioritised": True}, "multi_step": {"n": 3}, "quantile_critic": {"atoms": QUANTILES}}


class Critics(nn.ModuleList):
    """Gives (critic, row, atom)."""

    def __init__(self, count, atoms=1, **options):
        super().__init__(mlp(FEATURES + DIMENSIONS, atoms, **options) for _ in range(count))

    def forward(self, s, a, draws=None):
        for i, critic in enumerate(self if draws else []):
            plain.with_noise(critic, [draw[i] for draw in draws])
        return torch.stack([critic(torch.cat([s, a], 1)) for critic in self])


def lowest(z):
    """For each row, the atoms of the critic whose mean is least."""
    return z[z.mean(2).argmin(0), torch.arange(z.shape[1])]


def critic_loss(z, goal, steps, priorities):
    """The sum of the critics' losses. A priority is their mean absolute error."""
    weights = priorities.weights(steps) if priorities else 1
    if priorities:
        priorities.update(steps, (z.mean(2) - goal.mean(1)).abs().mean(0))
    losses = [plain.quantile_huber(one, goal) if z.shape[2] > 1 else (one - goal)[:, 0] ** 2 / 2 for one in z]
    return (weights * sum(losses)).mean()


def ddpg(run, critics=1, delay=1, smoothing=False, correlated=False, prioritised=False, n=1, atoms=1):
    """Lillicrap et al. 2016, algorithm 1, and with all three of its ideas Fujimoto et al. 2018, algorithm 1."""
    mu, mu_targ = (run.model(name, mlp(FEATURES, DIMENSIONS).append(nn.Tanh())) for name in ("mu", "mu_targ"))
    q, q_targ = (run.model(name, Critics(critics, atoms)) for name in ("Q", "Q_targ"))
    optimizers = [torch.optim.Adam(model.parameters(), LR) for model in (q, mu)]
    priorities, actor_loss, drift = plain.Priorities() if prioritised else None, torch.zeros(()), 0
    for row in run.ticks():
        s, a, ended = stacked(row, "s", "a", "ended")
        noise = drift if correlated else SIGMA * run.draw("^act/.*gaussian_noise")
        if run.now > 2:  # after the random start
            assert_close(a, (mu(s) + noise).clamp(-1, 1), rtol=0, atol=1e-3)
        if correlated:
            drift = ~ended[:, None] * (drift - 0.15 * drift) + SIGMA * run.draw("^track/.*ou_noise")
        if priorities and run.now >= n:
            priorities.add(run.log[run.now - n])
        for steps in run.replayed():
            s, a = stacked(steps, "s", "a")
            r, discount, s_next = plain.n_step([run.following(step, n) for step in steps], GAMMA)
            with torch.no_grad():
                a_next = mu_targ(s_next)
                if smoothing:
                    a_next = (a_next + (0.2 * run.draw("^batch/.*gaussian_noise")).clamp(-0.5, 0.5)).clamp(-1, 1)
                goal = r[:, None] + discount[:, None] * lowest(q_targ(s_next, a_next))
            loss = descend(optimizers[0], critic_loss(q(s, a), goal, steps, priorities))
            if (run.compared + 1) % delay == 0:
                weights = priorities.latest if priorities else 1
                actor_loss = descend(optimizers[1], -(weights * q(s, mu(s))[0].mean(1)).mean())
                follow(q_targ, q, TAU)
                follow(mu_targ, mu, TAU)
            run.compare([loss, actor_loss], optimizers)


def squashed(pi, s, noise):
    """An action, and its log-density by the change of variables."""
    mean, log_std = pi(s).chunk(2, 1)
    gaussian = Normal(mean, log_std.clamp(-20, 2).exp())
    u = gaussian.loc + gaussian.scale * noise
    return u.tanh(), (gaussian.log_prob(u) - TanhTransform().log_abs_det_jacobian(u, u.tanh())).sum(1)


def sac(run, critics=2, subset=False, dropout=0, dropped=None, average=False, prioritised=False, n=1, atoms=1):
    """Haarnoja et al. 2018, algorithm 1 of the version that learns its temperature.

    REDQ (Chen et al. 2021) takes the minimum over a `subset`, and DroQ (Hiraoka et al. 2022) has `dropout`. TQC
    (Kuznetsov et al. 2020) pools the atoms and `dropped` the highest. The policies of all three climb the `average`.
    """
    pi, log_alpha = run.model("pi", mlp(FEATURES, 2 * DIMENSIONS)), run.model("log_alpha", nn.Embedding(1, 1))
    options = {"dropout": dropout, "layer_norm": bool(dropout)}
    q, q_targ = (run.model(name, Critics(critics, atoms, **options)) for name in ("Q", "Q_targ"))
    optimizers = [torch.optim.Adam(model.parameters(), LR) for model in (q, pi, log_alpha)]
    priorities = plain.Priorities() if prioritised else None

    def masks(pattern):
        return run.draws(pattern) if dropout else None

    for row in run.ticks():
        s, a = stacked(row, "s", "a")
        assert_close(a, squashed(pi, s, run.draw("^act/"))[0], rtol=0, atol=1e-3)
        if priorities and run.now >= n:
            priorities.add(run.log[run.now - n])
        alpha = log_alpha.weight.exp().item()
        for steps in run.replayed():
            s, a = stacked(steps, "s", "a")
            r, discount, s_next = plain.n_step([run.following(step, n) for step in steps], GAMMA)
            with torch.no_grad():
                a_next, log_pi = squashed(pi, s_next, run.draw("^batch/.*sample"))
                z = q_targ(s_next, a_next, masks("^batch/Q_targ"))
                z = z[run.draw("subset")[:2]] if subset else z
                z = lowest(z) if dropped is None else torch.cat(list(z), 1).sort(1).values[:, : -dropped * critics]
                goal = r[:, None] + discount[:, None] * (z - alpha * log_pi[:, None])
            loss = descend(optimizers[0], critic_loss(q(s, a, masks("^critic_step.*/Q")), goal, steps, priorities))
            follow(q_targ, q, TAU)
        if run.replayed():
            weights = priorities.latest if priorities else 1
            a_new, log_pi = squashed(pi, s, run.draw("a_new"))
            values = q(s, a_new, masks("^actor_step.*/Q")).mean(2)
            value = values.mean(0) if average else values.min(0).values
            actor_loss = descend(optimizers[1], (weights * (alpha * log_pi - value)).mean())
            alpha_loss = descend(optimizers[2], (weights * -log_alpha.weight * (log_pi.detach() - DIMENSIONS)).mean())
            run.compare([loss, actor_loss + alpha_loss], optimizers)


TD3 = {"critics": 2, "delay": 2, "smoothing": True}
VERSIONS = {
    "ddpg": (ddpg, {}),
    "ddpg_ou": (ddpg, {"correlated": True}),
    "td3": (ddpg, TD3),
    "sac": (sac, {}),
    "redq": (sac, {"critics": 10, "subset": True, "average": True}),
    "droq": (sac, {"dropout": 0.2, "average": True}),
    "tqc": (sac, {"atoms": QUANTILES, "dropped": 2, "average": True}),
}


def recorded(spec, actions="continuous"):
    numbers = {"tau": TAU, "sigma": SIGMA, "dropout": 0.2}
    return Recording(pinned(where_read(spec, numbers)), actions, ticks=11)


@pytest.mark.parametrize("name", VERSIONS)
def test_replayed_actor_critics(name):
    version, options = VERSIONS[name]
    version(recorded(load(name)), **options)


@pytest.mark.parametrize("overlays", [*([name] for name in OVERLAYS), list(OVERLAYS)], ids="+".join)
@pytest.mark.parametrize("name", ["td3", "sac"])
def test_overlays_go_onto_td3_and_sac(name, overlays):
    version, options = VERSIONS[name]
    added = {key: value for overlay in overlays for key, value in OVERLAYS[overlay].items()}
    version(recorded(composer.parse_spec(f"extends: [{name}, {', '.join(overlays)}]")), **options, **added)


def test_dpg():
    """Silver et al. 2014, equations 16 to 18, with Adam."""
    run = Recording(pinned("dpg", length=1), "continuous", ticks=6)
    mu, q = run.model("mu", mlp(FEATURES, DIMENSIONS).append(nn.Tanh())), run.model("Q", Critics(1))
    optimizers = [torch.optim.Adam(q.parameters(), LR), torch.optim.Adam(mu.parameters(), 0.3 * LR)]
    for steps in run.ticks():
        s, a, r, terminated, s_next = stacked(steps, "s", "a", "r", "terminated", "s_next")
        goal = r + GAMMA * ~terminated * q(s_next, mu(s_next)).detach().flatten()
        loss = descend(optimizers[0], nn.functional.mse_loss(q(s, a).flatten(), goal) / 2)
        run.compare([loss, descend(optimizers[1], -q(s, mu(s)).mean())], optimizers)


def test_crossq():
    """Bhatt et al. 2024, figure 2: one pass of the critics, over both halves, serves the prediction and its goal."""
    run = recorded(load("crossq"))
    pi, q = run.model("pi", mlp(FEATURES, 2 * DIMENSIONS, renorm=True)), run.model("Q", Critics(2, renorm=True))
    log_alpha = run.model("log_alpha", nn.Embedding(1, 1))
    optimizers = [torch.optim.Adam(model.parameters(), LR, (0.5, 0.999)) for model in (q, pi, log_alpha)]
    policy_loss = torch.zeros(())
    for _ in run.ticks():
        for steps in run.replayed():
            s, a, r, terminated, s_next = stacked(steps, "s", "a", "r", "terminated", "s_next")
            alpha = log_alpha.weight.exp().item()
            with torch.no_grad():
                a_next, log_pi = squashed(pi.eval(), s_next, run.draw("a_then"))
            now, then = q.train()(torch.cat([s, s_next]), torch.cat([a, a_next])).chunk(2, 1)
            goal = r + GAMMA * ~terminated * (lowest(then.detach())[:, 0] - alpha * log_pi)
            loss = descend(optimizers[0], critic_loss(now, goal[:, None], steps, None))
            if (run.compared + 1) % 3 == 0:
                a_new, log_pi = squashed(pi.train(), s, run.draw("a_new"))
                policy_loss = descend(optimizers[1], (alpha * log_pi - lowest(q.eval()(s, a_new))[:, 0]).mean())
                policy_loss += descend(optimizers[2], (-log_alpha.weight * (log_pi.detach() - DIMENSIONS)).mean())
            run.compare([loss, policy_loss], optimizers)


def test_discrete_sac():
    """Christodoulou 2019, equations 10 to 12."""
    run = recorded(load("discrete_sac"), "discrete")
    pi, log_alpha = run.model("pi", mlp(FEATURES, CHOICES)), run.model("log_alpha", nn.Embedding(1, 1))
    q, q_targ = (run.model(name, nn.ModuleList(mlp(FEATURES, CHOICES) for _ in range(2))) for name in ("Q", "Q_targ"))
    optimizers = [torch.optim.Adam(model.parameters(), LR) for model in (q, pi, log_alpha)]

    def soft_value(critics, s):
        log_pi, alpha = pi(s).log_softmax(1), log_alpha.weight.exp().item()
        return (log_pi.exp() * (torch.minimum(critics[0](s), critics[1](s)) - alpha * log_pi)).sum(1)

    for _ in run.ticks():
        for steps in run.replayed():
            s, a, r, terminated, s_next = stacked(steps, "s", "a", "r", "terminated", "s_next")
            goal = r + GAMMA * ~terminated * soft_value(q_targ, s_next).detach()
            loss = descend(optimizers[0], sum(nn.functional.mse_loss(taken(one(s), a), goal) / 2 for one in q))
            log_pi = pi(s).log_softmax(1).detach()
            actor_loss = descend(optimizers[1], -soft_value(q, s).mean())
            shortfall = (log_pi.exp() * (log_pi + 0.5 * math.log(CHOICES))).sum(1)
            alpha_loss = descend(optimizers[2], (-log_alpha.weight * shortfall).mean())
            follow(q_targ, q, TAU)
            run.compare([loss, actor_loss + alpha_loss], optimizers)
