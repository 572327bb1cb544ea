"""Each source's batches against a naive log of what the environments did."""

from collections import Counter
from itertools import pairwise

import pytest
import torch
from torch.testing import assert_close

from tests.helpers import Logged, same, small, stacked, state_of, trainer_for, value_of, wander

NEVER = 10**6
PRIORITIES = pytest.mark.parametrize("priority", ["none", "r"], ids=["uniform", "prioritised"])


def ticking(spec, env, ticks):
    with trainer_for(spec, env, ticks) as trainer:
        run = Logged(trainer)
        for _ in range(ticks):
            run.tick()
            yield run


@PRIORITIES
@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_replay_draws_every_whole_window_and_no_other(n, priority):
    slots, envs = 7, 3
    settings = {"envs": envs, "capacity": slots * envs, "batch": 400, "warmup": NEVER, "priority": priority}
    spec = small("nstep_dqn", n=n, gamma=0.5, v_next="sum(s_next) + 0 * max(Q_targ(s_next))", **settings)
    for run in ticking(spec, wander(limit=6), 3 * slots):
        if (now := len(run.log)) < n:
            continue
        rewards, s, a, returns = value_of(run.trainer, "r", "s", "a", "G")
        steps = run.steps_with(rewards)
        whole = {(tick, env) for tick in range(max(now - slots, 0), now - n + 1) for env in range(envs)}
        assert {(step.tick, step.env) for step in steps} == whole
        assert_close([s, a], stacked(steps, "s", "a"))
        expected = []
        for window in (run.following(step, n) for step in steps):
            ahead = 0 if window[-1].terminated else float(window[-1].s_next.sum())
            expected.append(sum(0.5**k * step.r for k, step in enumerate(window)) + 0.5 ** len(window) * ahead)
        assert_close(returns, torch.tensor(expected))


@PRIORITIES
def test_replayed_sequences_are_consecutive_steps_of_one_environment(priority):
    spec = small("retrace", sequence=3, capacity=14, batch=100, warmup=NEVER, priority=priority)
    for run in ticking(spec, wander(), 20):
        if (now := len(run.log)) >= 3:
            rewards, last = (x.view(3, -1).T for x in value_of(run.trainer, "r", "last"))
            runs = [run.steps_with(sequence) for sequence in rewards]
            assert all(steps == [run.log[steps[0].tick + k][steps[0].env] for k in range(3)] for steps in runs)
            assert {steps[0].tick for steps in runs} == set(range(max(now - 7, 0), now - 2))
            assert last.tolist() == [[steps[0].ended, steps[1].ended, True] for steps in runs]


@PRIORITIES
@pytest.mark.parametrize(("frames", "n", "limit"), [(1, 1, 4), (3, 1, 1), (3, 1, 5), (4, 3, 2), (4, 3, 30)])
def test_image_replay_gives_back_the_stacks_that_were_seen(frames, n, limit, priority):
    slots = 10
    settings = {"capacity": 2 * slots, "batch": 200, "warmup": NEVER, "priority": priority}
    spec = small("nstep_dqn", n=n, gamma=1, reward="0 * r", v_next="sum(s_next) + 0 * max(Q_targ(s_next))", **settings)
    for run in ticking(spec, wander(observations="image", frames=frames, limit=limit, ending=0.1), 3 * slots):
        if (now := len(run.log)) < n:
            continue
        rewards, s, s_next, ahead = value_of(run.trainer, "r", "s", "s_next", "G")
        steps = run.steps_with(rewards)
        assert {step.tick for step in steps} >= set(range(max(now - slots + frames, 0), now - n + 1))
        seen, seen_next, terminated = stacked(steps, "s", "s_next", "terminated")
        assert_close(s, seen.flatten(1) / 255)
        assert_close(s_next[~terminated], seen_next[~terminated].flatten(1) / 255)
        far, terminated = stacked([run.following(step, n)[-1] for step in steps], "s_next", "terminated")
        assert_close(ahead, torch.where(terminated, 0, (far.flatten(1) / 255).sum(1)))


