"""The other libraries on one workload. This module runs in an environment of its own, without Composer."""

import importlib
import time
from typing import Any

from benchmarks.work import CAPACITY, FILL, first_steps

Timing = tuple[float, float]  # seconds until the steady state, and steps a second in it


def _time_baselines(package: str, activation: Any, work: dict[str, Any], steps: int) -> Timing:
    from stable_baselines3.common.env_util import make_vec_env

    if "rollout" in work:
        batch = first_steps(work) // work["minibatches"]
        settings = {"n_steps": work["rollout"], "batch_size": batch}
        settings |= {"n_epochs": work["epochs"]} if "epochs" in work else {}
    else:
        settings = {"batch_size": work["batch"], "buffer_size": CAPACITY, "learning_starts": FILL, "train_freq": 1}
    began = time.perf_counter()
    algorithm = getattr(importlib.import_module(package), work.get("class", work["algo"].upper()))
    settings |= work.get("options", {})
    settings["policy_kwargs"] = {"net_arch": work["hidden"], "activation_fn": activation, **work.get("network", {})}
    model = algorithm(work.get("policy", "MlpPolicy"), make_vec_env(work["env"], work["envs"]), seed=0, **settings)
    model.learn(first_steps(work))
    warm, before = time.perf_counter(), model.num_timesteps
    model.learn(steps, reset_num_timesteps=False)
    return warm - began, (model.num_timesteps - before) / (time.perf_counter() - warm)


def time_sb3(work: dict[str, Any], steps: int) -> Timing:
    from torch import nn

    package = "sb3_contrib" if "class" in work else "stable_baselines3"
    return _time_baselines(package, {"tanh": nn.Tanh, "relu": nn.ReLU}[work["activation"]], work, steps)


def time_sbx(work: dict[str, Any], steps: int) -> Timing:
    from flax import linen

    return _time_baselines("sbx", getattr(linen, work["activation"]), work, steps)


def time_rejax(work: dict[str, Any], steps: int) -> Timing:
    import jax
    import rejax

    agent = {"activation": work["activation"]}
    replay = {"batch_size": work.get("batch"), "buffer_size": CAPACITY, "fill_buffer": 0, "num_epochs": 1}
    if work["algo"] == "ppo":
        agent["hidden_layer_sizes"] = work["hidden"]
        settings = {"num_steps": work["rollout"], "num_epochs": work["epochs"], "num_minibatches": work["minibatches"]}
    elif work["algo"] == "sac":
        settings = {**replay, "hidden_layer_sizes": work["hidden"]}
    else:
        settings = {**replay, "ddqn": False}  # its DQN always has layers of 64 and 64
    algorithm = rejax.get_algo(work["algo"]).create(
        env=work["env"],
        num_envs=work["envs"],
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        agent_kwargs=agent,
        **settings,
    )
    train = algorithm.replace(eval_callback=lambda *_: ()).train
    seeds = work.get("seeds", 1)
    keys = jax.random.split(jax.random.PRNGKey(0), seeds)
    keys, train = (keys[0], train) if seeds == 1 else (keys, jax.vmap(train))
    began = time.perf_counter()
    compiled = jax.jit(train).lower(keys).compile()
    warm = time.perf_counter()
    jax.block_until_ready(compiled(keys))
    return warm - began, seeds * steps / (time.perf_counter() - warm)
