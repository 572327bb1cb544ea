"""NaNs and faulty environments."""

import math
import re
from functools import partial

import pytest

import composer
from composer import InputError, RunError
from composer.envs.host import environment_seed
from tests.runtime.samples import Spaces, Walk, checkpoints, command, final_state, small, train


@pytest.fixture(autouse=True)
def long_stretches(monkeypatch):
    monkeypatch.setattr("composer.runtime.session.READINGS", 1)
    monkeypatch.setattr("composer.runtime.session._STRETCH_SECONDS", 1e3)


LATE = "linear(1, -1) - 0.07"  # negative from the 13th of 24 steps of the environments


@pytest.mark.parametrize("env", [Walk, Spaces])
@pytest.mark.parametrize(
    ("name", "settings", "steps", "cause"),
    [
        ("dqn", {"reward": f"r + log({LATE})"}, 26, r"`log\(.*\)` in `reward` gave nan from finite arguments \(--set"),
        ("ppo", {"entropy_weight": f"sqrt({LATE})"}, 32, "`entropy_weight` gave nan"),
        ("ppo", {"observation": f"normalize(raw * sqrt({LATE}))"}, 28, r"`sqrt\(.*` in `observation` gave nan"),
        ("dqn", {"lr": f"sqrt({LATE}) / 1000"}, 26, r"`sqrt\(.*` in `lr` gave nan"),
        # The `where` hides the NaN of its logarithm, so that one is not to blame.
        ("dqn", {"reward": f"where(r > 99, log(r - 99), r) + sqrt({LATE})"}, 26, r"`sqrt\("),
        ("dqn", {"loss": "sqrt(relu(error - 99) * error)"}, 12, "the gradient of `loss` is"),
    ],
)
def test_the_step_and_the_first_node_are_named(tmp_path, env, name, settings, steps, cause):
    (result,) = train(small(name, **settings), env, tmp_path).summary["runs"]
    assert (result["status"], result["eval_return"], result["diverged_at"]) == ("diverged", None, steps)
    assert re.search(cause, result["cause"])


def test_a_nan_action_is_traced(tmp_path):
    spec = small("ddpg", act=f"random_at_first(mu(s) * sqrt({LATE}), random_steps)")
    (result,) = train(spec, Walk(continuous=True), tmp_path).summary["runs"]
    assert result["diverged_at"] == 28 and "in `act` gave nan" in result["cause"]


def test_a_tensor_environment_is_blamed_for_its_own_nan(tmp_path):
    (result,) = train("dqn", Walk(poison=4.5), tmp_path).summary["runs"]
    assert (result["diverged_at"], result["cause"]) == (10, "the environment gave nan as the reward")


class Unlucky(Spaces):
    """From its 12th step on, one with an unlucky seed pays a negative reward."""

    unlucky = frozenset([environment_seed(1, "train", 0)])

    def reset(self, *, seed=None, options=None):
        if seed in self.unlucky:
            self.fault = lambda age: -1.0 if age >= 12 else None
        return super().reset(seed=seed)


def test_a_diverged_seed_harms_no_other_and_keeps_its_last_good_checkpoint(tmp_path, monkeypatch):
    spec, options = small("dqn", reward="sqrt(r)"), {"steps": 80, "seeds": 2, "checkpoint_every": 20}
    run = train(spec, Unlucky, tmp_path / "unlucky", **options)
    monkeypatch.setattr(Unlucky, "unlucky", ())
    lucky = train(spec, Unlucky, tmp_path / "lucky", **options)
    assert [result["status"] for result in run.summary["runs"]] == ["ok", "diverged"]
    assert final_state(run.path, "seed-0/") == final_state(lucky.path, "seed-0/")
    assert checkpoints(run.path) == [20, 60, 80]
    assert [result["steps"] for result in composer.evaluate(run)["runs"]] == [80, 20]
    longer = composer.resume(run.path, steps=84, progress=False)
    assert longer.summary["runs"][1]["status"] == "diverged" and 20 in checkpoints(run.path)


def test_the_command_fails_and_no_bad_checkpoint_is_written(tmp_path, capsys):
    arguments = ["--env", "FrozenLake-v1", "--set", "reward=log(r - 1)", "--steps", 9, "--out", tmp_path]
    assert command("train", "q_learning", *arguments) == 1
    assert "seed 0 diverged at step 1: `reward` gave nan" in capsys.readouterr().err
    with pytest.raises(InputError, match="no good checkpoint"):
        composer.evaluate(tmp_path)


def crash(age):
    return 1 / (age - 10)


@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        (crash, r"(?s)its own code at step 10.*in crash"),
        (lambda age: math.nan if age == 10 else 0, "nan as the reward"),
    ],
)
def test_a_faulty_environment_stops_the_run_and_nothing_is_lost(tmp_path, fault, phrase):
    with pytest.raises(RunError, match=phrase):
        train("dqn", partial(Spaces, fault=fault), tmp_path)
    assert checkpoints(tmp_path) == [18]
    assert composer.load_run(tmp_path).summary["runs"][0]["status"] == "failed"
    with pytest.raises(InputError, match="pass the environment again"):
        composer.resume(tmp_path)
    assert composer.resume(tmp_path, Spaces, progress=False).summary["runs"][0]["status"] == "ok"


def test_an_endless_episode_stops_at_a_stated_cap(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("composer.runtime.evaluation.STEP_CAP", 30)
    env = partial(Spaces, length=None, fault=lambda _: 1.0)
    run = train("dqn", env, tmp_path, steps=2, progress=True)
    assert "cap of 30 steps" in capsys.readouterr().err
    assert (run.summary["runs"][0]["eval_return"], run.summary["runs"][0]["eval_capped"]) == (30, 1)
    assert composer.evaluate(run, env, max_steps=7)["runs"][0]["eval_return"] == 7
