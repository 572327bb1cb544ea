"""The tensor games against the `minatar` package, step for step, with both fed the same random draws."""

import numpy as np
import pytest
import torch

from composer.components.noise import Noise
from composer.envs.environment import Environment

pytest.importorskip("minatar")


class Tape:
    """Noise that remembers its draws."""

    def __init__(self, rng):
        self.rng, self.draws = rng, []

    def bits(self, shape):
        return torch.zeros(shape, dtype=torch.int64)

    def uniform(self, shape):
        self.draws.append(self.rng.random(tuple(shape)))
        return torch.from_numpy(self.draws[-1])

    def integers(self, shape, below):
        return (self.uniform(shape) * below).long()


class Playback:
    """One environment's draws from a tape, behind the two RandomState methods that the package calls."""

    def __init__(self, tape, row):
        self.draws = (draw[row] for draw in tape.draws)

    def rand(self, *size):
        return next(self.draws)

    def randint(self, low, high=None, size=None):
        low, high = (0, low) if high is None else (low, high)
        return low + (next(self.draws) * (high - low)).astype(int)


def track_ball(game):
    return 0 if game.pos == game.ball_x else 1 if game.ball_x < game.pos else 2


# Play goes on after a loss, so that short runs reach cleared screens and the top difficulty.
@pytest.mark.parametrize(
    ("name", "steps", "skill", "late"),
    [
        ("Breakout-v1", 900, track_ball, lambda game, score: score > 30),
        ("Asterix-v1", 1100, lambda game: 0, lambda game, score: game.spawn_speed == game.move_speed == 1),
        ("Freeway-v1", 2501, lambda game: 1, lambda game, score: game.terminate_timer < 0 < score),
        ("SpaceInvaders-v1", 1000, lambda game: 3, lambda game, score: game.enemy_move_interval == 6 and score >= 48),
        ("SpaceInvaders-v0", 100, lambda game: 5, lambda game, score: score > 0),
    ],
)
@torch.inference_mode()
def test_games_match_the_package(name, steps, skill, late):
    environment, rng = Environment(f"MinAtar/{name}"), np.random.default_rng(0)
    tensor, clumsiness = environment.tensor, [0, 0, 0.1, 0.3, 1, 1]
    assert tensor.problem == environment.problem
    reals = [environment.make().unwrapped for _ in clumsiness]
    state = tensor.reset(len(reals), tape := Tape(rng))
    for row, real in enumerate(reals):
        real.game.env.random = Playback(tape, row)
        real.reset()
    if name == "SpaceInvaders-v1":  # one wave short of the top speed
        state["pace"][0] = reals[0].game.env.enemy_move_interval = 7
    scores, losses = np.zeros(len(reals)), 0
    for step in range(steps):
        actions = [
            rng.integers(real.action_space.n) if rng.random() < chance else skill(real.game.env)
            for real, chance in zip(reals, clumsiness, strict=True)
        ]
        state, rewards, terminated = tensor.step(state, torch.tensor(actions), tape := Tape(rng))
        screens, rewards, terminated = tensor.observe(state).numpy(), rewards.tolist(), terminated.tolist()
        for row, real in enumerate(reals):
            real.game.random = real.game.env.random = Playback(tape, row)
            screen, reward, over, _, _ = real.step(actions[row])
            assert (reward, over) == (rewards[row], terminated[row]), (step, row)
            assert np.array_equal(environment.codec.encode(screen), screens[row]), (step, row)
            scores[row], losses = scores[row] + reward, losses + over
            real.game.env.terminal = False
            if over and name.startswith("Breakout"):
                state["dy"][row], real.game.env.ball_dir = -1, 3 - real.game.env.ball_dir
    assert losses and any(late(real.game.env, score) for real, score in zip(reals, scores, strict=True))


def test_one_action_in_ten_is_the_one_before():
    game, noise = Environment("MinAtar/Breakout-v1").tensor, Noise(torch.tensor([1, 2]), torch.tensor(0), "env")
    state, _, _ = game.step(game.reset(4000, noise), torch.ones(4000, dtype=torch.int64), noise)
    assert (state["paddle"] == 4).float().mean().item() == pytest.approx(0.1, abs=0.02)
    assert (state["dx"] == 1).float().mean().item() == pytest.approx(0.5, abs=0.03)


def test_changed_rules_have_no_tensor_version():
    assert Environment("MinAtar/Breakout-v1", {"sticky_action_prob": 0.0}).tensor is None
    assert Environment("MinAtar/Seaquest-v1").tensor is None
