"""The policy-gradient learners against plain PyTorch, for discrete and continuous actions."""

import pytest
import torch
from torch import nn
from torch.distributions import Categorical, Independent, Normal, kl_divergence
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from tests.algorithms.plain import descend, follow, mlp, taken
from tests.algorithms.recording import GAMMA, LAM, LR, MAX_NORM, PERIOD, Recording, pinned
from tests.helpers import CHOICES, DIMENSIONS, FEATURES, TIME_LIMIT, stacked

LENGTH, ENVS, TICKS = 6, 2, 18
ENTROPY, VALUE = 0.05, 0.4
WEIGHTS = {"entropy_weight": ENTROPY, "value_weight": VALUE}

pytestmark = pytest.mark.parametrize("actions", ["discrete", "continuous"])


class Policy(nn.Module):
    def __init__(self, discrete):
        super().__init__()
        self.body = mlp(FEATURES, CHOICES if discrete else DIMENSIONS, nn.Tanh)
        self.log_std = nn.ParameterList([] if discrete else [torch.zeros(DIMENSIONS)])

    def forward(self, s):
        if len(self.log_std):
            return Independent(Normal(self.body(s), self.log_std[0].exp()), 1)
        return Categorical(logits=self.body(s))


def moments(samples):
    """The mean and deviation of all samples so far, and of a standard normal that counts for 0.0001 of one."""
    x = torch.stack(samples).double() if samples else torch.zeros(0, FEATURES)
    mean = x.sum(0) / (len(x) + 1e-4)
    variance = ((x**2).sum(0) + 1e-4) / (len(x) + 1e-4) - mean**2
    return mean.float(), (variance + 1e-8).sqrt().float()


def batches(run, whole_episodes=False, normalized=True, scaled=True, length=LENGTH):
    """Each batch's steps. A step gains `x` and `x_next`, the states as the actor saw them, and its `reward`."""
    seen, returns, running = [], [], [0.0] * ENVS

    def view(s):
        mean, std = moments(seen)
        return ((s - mean) / std).clamp(-10, 10) if normalized else s

    for row in run.ticks():
        for step in row:
            step.x = view(step.s)
        seen += [step.s_then for step in row]
        for step in row:
            step.x_next = view(step.s_next)
            returns.append(torch.tensor(total := GAMMA * running[step.env] + step.r))
            running[step.env] = 0.0 if step.ended else total
        if run.now % length == 0:
            steps = [step for row in run.log[run.now - length : run.now] for step in row]
            steps = run.of_episodes_ended_since(run.now - length) if whole_episodes else steps
            for step in steps:
                step.reward = min(max(step.r / float(moments(returns)[1]), -10), 10) if scaled else step.r
            yield steps


def future(run, step, most=TIME_LIMIT):
    return run.following(step, min(most, run.now - step.tick))


def sampled_returns(run, steps):
    return torch.tensor([sum(GAMMA**k * later.reward for k, later in enumerate(future(run, step))) for step in steps])


@torch.no_grad()
def td_error(v, step):
    return step.reward + GAMMA * (not step.terminated) * v(step.x_next)[0] - v(step.x)[0]


def generalised_advantages(run, steps, v, lam=LAM, most=TIME_LIMIT):
    """Schulman et al. 2016, equation 16. With λ = 1 the sum telescopes into the n-step advantage."""
    terms = [[(GAMMA * lam) ** k * td_error(v, at) for k, at in enumerate(future(run, step, most))] for step in steps]
    return torch.stack([sum(each) for each in terms])


def standardized(x):
    return (x - x.mean()) / (x.std() + 1e-8) if len(x) > 1 else 0 * x


def minibatches(run, steps, pattern, whole_episodes):
    """Positions in `steps`. A batch of whole episodes is shuffled together with the empty rows that pad it."""
    first = run.now - LENGTH - (TIME_LIMIT - 1) * whole_episodes
    position = {(step.tick - first) * ENVS + step.env: i for i, step in enumerate(steps)}
    return [[position[row] for row in rows if row in position] for rows in run.draw(pattern).view(4, -1).tolist()]


def networks(run):
    return run.model("pi", Policy(run.discrete)), run.model("V", mlp(FEATURES, 1, nn.Tanh))


@pytest.mark.parametrize("variant", ["policy_gradient", "reinforce", "discounted"])
def test_reinforce(actions, variant):
    """Williams 1992. `discounted` has the γ^t of Sutton and Barto 2018, section 13.3."""
    spec = pinned("reinforce", step_weight="gamma ** t") if variant == "discounted" else pinned(variant)
    run = Recording(spec, actions, TICKS)
    pi = run.model("pi", Policy(run.discrete))
    optimizer = torch.optim.Adam(pi.parameters(), LR)
    for steps in batches(run, whole_episodes=True, normalized=False, scaled=False):
        s, a, t = stacked(steps, "s", "a", "t")
        credited = [run.log[step.tick - step.t][step.env] for step in steps] if variant == "policy_gradient" else steps
        weights = standardized(sampled_returns(run, credited)) * (GAMMA**t if variant == "discounted" else 1)
        run.compare([descend(optimizer, -(weights * pi(s).log_prob(a)).mean(), MAX_NORM)], [optimizer])


