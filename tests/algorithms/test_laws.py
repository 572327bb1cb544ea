"""What must hold for every composition."""

import itertools

import pytest
import torch
import yaml
from torch.testing import assert_close

import composer
from composer.components.noise import generate
from tests.helpers import (
    Logged,
    assert_takes_training_steps,
    load,
    same,
    small,
    state_of,
    trained,
    trainer_for,
    value_of,
    wander,
    where_read,
)


def noting(spec, **expressions):
    """The spec with a variable for each expression, set just before its update."""
    notes = [f"assign({name}, {expression})" for name, expression in expressions.items()]
    return spec.set({"update": [*notes, *spec.equations["update"].written]} | dict.fromkeys(expressions, "variable(9)"))


@pytest.mark.parametrize("actions", ["discrete", "continuous", "factored"])
def test_before_ppos_first_step_the_policy_is_the_one_that_acted(actions):
    """A deviation of e puts most continuous actions outside the bounds, and the normaliser moves at every step."""
    spec = noting(
        small("ppo", pi="policy(mlp(hidden, tanh), log_std=1)", lr=0.05),
        off_one="batch_mean(abs(ratio - 1))",
        diverged="batch_mean(kl(old(pi(s)), pi(s)))",
        off_actor="batch_mean(abs(log_prob(pi(s), a) - logp_act))",
    )
    with trainer_for(spec, wander(actions), 18) as trainer:
        for steps in (12, 24, 36):
            trainer.advance_to(steps)
            state = state_of(trainer)
            assert max(abs(state[f"parameters/{name}"]) for name in ("off_one", "diverged", "off_actor")) < 1e-5


STEPS = {
    "sac": {"critic_step": {"Q"}, "actor_step": {"pi", "log_alpha"}, "polyak(Q_targ, tau)": {"Q_targ"}},
    "td3": {"critic_step": {"Q"}, "actor_step": {"mu"}, "sync(Q_targ)": {"Q_targ"}, "sync(mu_targ)": {"mu_targ"}},
    "crossq": {"minimize(loss, Q, adam(lr))": {"Q"}, "actor_step": {"pi", "log_alpha"}},
}


@pytest.mark.parametrize(("name", "step"), [(name, step) for name in STEPS for step in STEPS[name]])
def test_a_step_changes_exactly_the_models_it_names(name, step):
    never = ", ".join(other for other in STEPS[name] if other != step)
    with trainer_for(small(name, update=[step, f"every(1000, {never})"]), wander("continuous"), 7) as trainer:
        for key, buffer in trainer.machine.buffers.items():
            if key.endswith("_targ"):
                buffer.mul_(0.5)
        before, after = (state_of(each(), "parameters/", "statistics/") for each in (lambda: trainer, trainer.run))
    changed = {key for key in before if not before[key].equal(after[key])}
    assert changed == {key for key in before if key.partition("/")[2] in STEPS[name][step]}


def test_a_later_step_sees_what_an_earlier_one_did_except_through_old():
    update = ["minimize((twice - 4) ** 2 + 0 * G, w, sgd(0.0625))"] * 2
    update += ["assign(live, twice)", "assign(fixed, old(twice))", "minimize(loss, Q, sgd(lr))"]
    variables = {"w": "parameter(0)", "twice": "2 * w", "live": "variable(0)", "fixed": "variable(9)"}
    state = trained(small("q_learning", update=update, **variables), wander(observations="finite"), ticks=6)
    assert [state[f"parameters/{name}"].item() for name in ("w", "live", "fixed")] == pytest.approx([1.5, 3, 0])


def test_two_draws_are_never_merged_and_a_named_draw_is_one():
    spec = small("reinforce", length=400, envs=4, z="normal(0 * r, 1)", advantage="G + z")
    spec = noting(
        spec, two="batch_mean((normal(0 * r, 1) - normal(0 * r, 1)) ** 2)", one="batch_mean((z - 0.5 * z - z / 2) ** 2)"
    )
    state = trained(spec, wander(), ticks=400)
    assert state["parameters/two"].item() == pytest.approx(2, abs=0.25)
    assert state["parameters/one"].item() == 0


@pytest.mark.parametrize("name", ["td3", "sac", "redq"])
def test_critics_start_different_and_their_lagged_copies_equal(name):
    with trainer_for(small(name), wander("continuous"), 1) as trainer:
        state = state_of(trainer)
    assert all((one != other).all() for one, other in itertools.combinations(state["parameters/Q"], 2))
    assert state["parameters/Q"].equal(state["parameters/Q_targ"])


@pytest.mark.parametrize("extreme", [{"lam": 0}, {"target": "n_step", "n": 1}], ids=str)
def test_the_shortest_multi_step_return_is_td(extreme):
    assert same(trained(small("ppo", **extreme), wander()), trained(small("ppo", target="td"), wander()), 1e-6)


