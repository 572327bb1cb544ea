"""DQN and PPO on images, cards, masks and physics."""

import time

import pytest

import composer
from tests.runtime.samples import Catch

pytestmark = pytest.mark.slow

CASES = [
    # algorithm, environment, steps, settings, evaluation episodes, least return
    ("dqn", Catch, 8_000, {}, 200, 0.9),
    ("ppo", Catch, 40_000, {}, 200, 0.9),
    ("dqn", "Blackjack-v1", 30_000, {}, 5_000, -0.09),  # always sticking earns -0.18
    ("ppo", "Blackjack-v1", 100_000, {}, 5_000, -0.09),
    ("dqn", "Taxi-v4", 100_000, {}, 200, 7),
    ("ppo", "Taxi-v4", 300_000, {}, 200, 6),  # the best is about 8, and one lost fare in 200 costs 1
    (
        "ppo",
        "LunarLander-v3",
        1_000_000,
        {"envs": 16, "length": 256, "minibatches": 16, "gamma": 0.999, "lam": 0.98},
        50,
        200,
    ),
]


@pytest.mark.parametrize(
    ("name", "env", "steps", "settings", "episodes", "least"),
    CASES,
    ids=[f"{name}-{getattr(env, '__name__', env)}" for name, env, *_ in CASES],
)
def test_learns(tmp_path, name, env, steps, settings, episodes, least):
    if env == "LunarLander-v3":
        pytest.importorskip("Box2D")
    options = {"eval_every": 0, "eval_episodes": episodes, "progress": False}
    run = composer.train(name, env, steps=steps, set=settings, out=tmp_path, **options)
    print(run.summary)
    assert run.summary["runs"][0]["eval_return"] >= least


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("dqn", {"hidden": [512], "batch": 32, "updates": 0.25, "lr": 1e-4, "capacity": 100_000}),
        ("ppo", {"hidden": [512], "activation": "relu", "envs": 8, "lr": 2.5e-4, "observation": "raw"}),
    ],
)
def test_trains_on_pong_frames(name, settings):
    pytest.importorskip("ale_py")
    spec = composer.load_spec(name, settings)
    with composer.Trainer(spec, "ALE/Pong-v5", [0], 3_072, threads=1) as trainer:
        trainer.advance_to(1_024)
        began = time.process_time()
        reading = trainer.run().read()
        print(f"{name}: {2_048 / (time.process_time() - began):.0f} steps a CPU second")
        assert reading.finite.all() and reading.losses["loss"][0] != 0
        if name == "dqn":
            size = sum(buffer.nbytes for key, buffer in trainer.machine.buffers.items() if key.startswith("data/"))
            print(f"{size / settings['capacity']:.0f} bytes a transition")
            assert size / settings["capacity"] <= 8_000