@pytest.mark.parametrize("name", ["reinforce_baseline", "actor_critic", "a2c", "a3c"])
def test_advantage_actor_critics(actions, name):
    """Mnih et al. 2016, algorithm S3, for one worker. One step and the whole episode are its two extremes."""
    sampled, n = name == "reinforce_baseline", 1 if name == "actor_critic" else 3
    settings = {"length": 1} if n == 1 else {} if sampled else {"n": n}
    run = Recording(pinned(name, **WEIGHTS, **settings), actions, 6 if n == 1 else TICKS)
    pi, v = networks(run)
    parameters = [*pi.parameters(), *v.parameters()]
    optimizer = torch.optim.RMSprop(parameters, LR, eps=1e-5) if name == "a3c" else torch.optim.Adam(parameters, LR)
    for steps in batches(run, sampled, normalized=not sampled, length=1 if n == 1 else LENGTH):
        x, a = stacked(steps, "x", "a")
        values = v(x)[:, 0]
        if sampled:
            advantages = sampled_returns(run, steps) - values.detach()
        else:
            advantages = generalised_advantages(run, steps, v, lam=1, most=n)
        value_loss = nn.functional.mse_loss(values, values.detach() + advantages)
        loss = VALUE * value_loss - (advantages * pi(x).log_prob(a) + ENTROPY * pi(x).entropy()).mean()
        run.compare([descend(optimizer, loss, MAX_NORM)], [optimizer])


def test_actor_critic_with_action_values(actions):
    """A Sarsa critic. The baseline is its mean over four fresh draws from the policy."""
    run = Recording(pinned("q_actor_critic", length=1, **WEIGHTS), actions, 6)
    pi = run.model("pi", Policy(run.discrete))
    critic = run.model("Q", mlp(FEATURES, CHOICES, nn.Tanh) if run.discrete else mlp(FEATURES + DIMENSIONS, 1, nn.Tanh))
    optimizer = torch.optim.Adam([*pi.parameters(), *critic.parameters()], LR)

    def q(x, a):
        return taken(critic(x), a) if run.discrete else critic(torch.cat([x, a], 1))[:, 0]

    for steps in batches(run, length=1):
        x, a, r, terminated, x_next, a_next = stacked(steps, "x", "a", "reward", "terminated", "x_next", "a_next")
        with torch.no_grad():
            goal = r + GAMMA * ~terminated * q(x_next, a_next)
            noises = run.draw("^batch/.*sample").unbind(1)
            others = [(pi(x).logits + z).argmax(1) if run.discrete else pi(x).mean + pi(x).stddev * z for z in noises]
            advantages = q(x, a) - sum(q(x, other) for other in others) / 4
        loss = VALUE * (q(x, a) - goal) ** 2 - advantages * pi(x).log_prob(a) - ENTROPY * pi(x).entropy()
        run.compare([descend(optimizer, loss.mean(), MAX_NORM)], [optimizer])


def test_vtrace(actions):
    """Espeholt et al. 2018, equation 1 and the policy gradient of section 4.2."""
    rho_bar, c_bar = 1.2, 0.9
    run = Recording(pinned("vtrace", rho_max=rho_bar, c_max=c_bar, **WEIGHTS), actions, 24)
    (pi, v), mu = networks(run), run.model("pi_actor", Policy(run.discrete))
    optimizer = torch.optim.Adam([*pi.parameters(), *v.parameters()], LR)

    def ratio(step):
        return float((pi(step.x).log_prob(step.a) - mu(step.x).log_prob(step.a)).exp())

    def v_s(steps):
        total, trace = float(v(steps[0].x)), 1.0
        for step in steps:
            total += trace * min(rho_bar, ratio(step)) * float(td_error(v, step))
            trace *= GAMMA * min(c_bar, ratio(step))
        return total

    def advantage(step, *later):
        ahead = 0 if step.terminated else v_s(later) if later else float(v(step.x_next))
        return min(rho_bar, ratio(step)) * (step.reward + GAMMA * ahead - float(v(step.x)))

    for steps in batches(run):
        x, a = stacked(steps, "x", "a")
        with torch.no_grad():
            goals = torch.tensor([v_s(future(run, step)) for step in steps])
            advantages = torch.tensor([advantage(*future(run, step)) for step in steps])
        loss = VALUE * (v(x)[:, 0] - goals) ** 2 - advantages * pi(x).log_prob(a) - ENTROPY * pi(x).entropy()
        loss = descend(optimizer, loss.mean(), MAX_NORM)
        if (run.compared + 1) % PERIOD == 0:
            follow(mu, pi)
        run.compare([loss], [optimizer])


@torch.no_grad()
def estimates(run, steps, v, sampled):
    """Advantages, and the goals of the value."""
    values = v(stacked(steps, "x")[0])[:, 0]
    advantages = sampled_returns(run, steps) - values if sampled else generalised_advantages(run, steps, v)
    return advantages, values + advantages