@pytest.mark.parametrize("extreme", [{"target": "lambda_return", "lam": 1}, {"target": "n_step", "n": 40}], ids=str)
def test_the_longest_multi_step_return_is_monte_carlo_where_episodes_terminate(extreme):
    env, sampled = wander(ending=0.5, limit=40), trained(small("ppo_mc"), wander(ending=0.5, limit=40))
    assert same(trained(small("ppo_mc", **extreme), env), sampled, 1e-5)
    assert not same(trained(small("ppo_mc", **extreme), wander()), trained(small("ppo_mc"), wander()), 1e-5)


def test_priorities_with_exponent_zero_are_uniform():
    with trainer_for(small("per_dqn", priority_exponent=0, batch=4000), wander(), 8) as trainer:
        frame = trainer.run().machine.inspect(0)
        counts = value_of(trainer, "r")[0].unique(return_counts=True)[1]
    assert (frame.weight == 1).all()
    assert_close(counts / 4000, torch.full((16,), 1 / 16), rtol=0, atol=0.015)


def test_td3_without_its_three_ideas_is_ddpg():
    stripped, env = load("td3").without("twin_critics", "delay", "smoothing"), wander("continuous")
    assert same(trained(small(stripped), env), trained(small("ddpg"), env))


@pytest.mark.parametrize(("name", "actions"), [("ppo", "discrete"), ("rainbow", "discrete"), ("crossq", "continuous")])
def test_watching_and_reordering_leave_training_unchanged(name, actions):
    spec, env = small(name), wander(actions)
    alone = trained(spec, env)
    with trainer_for(spec, env, 12) as trainer:
        for steps in (10, 14, 24):
            trainer.advance_to(steps)
            trainer.read(), trainer.evaluate(episodes=2), value_of(trainer, "G")
        assert same(state_of(trainer), alone)
    written = yaml.load(spec.to_yaml(), yaml.BaseLoader)
    backwards = {key: dict(reversed(v.items())) if isinstance(v, dict) else v for key, v in reversed(written.items())}
    assert same(trained(composer.parse_spec(yaml.dump(backwards, sort_keys=False)), env), alone)


def test_neighbouring_seeds_share_no_stream():
    observations, weights, draws = [], [], []
    for seed in range(3):
        with trainer_for(small("ppo", envs=3, lr=0), wander(), 4, seed) as trainer:
            run = Logged(trainer)
            for _ in range(4):
                run.tick()
            observations += [float(step.s_next[0]) for row in run.log for step in row]
            weights += [weight for weight in state_of(trainer)["parameters/V"].tolist() if weight]
            key = trainer.machine.buffers["seed/key"][0]
            draws += generate(key, torch.arange(20), "act", "bits", (20,)).flatten().tolist()
    assert all(len(set(numbers)) == len(numbers) for numbers in (observations, weights, draws))


def test_counting_goes_on_past_the_end_of_float32():
    start = 2**24 + 1
    with trainer_for(small("dqn", observation="normalize(raw)", warmup=100), wander(), 3) as trainer:
        counters = {
            key: buffer
            for key, buffer in trainer.machine.buffers.items()
            if key.endswith(("/ticks", "/count", "/finished", "/length_sum"))
        }
        assert len(counters) == 4 and all(buffer.dtype == torch.int64 for buffer in counters.values())
        counters["clock/ticks"].fill_(start)
        trainer.run()
    assert counters["clock/ticks"] == start + 3


@pytest.mark.parametrize("name", ["dqn", "nstep_dqn", "retrace", "pqn", "a2c", "ppo", "vtrace"])
def test_the_state_after_a_termination_does_not_matter(name):
    spec = small(name, **{"sequence": 3} if name == "retrace" else {})
    with trainer_for(spec, wander(ending=0.4), 6) as trainer:
        (expected,) = value_of(trainer.run(), "G")
        buffers = trainer.machine.buffers
        buffers["data/s_next" if "data/s_next" in buffers else "data/raw_next"][buffers["data/terminated"]] = 1e6
        assert_close(value_of(trainer, "G")[0], expected)


def test_a_nan_in_one_episode_does_not_reach_the_returns_of_another():
    with trainer_for(small("reinforce", envs=1, length=12), wander(ending=0), 12) as trainer:
        (expected,) = value_of(trainer.run(), "G")
        trainer.machine.buffers["data/r"][0, 8] = torch.nan
        (found,) = value_of(trainer, "G")
    assert found.isnan().sum() == 1
    assert_close(found[~found.isnan()], expected[~found.isnan()])


@pytest.mark.parametrize("name", ["ppo", "ppo_penalty", "ppo_mc", "trpo"])
def test_a_one_row_minibatch_gives_no_nan(name):
    assert_takes_training_steps(small(name, envs=1, length=4, minibatches=4), wander("continuous"))


@pytest.mark.parametrize("name", ["trpo", "reinforce_baseline", "crossq"])
def test_a_one_row_batch_gives_no_nan(name):
    spec = where_read(small(name), {"envs": 1, "length": 1, "minibatches": 1, "batch": 1, "warmup": 0})
    assert_takes_training_steps(spec, wander("continuous", limit=1))
