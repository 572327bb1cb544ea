"""The value learners against plain PyTorch: tables, DQN and its descendants, Retrace and PQN."""

import math

import pytest
import torch
from torch import nn

import composer
from tests.algorithms import plain
from tests.algorithms.plain import WIDTH, descend, epsilon_greedy, follow, mlp, taken
from tests.algorithms.recording import EPSILON, GAMMA, LAM, LR, MAX_NORM, PERIOD, Recording, pinned
from tests.helpers import CHOICES, FEATURES, STATES, TIME_LIMIT, load, stacked

SUPPORT = torch.linspace(-3, 3, 7)
QUANTILES = 5


class QNetwork:
    """Gives (row, action, atom)."""

    def __init__(self, run, name, dueling, noisy, atoms):
        self.run, self.name, self.dueling, self.noisy = run, name, dueling, noisy
        self.prefix = "" if name == "Q" else f"{name}."
        linear = plain.NoisyLinear if noisy else nn.Linear
        pieces = {name: mlp(FEATURES, CHOICES * atoms, linear=linear)}
        if dueling:
            pieces = {
                f"{self.prefix}trunk": nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.ReLU()),
                f"{self.prefix}V": mlp(WIDTH, atoms, linear=linear),
                f"{self.prefix}A": mlp(WIDTH, CHOICES * atoms, linear=linear),
            }
        self.pieces = nn.ModuleList(run.model(key, piece) for key, piece in pieces.items())

    def __call__(self, x, where):
        """`where` finds the pass's weight noise: the stage, and the name of the input."""

        def through(piece, name, x):
            if self.noisy:
                plain.with_noise(piece, self.run.draws(rf"^{where[0]}[^/]*/{name}\({where[1]}\)"))
            return piece(x)

        if not self.dueling:
            return through(self.pieces[0], self.name, x).view(len(x), CHOICES, -1)
        trunk, value, advantage = self.pieces
        a = through(advantage, f"{self.prefix}A", trunk(x)).view(len(x), CHOICES, -1)
        return through(value, f"{self.prefix}V", trunk(x))[:, None] + a - a.mean(1, keepdim=True)


def projected(atoms, masses):
    """Bellemare et al. 2017, algorithm 1, where an atom that lands on the grid keeps its whole mass."""
    m = torch.zeros(len(atoms), len(SUPPORT))
    for row in range(len(atoms)):
        for atom, mass in zip(atoms[row].tolist(), masses[row].tolist(), strict=True):
            b = min(max(atom, -3), 3) + 3
            low = math.floor(b)
            m[row, low] += mass * (low + 1 - b)
            m[row, math.ceil(b)] += mass * (b - low)
    return m


def dqn(run, double=False, dueling=False, noisy=False, prioritised=False, n=1, head="mean", munchausen=False):
    atoms = {"mean": 1, "categorical": len(SUPPORT), "quantile": QUANTILES}[head]
    online, target = (QNetwork(run, name, dueling, noisy, atoms) for name in ("Q", "Q_targ"))
    optimizer, priorities = torch.optim.Adam(online.pieces.parameters(), LR), plain.Priorities()

    def mean(z):
        return z.softmax(-1) @ SUPPORT if head == "categorical" else z.mean(-1)

    def errors(z, goal, masses):
        """What a priority reads, and the loss."""
        if head == "categorical":
            return [nn.functional.cross_entropy(z, projected(goal, masses), reduction="none")] * 2
        delta = goal.mean(1) - z.mean(1)
        return delta.abs(), plain.quantile_huber(z, goal) if head == "quantile" else delta**2 / 2

    for _ in run.ticks():
        priorities.add(run.log[run.now - n] if run.now >= n else [])
        for steps in run.replayed():
            s, a = stacked(steps, "s", "a")
            r, discount, s_next = plain.n_step([run.following(step, n) for step in steps], GAMMA)
            with torch.no_grad():
                z_next = target(s_next, ("batch", "s_next"))
                best = mean(online(s_next, ("batch", "s_next")) if double else z_next).argmax(1)
                then = taken(z_next, best)
                if munchausen:  # Vieillard et al. 2020, equation 2, with α = 0.9, τ = 0.03 and l0 = -1
                    log_pi, log_pi_next = ((mean(z) / 0.03).log_softmax(1) for z in (target(s, None), z_next))
                    r = r + 0.9 * (0.03 * taken(log_pi, a)).clamp(-1, 0)
                    then = (log_pi_next.exp() * (mean(z_next) - 0.03 * log_pi_next)).sum(1, keepdim=True)
                goal = r[:, None] + discount[:, None] * (SUPPORT if head == "categorical" else then)
                weights = priorities.weights(steps) if prioritised else 1
                if prioritised:
                    priorities.update(steps, errors(taken(online(s, ("batch", "s")), a), goal, then.softmax(1))[0])
            losses = errors(taken(online(s, ("update", "s")), a), goal, then.softmax(1))[1]
            loss = descend(optimizer, (weights * losses).mean(), MAX_NORM)
            if (run.compared + 1) % PERIOD == 0:
                follow(target.pieces, online.pieces)
            run.compare([loss], [optimizer])


RAINBOW = {"double": True, "dueling": True, "noisy": True, "prioritised": True, "n": 3, "head": "categorical"}
DQNS = {
    "dqn": {},
    "double_dqn": {"double": True},
    "dueling_dqn": {"dueling": True},
    "per_dqn": {"prioritised": True},
    "nstep_dqn": {"n": 3},
    "noisy_dqn": {"noisy": True},
    "c51": {"head": "categorical"},
    "qr_dqn": {"head": "quantile"},
    "munchausen_dqn": {"munchausen": True},
    "rainbow": RAINBOW,
}


