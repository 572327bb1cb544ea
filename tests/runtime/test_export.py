"""A stored policy acts alike in Python, under onnxruntime and as a torch.export program."""

import subprocess
import sys
from functools import partial, reduce
from operator import getitem

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import composer
from composer import InputError
from composer.envs.host import environment_seed
from composer.spec.library import builtin_names
from tests.runtime.samples import Spaces, Walk, command, small, train

onnxruntime = pytest.importorskip("onnxruntime")

OFFSET = Box(np.float32([2, -10]), np.float32([6, -1]))
NESTED = Dict(goal=Discrete(3, start=-1), body=Tuple([Box(-3, 9, (2, 2)), MultiBinary(2)]))
CASES = {
    "normalised, scaled": ("ppo", Box(50, 90, (3,)), OFFSET, 1),
    "nested, stacked, factored": ("ppo", NESTED, MultiDiscrete([[2, 3]], start=[[5, -1]]), 2),
    "image, masked": ("dqn", Box(0, 255, (6, 6, 3), np.uint8), Discrete(4, start=2), 2),
    "table": ("q_learning", Tuple([Discrete(3, start=4), Discrete(2)]), Discrete(3), 1),
}


def examples(run, environment, count=20):
    """The exported policy's inputs as batches, and the actions of `act`."""
    env, policy, rows, actions = environment.make(), run.policy(), [], []
    for seed in range(count):
        env.reset(seed=seed)
        observation, *_, info = env.step(env.action_space.sample())
        row = []
        for leaf in environment.codec.leaves:
            frames = observation if environment.frames > 1 else [observation]
            parts = np.array([reduce(getitem, leaf.path, frame) for frame in frames])
            dtype = np.int64 if leaf.sizes else np.uint8 if parts.dtype == np.uint8 else np.float32
            row.append((parts if environment.frames > 1 else parts[0]).astype(dtype))
        rows.append(row + ([info["action_mask"]] if "action_mask" in info else []))
        actions.append(policy.act(observation, info.get("action_mask")))
        assert env.action_space.contains(actions[-1])
    return [np.array(column) for column in zip(*rows, strict=True)], np.array(actions)


def assert_exports_agree(run, environment):
    inputs, expected = examples(run, environment)
    exported = composer.export(run)
    session = onnxruntime.InferenceSession(exported.path)
    program = torch.export.load(composer.export(run, format="torch").path).module()
    for rows in (slice(None), slice(1)):
        batch = [column[rows] for column in inputs]
        for found in (
            session.run(None, dict(zip(exported.inputs, batch, strict=True)))[0],
            program(*map(torch.tensor, batch)),
        ):
            np.testing.assert_allclose(np.asarray(found), expected[rows], atol=1e-4)
    return expected


@pytest.mark.parametrize("case", CASES)
def test_exports_give_the_same_actions(tmp_path, case):
    name, observations, actions, frames = CASES[case]
    environment = composer.Environment(partial(Spaces, observations, actions, "masked" in case), frames=frames)
    expected = assert_exports_agree(train(small(name, lr=0.03), environment, tmp_path), environment)
    assert len(np.unique(expected, axis=0)) > 1


@pytest.mark.slow
@pytest.mark.parametrize("name", builtin_names("algorithms"))
def test_every_algorithm_exports(tmp_path, name):
    checked = composer.check(name)
    observations = Discrete(5) if any(node.has("table") for node in checked.graph.nodes) else None
    actions = OFFSET if "continuous" in checked.actions else None
    environment = composer.Environment(partial(Spaces, observations, actions))
    assert_exports_agree(train(name, environment, tmp_path, steps=16), environment)


