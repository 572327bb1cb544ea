"""Networks with memory, against torch's own cells stepped one transition at a time."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import composer
from tests.helpers import small, trainer_for, wander


def recurrent(base, overlay, **changes):
    return small(composer.parse_spec(f"extends: [{base}, {overlay}]"), **{"memory_size": 5, **changes})


def plain(trainer, name, cell_type):
    """`step(s, state) -> (outputs, state)` with the model's weights."""
    module = trainer.program.models[trainer.graphs[0].names[name]].module
    torch.nn.utils.vector_to_parameters(trainer.machine.buffers[f"parameters/{name}"][0].clone(), module.parameters())
    cell = cell_type(5, 5)
    cell.weight_ih, cell.bias_ih = module.from_input.weight, module.from_input.bias
    cell.weight_hh, cell.bias_hh = module.from_state.weight, module.from_state.bias

    def step(s, state):
        state = cell(module.activation(module.encoder(s[None], None)), state)
        return module.head(state[0] if isinstance(state, tuple) else state, None)[0], state

    return step


@pytest.mark.parametrize(("kind", "cell"), [("gru", torch.nn.GRUCell), ("lstm", torch.nn.LSTMCell)])
def test_a_rollout_sees_what_stepping_through_it_does(kind, cell):
    value = f"state_value({kind}(memory_size, hidden, activation, span=3))"
    spec = recurrent("ppo", "recurrent_policy", V=value, lr=0, length=12).without("observation_normalization")
    with trainer_for(spec, wander(limit=5), 12) as trainer:
        data, names = trainer.run().machine.buffers, trainer.graphs[0].names
        frame, step = trainer.machine.inspect(0), plain(trainer, "V", cell)
        now, after = frame.value(names["error"].args["x"]).view(12, 2), frame.value(names["v_next"]).view(12, 2)
    assert data["data/ended"][0, :-1].any()
    for env in range(2):
        state = None
        for t in range(12):
            found, state = step(data["data/raw"][0, t, env], state)
            torch.testing.assert_close(now[t, env], found[0])
            torch.testing.assert_close(after[t, env], step(data["data/raw_next"][0, t, env], state)[0][0])
            state = None if data["data/ended"][0, t, env] else state


@pytest.mark.parametrize("minibatches", [2, 3])
def test_minibatches_keep_spans_whole(minibatches):
    """With no learning, the policy gives each shuffled row the probability that it acted with."""
    loss = "abs(log_prob(pi(s), a) - logp_act) + 0 * error"
    spec = recurrent("ppo", "recurrent_policy", lr=0, length=12, span=3, minibatches=minibatches, loss=loss)
    spec = spec.set({"pi": "policy(gru(memory_size, hidden, activation, orthogonal, gain=5, span=span))"})
    with trainer_for(spec, wander(limit=9, ending=0.05), 24) as trainer:
        assert trainer.run().read().losses["loss"][0] < 1e-6


@pytest.mark.parametrize("base", ["a2c", "trpo", "ppo_mc", "reinforce_baseline"])
@pytest.mark.parametrize("actions", ["discrete", "continuous"])
def test_any_fresh_learner_takes_memory(base, actions):
    with trainer_for(recurrent(base, "recurrent_policy", span=3), wander(actions), 12) as trainer:
        first = trainer.machine.buffers["parameters/pi"].clone()
        assert trainer.run().read().finite.all()
        assert not torch.equal(first, trainer.machine.buffers["parameters/pi"])


def test_burn_in_steps_warm_the_memory_and_have_no_loss_or_gradient():
    spec = recurrent("dqn", "recurrent_q", sequence=4, burn_in=2)
    with trainer_for(spec, wander(limit=50, ending=0), 12) as trainer:
        frame, names = trainer.run().machine.inspect(0), trainer.graphs[0].names
    assert frame.valid.view(4, -1).all(1).tolist() == [False, False, True, True]
    (seen,) = (node for node in trainer.graphs[0].nodes if node.op == "input" and node.value == "s")
    s = frame.value(seen).clone().requires_grad_()

    def loss_at(observations):
        trial = frame.trying({})
        trial.values[seen] = observations
        return trial.average(names["loss"])

    (gradient,) = torch.autograd.grad(loss_at(s), s)
    assert gradient.view(4, -1).any(1).tolist() == [False, False, True, True]
    assert loss_at(torch.cat([s[:8] + 1, s[8:]])) != loss_at(s)


def test_memory_needs_sequences():
    with pytest.raises(composer.InputError, match="ordered-data"):
        composer.check("dqn", set={"network": "gru(8, hidden)"})


class CueAndRecall(gymnasium.Env):
    """A cue, two blank steps, and then a reward for naming the cue."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return np.array([2 * self.cue - 1, 0], np.float32), {}

    def step(self, action):
        self.time += 1
        over = self.time == 4
        return np.array([0, self.time == 3], np.float32), over * (2.0 * (action == self.cue) - 1), over, False, {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "overlay", "steps"), [("ppo", "recurrent_policy", 15_000), ("dqn", "recurrent_q", 3_000)]
)
def test_only_memory_solves_cue_and_recall(base, overlay, steps):
    spec = composer.parse_spec(f"extends: [{base}, {overlay}]")
    scores = []
    for variant in (spec, spec.without("memory")):
        with composer.Trainer(variant, CueAndRecall, [0], steps, backend="eager") as trainer:
            scores.append(trainer.run().evaluate(200).means[0])
    assert scores[0] == 1 and abs(scores[1]) < 0.3


def positions_only():
    env = gymnasium.make("CartPole-v1")
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen[::2], spaces.Box(-5, 5, (2,)))


@pytest.mark.slow
def test_recurrent_ppo_balances_without_velocities():
    spec = composer.parse_spec("extends: [ppo, recurrent_policy]").set(["lr=linear(2e-4, 0)", "entropy_weight=0.05"])
    with composer.Trainer(spec, positions_only, range(3), 300_000) as trainer:
        assert np.median(trainer.run().evaluate().means) >= 400