def test_image_replay_keeps_about_one_frame_for_each_transition():
    env = wander(observations="image", frames=4, limit=100)
    with trainer_for(small("dqn", capacity=1000), env, 1) as trainer:
        pixels = sum(x.numel() for x in state_of(trainer, "data/").values() if x.dtype == torch.uint8)
    assert 1000 * 16 <= pixels < 1100 * 16


@pytest.mark.parametrize(
    ("settings", "batches"),
    [
        ({"warmup": 21}, 30),
        ({"warmup": 0, "updates": 0.1}, 4),
        ({"warmup": 0, "updates": 1.5}, 60),
        ({"warmup": 0, "updates": 0.25, "interval": 16}, 8),
    ],
    ids=str,
)
def test_replay_draws_as_many_batches_as_it_is_told(settings, batches):
    update = ["assign(count, count + 1)", "every(1000, minimize(loss, Q, sgd(lr)), sync(Q_targ))"]
    with trainer_for(small("dqn", count="variable(0)", update=update, **settings), wander(), 40) as trainer:
        assert state_of(trainer.run())["parameters/count"] == batches


@pytest.mark.parametrize(("length", "limit"), [(1, 4), (3, 8), (6, 4), (5, 1)])
def test_each_step_of_a_finished_episode_is_learned_from_once(length, limit):
    counted = Counter()
    for run in ticking(small("reinforce", length=length, gamma=0.5), wander(limit=limit), 30):
        if len(run.log) % length == 0:
            valid = run.trainer.machine.inspect(0).valid
            rewards, returns = (x[valid] for x in value_of(run.trainer, "r", "G"))
            steps = run.steps_with(rewards)
            expected = [sum(0.5**k * x.r for k, x in enumerate(run.following(step, limit))) for step in steps]
            assert_close(returns, torch.tensor(expected))
            counted.update((step.tick, step.env) for step in steps)
    ends = [step for row in run.log for step in row if step.ended]
    assert counted == Counter((end.tick - back, end.env) for end in ends for back in range(end.t + 1))


@pytest.mark.parametrize("name", ["reinforce", "ppo_mc", "trpo_mc"])
def test_nothing_moves_in_a_round_in_which_no_episode_ends(name):
    states = [state_of(run.trainer) for run in ticking(small(name, length=2), wander(ending=0, limit=6), 10)]
    assert [not same(*pair) for pair in pairwise(states)] == [tick == 6 for tick in range(2, 11)]


def test_an_episode_beyond_the_horizon_loses_only_its_first_steps():
    *_, run = ticking(small("reinforce", envs=1, length=2, horizon=4), wander(ending=0, limit=8), 8)
    valid = run.trainer.machine.inspect(0).valid
    assert [step.t for step in run.steps_with(value_of(run.trainer, "r")[0][valid])] == [3, 4, 5, 6, 7]


def test_the_next_action_is_the_one_then_taken_although_an_update_comes_between():
    *_, run = ticking(small("sarsa", length=1, epsilon=0.8), wander(observations="finite"), 40)
    pairs = [
        (step.a_next, run.log[step.tick + 1][step.env].a) for row in run.log[:-1] for step in row if not step.ended
    ]
    assert len(pairs) > 30 and all(told == taken for told, taken in pairs)


def test_at_a_truncation_the_next_action_is_chosen_at_the_true_next_state():
    with trainer_for(small("sarsa", lr=0, epsilon=0), wander(observations="finite", limit=1, ending=0), 6) as trainer:
        trainer.machine.buffers["parameters/Q"][0] = torch.eye(3)[[0, 1, 2, 0]].flatten()
        s_next, a_next = value_of(trainer.run(), "s_next", "a_next")
    assert a_next.equal(s_next.argmax(1) % 3)


def test_replay_keeps_raw_observations_and_normalises_them_as_of_now():
    *_, run = ticking(small("dqn", observation="normalize(raw)"), wander(), 15)
    rewards, s = value_of(run.trainer, "r", "s")
    (seen,), (raw,) = (
        stacked([step for row in run.log for step in row], "s_then"),
        stacked(run.steps_with(rewards), "s"),
    )
    assert_close(s, (raw - seen.mean(0)) / seen.std(0, correction=0), rtol=0, atol=1e-4)