def recorded(spec):
    return Recording(pinned(spec), "discrete", ticks=12)


@pytest.mark.parametrize("name", DQNS)
def test_dqn_and_its_descendants(name):
    dqn(recorded(load(name)), **DQNS[name])


def test_overlays_combine_on_dqn():
    spec = composer.parse_spec("extends: [double_dqn, priorities, multi_step, quantile_critic]")
    dqn(recorded(spec), double=True, prioritised=True, n=3, head="quantile")


@pytest.mark.parametrize("mistake", [{"double": True}, {"n": 2}, {"prioritised": True}, {"munchausen": True}], ids=str)
def test_the_comparison_tells_algorithms_apart(mistake):
    with pytest.raises(AssertionError, match="not close"):
        dqn(recorded(load("nstep_dqn" if "n" in mistake else "dqn")), **mistake)


def test_retrace():
    """Munos et al. 2016, equation 3 as a sum over the future, with c = λ min(1, π/μ)."""
    length = 3
    run = Recording(pinned("retrace", sequence=length), "discrete", ticks=14)
    online, target = (run.model(name, mlp(FEATURES, CHOICES)) for name in ("Q", "Q_targ"))
    optimizer = torch.optim.Adam(online.parameters(), LR)

    def pi(s):
        return epsilon_greedy(online(s), EPSILON)

    @torch.no_grad()
    def goal(steps):
        total, trace = target(steps[0].s)[steps[0].a], 1.0
        for k, step in enumerate(steps):
            trace *= GAMMA * LAM * min(1, pi(step.s)[step.a] / step.mu) if k else 1
            ahead = 0 if step.terminated else pi(step.s_next) @ target(step.s_next)
            total = total + trace * (step.r + GAMMA * ahead - target(step.s)[step.a])
        return total

    for row in run.ticks():
        for step in row:
            step.mu = pi(step.s)[step.a]
        for starts in run.replayed():
            rows = [(run.log[start.tick + k][start.env], length - k) for start in starts for k in range(length)]
            s, a = stacked([step for step, _ in rows], "s", "a")
            goals = torch.stack([goal(run.following(step, left)) for step, left in rows])
            loss = descend(optimizer, nn.functional.mse_loss(taken(online(s), a), goals) / 2, MAX_NORM)
            if (run.compared + 1) % PERIOD == 0:
                follow(target, online)
            run.compare([loss], [optimizer])


def test_pqn():
    """Gallici et al. 2025: Peng's Q(λ) from the one network, which has LayerNorm."""
    run = Recording(pinned("pqn"), "discrete", ticks=18)
    q = run.model("Q", mlp(FEATURES, CHOICES, layer_norm=True))
    optimizer = torch.optim.Adam(q.parameters(), LR)

    @torch.no_grad()
    def goal(step, *later):
        greedy = q(step.s_next).max()
        return step.r + GAMMA * (not step.terminated) * ((1 - LAM) * greedy + LAM * goal(*later) if later else greedy)

    for _ in run.ticks():
        if run.now % 6 == 0:
            steps = [step for row in run.log[run.now - 6 : run.now] for step in row]
            s, a = stacked(steps, "s", "a")
            goals = torch.stack([goal(*run.following(step, run.now - step.tick)) for step in steps])
            for rows in run.draw("^minibatch").view(4, -1):
                loss = descend(optimizer, nn.functional.mse_loss(taken(q(s), a)[rows], goals[rows]) / 2, MAX_NORM)
            run.compare([loss], [optimizer])


NEXT_VALUES = {
    "q_learning": lambda values, step: values.max(),
    "sarsa": lambda values, step: values[step.a_next],
    "expected_sarsa": lambda values, step: epsilon_greedy(values, EPSILON) @ values,
}


@pytest.mark.parametrize("name", NEXT_VALUES)
def test_tabular_temporal_difference(name):
    """Sutton and Barto 2018, sections 6.4 to 6.6."""
    run = Recording(pinned(name, envs=1, length=1, lr=0.3), "discrete", ticks=16)
    table = run.model("Q", nn.Embedding(STATES, CHOICES).requires_grad_(False))
    for (step,) in run.ticks():
        q = table.weight
        ahead = 0 if step.terminated else NEXT_VALUES[name](q[int(step.s_next)], step)
        delta = step.r + GAMMA * ahead - q[int(step.s), step.a]
        q[int(step.s), step.a] += 0.3 * delta
        run.compare([delta**2 / 2], [])


def test_monte_carlo_control():
    """Every visit counts. Visits within one batch have no order, so each of them moves toward their mean return."""
    run = Recording(pinned("mc_control", lr=0.3), "discrete", ticks=18)
    table = run.model("Q", nn.Embedding(STATES, CHOICES).requires_grad_(False))
    for _ in run.ticks():
        if run.now % 6 == 0:
            q, returns = table.weight, {}
            for step in run.of_episodes_ended_since(run.now - 6):
                gained = sum(GAMMA**k * later.r for k, later in enumerate(run.following(step, TIME_LIMIT)))
                returns.setdefault((int(step.s), int(step.a)), []).append(gained)
            loss = torch.stack([(g - q[entry]) ** 2 / 2 for entry, seen in returns.items() for g in seen]).mean()
            for entry, seen in returns.items():
                for _ in seen:
                    q[entry] += 0.3 * (sum(seen) / len(seen) - q[entry])
            run.compare([loss], [])