@pytest.mark.parametrize("name", ["ppo", "ppo_penalty", "ppo_mc"])
def test_ppo(actions, name):
    """Schulman et al. 2017, equations 7, 8 and 9."""
    sampled, penalty, kl_goal = name == "ppo_mc", name == "ppo_penalty", 0.02
    run = Recording(pinned(name, **WEIGHTS, **{"kl_goal": kl_goal} if penalty else {"clip_range": 0.1}), actions, 24)
    pi, v = networks(run)
    beta = run.model("beta", nn.ParameterList([torch.zeros(1)]).requires_grad_(False))[0] if penalty else None
    groups = [pi.parameters(), v.parameters()] if sampled else [[*pi.parameters(), *v.parameters()]]
    optimizers = [torch.optim.Adam(group, LR, eps=1e-5) for group in groups]
    before = Policy(run.discrete).requires_grad_(False)

    def policy_loss(x, a, advantages):
        ratio, advantages = (pi(x).log_prob(a) - before(x).log_prob(a)).exp(), standardized(advantages)
        if penalty:
            gain = ratio * advantages - beta * kl_divergence(before(x), pi(x))
        else:
            gain = torch.where(advantages > 0, ratio.clamp(max=1.1), ratio.clamp(min=0.9)) * advantages
        return -(gain + ENTROPY * pi(x).entropy()).mean()

    def value_loss(x, goals):
        return VALUE * nn.functional.mse_loss(v(x)[:, 0], goals)

    for steps in batches(run, sampled):
        (x, a), (advantages, goals) = stacked(steps, "x", "a"), estimates(run, steps, v, sampled)
        follow(before, pi)
        for rows in minibatches(run, steps, "^minibatch#", sampled):
            loss = policy_loss(x[rows], a[rows], advantages[rows])
            losses = [descend(optimizers[0], loss if sampled else loss + value_loss(x[rows], goals[rows]), MAX_NORM)]
        for rows in minibatches(run, steps, "^minibatch~2", sampled) if sampled else []:
            losses[1:] = [descend(optimizers[1], value_loss(x[rows], goals[rows]), MAX_NORM)]
        if penalty:
            d = kl_divergence(before(x), pi(x)).mean()
            beta *= 0.5 if d < kl_goal / 1.5 else 2 if d > kl_goal * 1.5 else 1
        run.compare(losses, optimizers)


def conjugate_gradient(matrix, b, iterations):
    x, residual, direction = torch.zeros_like(b), b, b
    for _ in range(iterations):
        size = residual @ residual / (direction @ matrix @ direction)
        x, remaining = x + size * direction, residual - size * matrix @ direction
        residual, direction = remaining, remaining + (remaining @ remaining) / (residual @ residual) * direction
    return x


@pytest.mark.parametrize(("name", "delta"), [("trpo", 0.01), ("trpo_mc", 0.01), ("trpo", 0.5)])
def test_trpo(actions, name, delta):
    """Schulman et al. 2015, appendix C, with the Fisher matrix written out. A wide region makes the search back off."""
    sampled = name == "trpo_mc"
    run = Recording(pinned(name, kl_limit=delta, damping=0.1, cg_iterations=3), actions, 12)
    pi, v = networks(run)
    optimizer, before = torch.optim.Adam(v.parameters(), LR), Policy(run.discrete).requires_grad_(False)

    def gradient(y, **options):
        return torch.cat([g.flatten(-p.dim()) for g, p in zip(grads(y, options), pi.parameters(), strict=True)], -1)

    def grads(y, options):
        return torch.autograd.grad(y, list(pi.parameters()), **options)

    def measure(x, a, advantages):
        ratio = (pi(x).log_prob(a) - before(x).log_prob(a)).exp()
        return (ratio * standardized(advantages)).mean(), kl_divergence(before(x), pi(x)).mean()

    for steps in batches(run, sampled):
        (x, a), (advantages, goals) = stacked(steps, "x", "a"), estimates(run, steps, v, sampled)
        follow(before, pi)
        start = parameters_to_vector(before.parameters())
        gain, divergence = measure(x, a, advantages)
        identity = torch.eye(len(start))
        fisher = gradient(gradient(divergence, create_graph=True), grad_outputs=identity, is_grads_batched=True)
        fisher = fisher + 0.1 * identity
        direction = conjugate_gradient(fisher, gradient(gain), 3)
        full = (2 * delta / (direction @ fisher @ direction)).sqrt() * direction
        for share in [*(0.8**k for k in range(10)), 0]:
            vector_to_parameters(start + share * full, pi.parameters())
            new_gain, divergence = measure(x, a, advantages)
            if new_gain > gain and divergence <= delta:
                break
        assert share > 0
        for rows in minibatches(run, steps, "^minibatch", sampled):
            value_loss = descend(optimizer, nn.functional.mse_loss(v(x[rows])[:, 0], goals[rows]) / 2)
        run.compare([-gain, value_loss], [optimizer])
