"""What a run writes, and what it refuses."""

import json
import math
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import composer
from composer import InputError
from composer.runtime.directory import locked
from composer.runtime.logged import require_loggable
from composer.spec.library import ROOT, builtin_names
from tests.runtime.samples import Spaces, Walk, checkpoints, command, final_state, small, train


def test_a_run_from_the_command_line(tmp_path, monkeypatch, capsys, pictures):
    monkeypatch.chdir(tmp_path)
    environment = ["--env", "FrozenLake-v1", "--env-arg", "is_slippery=false", "--env-arg", "map_name=8x8"]
    environment += ["--wrapper", "TimeLimit(6)", "--frames", 2]
    options = ["--steps", 40, "--seeds", 2, "--seed", 5, "--eval-every", 15, "--checkpoint-every", 10, "--log", "G"]
    assert command("train", "q_learning", *environment, *options) == 0
    run = composer.load_run("runs/q_learning-FrozenLake-v1-1")
    assert str(run.path / "curve.png") in capsys.readouterr().out
    assert (run.path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert (run.summary["steps"], run.summary["backend"]) == (40, "eager")
    assert [(r["seed"], r["status"], r["eval_return"]) for r in run.summary["runs"]] == [(5, "ok", 0), (6, "ok", 0)]
    assert run.environment.kwargs == {"is_slippery": False, "map_name": "8x8"}
    assert (run.environment.frames, run.environment.problem.time_limit) == (2, 6)
    assert {"rl-composer", "torch", "gymnasium", "python"} <= run.record.versions.keys()
    assert [row["steps"] for row in run.evaluations if row["seed"] == 6] == [15, 30, 40]
    assert checkpoints(run.path) == [30, 40]
    events = EventAccumulator(str(run.path / "tensorboard/seed-6")).Reload()
    lengths = [(row["steps"], row["length"]) for row in run.metrics if row["seed"] == 6 and row["episodes"]]
    assert [(event.step, event.value) for event in events.Scalars("train/length")] == lengths != []
    assert {"train/mean(G)", "evaluation/return"} <= set(events.Tags()["scalars"])
    assert command("evaluate", run.path, "--json", "--seed", 6, "--episodes", 2) == 0
    assert json.loads(capsys.readouterr().out)["runs"][0]["returns"] == [0, 0]
    assert command("resume", run.path, "--steps", 50) == 0
    assert run.summary["steps"] == 50


class Careless(Spaces):
    """Draws from numpy's global stream."""

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, np.random.random(), *rest


@pytest.mark.parametrize(("name", "env"), [("ppo", Walk), ("per_dqn", Careless)])
def test_evaluating_logging_and_checkpointing_change_nothing(tmp_path, name, env):
    np.random.seed(0)
    train(name, env, tmp_path / "plain", eval_every=0, checkpoint_every=0)
    np.random.seed(0)
    train(name, env, tmp_path / "busy", eval_every=7, checkpoint_every=9, log=["G", "act", "loss"])
    assert final_state(tmp_path / "busy") == final_state(tmp_path / "plain")


def test_logged_values(tmp_path):
    spec = small("dqn", lr="linear(1e-3, 0)", reward="2 * r")
    run = train(spec, lambda: Spaces(fault=lambda _: 3.0), tmp_path, log=["reward", "lr", "Q", "act", "s"])
    assert math.isnan(run.metrics[0]["mean(reward)"])  # nothing is stored yet
    halfway = next(row for row in run.metrics if row["steps"] == 24)
    assert (halfway["mean(reward)"], halfway["mean(lr)"]) == (6, pytest.approx(5e-4, rel=0.1))
    assert halfway["norm(Q)"] > 0 and 0 < halfway["entropy(act)"] < math.log(3)


@pytest.mark.parametrize("name", ["c51", "reinforce", "sac", "nstep_dqn", "sarsa"])
def test_every_name_is_logged_or_refused(tmp_path, name):
    spec, env = small(name), composer.Environment("FrozenLake-v1" if name == "sarsa" else Walk(name == "sac"))
    graph, names = composer.check(spec, env).graph, []
    for candidate in spec.equations:
        with suppress(InputError):
            require_loggable(graph, [candidate])
            names.append(candidate)
    assert {"G", "lr", "act"} <= set(names)
    last = train(spec, env, tmp_path, steps=16, log=names).metrics[-1]
    assert all(math.isfinite(value) for key, value in last.items() if "(" in key)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--log", "epsilom"], "did you mean `epsilon`"),
        (["--log", "update"], "cannot be logged"),
        (["--steps", 0], "--steps"),
        (["--backend", "fast"], "no backend"),
        (["--device", "tpu"], "no device"),
        (["--seed", 2**40], "out of range"),
        (["--env-arg", "gravity"], "is_slippery=False"),
        (["--env-arg", "gravity=3"], "no argument"),
        (["--env-factory", "a:b"], "keep one"),
        (["--wrapper", "TimeLimt(3)"], "TimeLimit"),
        (["--set", "source.capacity=2e9", "--seeds", 500], "GB"),
    ],
)
def test_refused_input_leaves_no_directory(tmp_path, capsys, options, phrase):
    assert command("train", "dqn", "--env", "CartPole-v1", "--out", tmp_path / "deep/er", *options) == 2
    assert phrase in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "spec.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"would overwrite `spec\.yaml`"):
        train("dqn", Walk, tmp_path)
    with pytest.raises(InputError, match="cannot write here"):
        train("dqn", Walk, tmp_path / "spec.yaml")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    before = train("dqn", Walk, tmp_path / "run", steps=4).summary
    with pytest.raises(InputError, match="already holds a run"):
        train("ppo", Walk, tmp_path / "run")
    with locked(tmp_path / "run"), pytest.raises(InputError, match="another process"):
        composer.resume(tmp_path / "run", steps=8)
    assert composer.load_run(tmp_path / "run").summary == before


