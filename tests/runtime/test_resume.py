"""Checkpoints, and going on from them."""

import errno
import os
import shutil
import signal
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces

import composer
from composer import InputError, RunError
from composer.graph.nodes import Node
from composer.runtime import checkpoints as stored
from composer.runtime.restoring import capture, restore
from composer.runtime.session import Session
from tests.runtime.samples import Spaces, Walk, checkpoints, final_state, small, train

resume = partial(composer.resume, progress=False)


class Killed(BaseException):
    pass


def stop_at(monkeypatch, steps, how):
    """Calls `how` once, after the first stretch of training that reaches `steps`."""
    usual = Session._go_on

    def go_on(session):
        usual(session)
        if session.trainer.steps >= steps:
            monkeypatch.setattr(Session, "_go_on", usual)
            how()

    monkeypatch.setattr(Session, "_go_on", go_on)


def kill():
    raise Killed


@pytest.mark.parametrize("name", ["ppo", "rainbow", "td3", "reinforce"])
def test_a_killed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch, name):
    env = composer.Environment(Walk, {"continuous": name == "td3"})
    options = {"steps": 64, "seeds": 1 + (name == "ppo"), "eval_every": 30, "checkpoint_every": 22, "log": "G"}
    whole = train(name, env, tmp_path / "whole", **options)
    stop_at(monkeypatch, 36, kill)
    with pytest.raises(Killed):
        train(name, env, broken := tmp_path / "broken", **options)
    with (broken / "metrics.csv").open("a") as file:
        file.write("38,0,1,-")
    (broken / "checkpoints/.unfinished-step-37").mkdir()
    assert resume(broken).summary["runs"] == whole.summary["runs"]
    assert final_state(broken) == final_state(whole.path)
    for table in ("metrics.csv", "evaluations.csv"):
        assert (broken / table).read_text() == (whole.path / table).read_text()
    assert len(list((broken / "checkpoints").iterdir())) == 2