def test_memory_is_carried_from_step_to_step(tmp_path):
    spec = small(composer.parse_spec("extends: [ppo, recurrent_policy]"), lr=0.03)
    run = train(spec, Walk(continuous=True), tmp_path, steps=16)
    policy, env = run.policy(), composer.Environment(Walk(continuous=True))
    session = onnxruntime.InferenceSession(composer.export(run).path)
    for _ in range(2):
        single, total = env.make(), 0
        observation = single.reset(seed=environment_seed(0, "evaluate", 0))[0]
        memory = np.zeros((3, session.get_inputs()[1].shape[1]), np.float32)
        policy.reset()
        for _ in range(7):
            exported, memory = session.run(None, {"observation": np.stack([observation] * 3), "memory": memory})
            np.testing.assert_allclose(exported[2], action := policy.act(observation), atol=1e-5)
            observation, reward, *_ = single.step(action)
            total += reward
        assert total == pytest.approx(run.summary["runs"][0]["eval_return"]) and memory.any()


def test_exports_run_without_this_package(tmp_path):
    run = train("sac", Walk(continuous=True), tmp_path, steps=16)
    assert command("export", tmp_path) == command("export", tmp_path, "--out", tmp_path / "policy.pt2") == 0
    script = (
        "import sys; sys.modules['composer'] = None; import numpy, onnxruntime; x = numpy.float32([[0.5, 2]]);"
        "print(onnxruntime.InferenceSession('policy-0.onnx').run(None, {'observation': x})[0].item());"
        "import torch; print(torch.export.load('policy.pt2').module()(torch.tensor(x)).item())"
    )
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout
    assert list(map(float, printed.split())) == pytest.approx([run.policy().act([0.5, 2])[0]] * 2, abs=1e-5)


@pytest.fixture(scope="module")
def cartpole(tmp_path_factory):
    environment = composer.Environment("CartPole-v1", {"max_episode_steps": 30})
    return train("ppo", environment, tmp_path_factory.mktemp("run"), seeds=2, seed=3, steps=16)


def test_the_policy_earns_the_summary_s_return(cartpole):
    for result, again in zip(cartpole.summary["runs"], composer.evaluate(cartpole.path)["runs"], strict=True):
        policy, env = composer.load_run(cartpole.path).policy(result["seed"]), cartpole.environment.make()
        observation, total, over = env.reset(seed=environment_seed(result["seed"], "evaluate", 0))[0], 0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total, over = total + reward, terminated or truncated
        assert total == result["eval_return"] == again["eval_return"]


def test_bad_requests_are_refused(cartpole, tmp_path):
    for phrase, attempt in {
        "one from 3 to 4": lambda: cartpole.policy(0),
        "does not fit": lambda: cartpole.policy().act(gymnasium.make("CartPole-v1").reset()),
        "not finite": lambda: cartpole.policy().act([0, 0, 0, np.nan]),
        "no format": lambda: composer.export(cartpole, format="tflite"),
        "no directory": lambda: composer.export(cartpole, out=tmp_path / "a/b.onnx"),
        r"end it in \.onnx": lambda: composer.export(cartpole, out=cartpole.path / "run.json"),
        "other observations": lambda: composer.evaluate(cartpole, "Acrobot-v1"),
        "mp4": lambda: composer.evaluate(cartpole, video=tmp_path / "a.txt"),
    }.items():
        with pytest.raises(InputError, match=phrase):
            attempt()


@pytest.mark.parametrize("name", ["episode.gif", "episode.mp4"])
def test_a_video_shows_the_episode(cartpole, tmp_path, name):
    imageio = pytest.importorskip("imageio.v2")
    pytest.importorskip("pygame")
    assert command("evaluate", cartpole.path, "--video", tmp_path / name, "--max-steps", 6) == 0
    with imageio.get_reader(tmp_path / name) as reader:
        frames = [frame for frame in reader.iter_data()]  # noqa: C416  (its length may be infinite)
    assert 1 < len(frames) <= 7 and frames[0].shape[:2] == (400, 600)
    with pytest.raises(InputError, match="does not render"):
        composer.evaluate(cartpole, partial(Spaces, Box(0, 1, (4,)), Discrete(2)), video=tmp_path / name)
