"""Composer on one workload."""

import time
from typing import Any

import composer
from benchmarks.work import CAPACITY, FILL, first_steps


def spec_for(work: dict[str, Any]) -> Any:
    settings = {
        key: work[key] for key in ("envs", "hidden", "activation", "epochs", "minibatches", "batch") if key in work
    }
    spec, settings = composer.parse_spec(f"extends: [{work['algo']}]"), settings | work.get("set", {})
    if "rollout" in work:
        # No peer normalises here, so the work stays the same for all.
        ideas = ["observation_normalization", "reward_normalization"]
        return composer.load_spec(spec, {**settings, "length": work["rollout"]}, ideas)
    return composer.load_spec(spec, {**settings, "capacity": work.get("capacity", CAPACITY), "warmup": FILL})


def time_composer(work: dict[str, Any], steps: int) -> tuple[float, float]:
    began = time.perf_counter()
    seeds, first = work.get("seeds", 1), first_steps(work)
    options = {"backend": work.get("backend", "compiled"), "device": work.get("device", "cpu")}
    with composer.Trainer(spec_for(work), work["env"], range(seeds), first + steps, **options) as trainer:
        trainer.advance_to(first)
        trainer.read()
        warm = time.perf_counter()
        trainer.run().read()
        return warm - began, seeds * (trainer.steps - first) / (time.perf_counter() - warm)