@pytest.mark.parametrize(("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def test_a_signal_leaves_a_checkpoint(tmp_path, monkeypatch, number, raised):
    usual = signal.getsignal(number)
    stop_at(monkeypatch, 20, partial(signal.raise_signal, number))
    with pytest.raises(raised):
        train("dqn", Walk, tmp_path, checkpoint_every=0)
    assert checkpoints(tmp_path) == [20]
    assert composer.load_run(tmp_path).summary["runs"][0]["status"] == "interrupted"
    assert signal.getsignal(number) == usual
    assert resume(tmp_path).summary["steps"] == 48


def test_checkpoints_are_on_by_default(tmp_path, monkeypatch):
    monkeypatch.setattr("composer.runtime.session.CHECKPOINT_SECONDS", 0)
    train("dqn", Walk, tmp_path, steps=8)
    assert len(checkpoints(tmp_path)) == 2


def test_training_for_longer(tmp_path):
    spec = small("dqn", lr=1e-3, epsilon=0.3)  # with no schedule, the length of the run changes no step
    whole = train(spec, Walk, tmp_path / "whole")
    part = train(spec, Walk, tmp_path / "part", steps=20)
    assert resume(part.path).summary == part.summary
    with pytest.raises(InputError, match="already taken 20"):
        resume(part.path, steps=10)
    with pytest.raises(InputError, match="other observations"):
        resume(part.path, "CartPole-v1", steps=30)
    assert composer.load_run(part.path).is_finished
    resume(part.path, steps=48)
    assert final_state(part.path) == final_state(whole.path)


def cut(spec, env, steps):
    """A trainer that stopped after `steps`, and one that went on from its state."""
    first, second = (composer.Trainer(spec, env, [0], 100, backend="eager", device="cpu") for _ in range(2))
    first.advance_to(steps)
    arrays, counters = capture(first)
    restore(second, arrays.items(), counters, None)
    return first, second


@pytest.mark.parametrize("name", ["ppo", "nstep_dqn"])
def test_on_a_real_environment_the_cut_is_a_truncation(name):
    first, second = cut(small(name), partial(Spaces, length=50), 6)
    second.advance_to(10)
    data = second.machine.buffers
    assert data["data/ended"][0, :5].tolist() == [[False] * 2] * 2 + [[True] * 2] + [[False] * 2] * 2
    assert not data["data/terminated"].any()
    assert data["episodes/time"].tolist() == [[2, 2]]
    assert not torch.equal(data["data/r"][0, 3], first.machine.buffers["data/r"][0, 0])  # no episode is replayed


def test_the_cut_ends_what_an_episode_remembers():
    first, second = cut(small("ppo"), partial(Spaces, length=50), 6)
    for key, buffer in second.machine.buffers.items():
        if key.startswith("memory/"):
            assert torch.equal(buffer, first.machine.buffers[key] * (not key.endswith("/return")))


def test_the_cut_keeps_the_last_frame():
    env = composer.Environment(partial(Spaces, spaces.Box(0, 255, (4, 4), np.uint8), length=50), frames=2)
    first, second = cut(small("dqn", warmup=100, envs=1, batch=64), env, 3)
    second.advance_to(6)
    frame = second.machine.inspect(0)
    s_next, last = (frame.given(Node("input", None, None, value=name)) for name in ("s_next", "last"))
    r = frame.given(Node("input", None, None, value="r"))
    at_the_cut = r == first.machine.buffers["data/r"][0, 2, 0]
    assert at_the_cut.any() and last[at_the_cut].all()
    assert torch.allclose(s_next[at_the_cut], first.machine.buffers["env/final"].flatten() / 255)


def test_an_unfilled_buffer_is_stored_small(tmp_path):
    train(small("dqn", capacity=1_000_000), Walk, tmp_path, steps=14)
    assert sum(map(len, final_state(tmp_path).values())) < 5_000


def flip_last_byte(path):
    path.write_bytes(path.read_bytes()[:-1] + bytes([path.read_bytes()[-1] ^ 1]))


def test_a_damaged_checkpoint_is_named_and_the_earlier_one_serves(tmp_path):
    train("dqn", Walk, tmp_path, steps=16, checkpoint_every=8)
    expected, folder = final_state(tmp_path), tmp_path / "checkpoints/step-16"
    (tmp_path / "summary.json").unlink()
    for name, damage in [
        ("tensors.safetensors", flip_last_byte),
        ("tensors.safetensors", lambda path: os.truncate(path, 3_000)),
        ("tensors.safetensors", os.remove),
        ("state.json", lambda path: path.write_text(path.read_text().replace('"ticks": 8', '"ticks": 7'))),
        ("state.json", lambda path: path.write_text("")),
    ]:
        content = (folder / name).read_bytes()
        damage(folder / name)
        with pytest.raises(InputError, match=r"(?s)step-16: the checkpoint is damaged.*at step 8"):
            resume(tmp_path)
        (folder / name).write_bytes(content)
    shutil.rmtree(folder)
    resume(tmp_path)
    assert final_state(tmp_path) == expected


def test_a_full_disk_loses_no_checkpoint(tmp_path, monkeypatch):
    def half_written(arrays, path, metadata):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(RunError, match="No space left"):
        stop_at(patch, 16, lambda: patch.setattr(stored, "save_file", half_written))
        train("dqn", Walk, tmp_path, steps=32, checkpoint_every=8)
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["step-16", "step-8"]
    assert resume(tmp_path).summary["runs"][0]["status"] == "ok"


def test_a_write_that_the_system_refuses(tmp_path):
    resource = pytest.importorskip("resource")
    train(small("dqn", hidden=[64, 64]), Walk, tmp_path, steps=4)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(RunError, match="step-8: cannot write"):
            resume(tmp_path, steps=8)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["step-4"]