def test_a_run_too_short_to_learn_says_so(tmp_path, capsys):
    train("dqn", Walk, tmp_path / "short", steps=10, progress=True)
    assert "before the first update" in capsys.readouterr().err
    train("dqn", Walk, tmp_path / "enough", steps=12, progress=True)
    assert "warning" not in capsys.readouterr().err


def test_a_run_outlives_its_spec_files(tmp_path):
    parts = shutil.copytree(ROOT / "learners", tmp_path / "parts")
    (parts / "mine.yaml").write_text("extends: dqn\nlearner: {use: q_learning.yaml, hidden: [5]}\n")
    run = train(composer.load_spec(parts / "mine.yaml"), Walk, tmp_path / "run", steps=4)
    shutil.rmtree(parts)
    assert not any(word in run.record.spec for word in ("use:", "extends:"))
    assert (run.path / "spec.yaml").read_text() == run.record.spec
    assert composer.resume(run.path, steps=6, progress=False).policy().act([0, 0]) in range(3)


@pytest.mark.parametrize("name", builtin_names("algorithms"))
def test_the_stored_spec_is_the_same_graph(name):
    graph = composer.check(name).graph
    stored = composer.check(composer.parse_spec(graph.spec.to_yaml())).graph
    assert (stored.structure, stored.fingerprint) == (graph.structure, graph.fingerprint)


def test_another_format_or_no_run_is_named(tmp_path):
    with pytest.raises(InputError, match="no run here"):
        composer.resume(tmp_path)
    for text, phrase in (('{"format": 2}', "format 2"), ('{"form', "cannot read"), ("[]", "cannot read")):
        (tmp_path / "run.json").write_text(text)
        with pytest.raises(InputError, match=phrase):
            composer.load_run(tmp_path)


def test_own_modules_are_asked_for_and_heavy_imports_wait(tmp_path):
    (tmp_path / "own_lake.py").write_text(
        "import sys, gymnasium, composer\n"
        "from composer.components.ports import Real\n"
        "@composer.component\n"
        "def thirded(x: Real) -> Real:\n"
        "    return x / 3\n"
        "class Lake(gymnasium.Wrapper):\n"
        "    stepped = False\n"
        "    def step(self, action):\n"
        "        assert Lake.stepped or not {'matplotlib', 'tensorboard', 'onnx', 'imageio'} & sys.modules.keys()\n"
        "        Lake.stepped = True\n"
        "        return self.env.step(action)\n"
        "def make():\n"
        "    return Lake(gymnasium.make('FrozenLake-v1', max_episode_steps=3))\n"
    )
    arguments = [
        "q_learning",
        "--env-factory",
        "own_lake:make",
        "--set",
        "reward=thirded(r)",
        "--steps",
        "2",
        "--out",
        "run",
    ]
    subprocess.run(
        [sys.executable, "-m", "composer", "train", *arguments, "--import", "own_lake"], cwd=tmp_path, check=True
    )
    run = composer.load_run(tmp_path / "run")
    for attempt in (run.policy, lambda: run.environment):
        with pytest.raises(InputError, match="--import own_lake"):
            attempt()
