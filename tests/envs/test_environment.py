import importlib.util
import json
import pickle
import sys

import gymnasium
import numpy as np
import pytest
import torch

from composer.envs.classic import CartPole, Pendulum
from composer.envs.environment import Environment
from composer.envs.host import HostEnvs
from composer.errors import InputError
from composer.graph.problem import Observations
from tests.envs.samples import Recording

LIMIT = "gymnasium.wrappers.TimeLimit(max_episode_steps=50)"


def saved(environment):
    return json.loads(json.dumps(environment.to_json()))


def test_the_tensor_version_is_offered_only_when_equivalent(monkeypatch):
    assert Environment("Pendulum", {"max_episode_steps": 7}).tensor.problem.time_limit == 7
    assert Environment("Pendulum-v1", {"g": 3.0}).tensor is None
    assert Environment("Pendulum-v1", wrappers=[LIMIT]).tensor is None
    assert Environment("Pendulum-v1", frames=2).tensor is None
    monkeypatch.setattr(gymnasium.registry["Pendulum-v1"], "entry_point", Recording)
    assert Environment("Pendulum-v1").tensor is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("cartpole-v1",), "did you mean `CartPole-v1`"),
        (("not an id!",), "there is no environment"),
        (("no_such_module:Maze-v0",), "there is no module `no_such_module`"),
        (("FrozenLake-v1", {"is_slipery": False}), "did you mean `is_slippery`"),
        (("FrozenLake-v1", {"map_name": "9x9"}), "KeyError: '9x9'"),
        (("CartPole-v1", None, ["TimeLimt(5)"]), "did you mean `TimeLimit`"),
        (("CartPole-v1", None, ["TimeLimit"]), "max_episode_steps"),
        (("CartPole-v1", None, ["TimeLimit(len('abc'))"]), "literal arguments"),
        (("CartPole-v1", None, (), 0), "cannot stack 0 frames"),
        ((lambda: 3,), "returned a int"),
        ((Recording(),), "a function that makes one"),
        ((3,), "not an environment"),
    ],
)
def test_bad_input_gives_its_cause_and_fix(arguments, message):
    with pytest.raises(InputError, match=message):
        Environment(*arguments)


@pytest.mark.skipif(importlib.util.find_spec("Box2D") is not None, reason="Box2D is installed")
def test_a_missing_extra_is_named():
    with pytest.raises(InputError, match=r"rl-composer\[box2d\]"):
        Environment("LunarLander-v3")


def test_json_and_pickle_rebuild_the_environment():
    for original in (
        Environment("FrozenLake-v1", {"desc": ("SF", "FG")}, [LIMIT, gymnasium.wrappers.RecordEpisodeStatistics], 2),
        Environment.factory("tests.envs.samples:Recording", {"masks": "info"}, [LIMIT]),
    ):
        assert original.problem.time_limit == 50
        for copy in (Environment.from_json(saved(original)), pickle.loads(pickle.dumps(original))):
            assert (copy.name, copy.kwargs, copy.problem) == (original.name, original.kwargs, original.problem)
            assert str(copy.make()) == str(original.make())


@pytest.mark.parametrize(
    "change", [{"id": "my_maze:Maze-v0"}, {"factory": "my_maze:make"}, {"wrappers": ["my_maze.Wrapper()"]}]
)
def test_json_never_imports_a_module(change, tmp_path, monkeypatch):
    (tmp_path / "my_maze.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="--import my_maze"):
        Environment.from_json({**saved(Environment("CartPole-v1")), **change})
    assert "my_maze" not in sys.modules


@pytest.mark.parametrize("factory", ["os:getcwd", "gymnasium:make", "tests.envs.samples:os.getcwd"])
def test_json_never_calls_a_library_function(factory):
    with pytest.raises(InputError, match="not an environment or a wrapper"):
        Environment.from_json({**saved(Environment("CartPole-v1")), "factory": factory})


def test_what_json_cannot_describe_is_asked_for_again():
    for data in (saved(Environment(lambda: Recording())), saved(Environment(CartPole())), {"id": 3}):
        with pytest.raises(InputError, match="pass the environment again"):
            Environment.from_json(data)


def test_taxi_has_masks_and_blackjack_is_finite():
    taxi = Environment("Taxi")
    env = taxi.make()
    state, info = env.reset(seed=0)
    assert taxi.problem.actions.masked
    assert taxi.action_mask(env, info).tolist() == env.unwrapped.action_mask(state).tolist()
    assert Environment("Blackjack-v1").problem.observations == Observations("finite", (3,), (32, 11, 2))


@pytest.mark.parametrize("source", [Pendulum(5), lambda: Pendulum(5)])
def test_a_tensor_environment_is_adapted_for_evaluation(source):
    environment = Environment(source)
    assert environment.problem == environment.tensor.problem
    with HostEnvs(environment, [0], 2) as host:
        host.reset()
        cos, sin, spin = torch.tensor(host.arrays["observation"][0]).T
        assert cos[0] != cos[1]
        host.arrays["action"][0] = [[0.4], [-3]]
        host.step()
        state = {"angle": sin.atan2(cos), "spin": spin}
        after, reward, _ = environment.tensor.step(state, torch.tensor([[0.4], [-3]]), None)
        np.testing.assert_allclose(host.arrays["final"][0], environment.tensor.observe(after), atol=1e-5)
        np.testing.assert_allclose(host.arrays["reward"][0], reward, atol=1e-5)
        for _ in range(4):
            host.step()
        assert host.arrays["truncated"].all()


def test_a_tensor_environment_that_breaks_the_protocol_is_refused():
    class ColumnReward(CartPole):
        def step(self, state, action, noise):
            after, reward, terminated = super().step(state, action, noise)
            return after, reward[:, None], terminated

    with pytest.raises(InputError, match=r"the reward of `ColumnReward` is torch.float32 \[3, 1\]"):
        Environment(ColumnReward())


def test_atari_gets_the_standard_preprocessing():
    pytest.importorskip("ale_py")
    environment = Environment("ALE/Pong-v5")
    assert environment.problem.observations == Observations("image", (4, 84, 84), frames=4)
    env = environment.make()
    env.reset(seed=0)
    observation, *_, info = env.step(0)
    assert info["episode_frame_number"] == 4 and environment.codec.encode(observation)[-1].std() > 0
    assert env.unwrapped.ale.getFloat("repeat_action_probability") == 0.25
