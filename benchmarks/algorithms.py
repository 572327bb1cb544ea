"""Times every shipped algorithm with its defaults, on one core, beside the matrix products that it computes."""

import argparse
import time
from collections import Counter
from functools import partial

from torch.utils.flop_counter import FlopCounterMode

import composer
from composer.spec.library import builtin_names

SECONDS = 1.5
ENVS = ("CartPole-v1", "Pendulum-v1", "FrozenLake-v1")
WARM_UP = 2_048


def first_suitable_env(spec: composer.Spec) -> str:
    for env in ENVS[:-1]:
        try:
            composer.check(spec, env)
        except composer.InputError:
            continue
        return env
    return ENVS[-1]


def operations_per_step(trainer: composer.Trainer) -> float:
    """Of matrix products, counted on the eager stages and weighted by how often the schedule calls each."""
    machine, program = trainer.machine, trainer.program
    costs, calls = {}, Counter[str]()
    for stage in program.stages:
        with FlopCounterMode(display=False) as counter:
            stage.function(program.graph, 1)(*(buffer.to("meta") for buffer in machine.arguments(stage)))
        costs[stage.name] = counter.get_total_flops()
    machine.wire({name: partial(calls.update, [name]) for name in costs})
    before = trainer.steps
    trainer.advance_to(before + 2 * WARM_UP)
    return sum(costs[name] * count for name, count in calls.items()) / (trainer.steps - before)


def measure(spec: composer.Spec, env: str) -> tuple[float, float]:
    """Steps a second, and floating-point operations a step."""
    with composer.Trainer(spec, env, [0], 10**8, backend="compiled", device="cpu", threads=1) as trainer:
        trainer.advance_to(WARM_UP)
        began, first = time.perf_counter(), trainer.steps
        while time.perf_counter() - began < SECONDS:
            trainer.advance_to(trainer.steps + WARM_UP // 2)
        rate = (trainer.steps - first) / (time.perf_counter() - began)
        return rate, 0 if trainer.workers else operations_per_step(trainer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="algorithms; all by default")
    print("| Algorithm | Environment | Steps a second | MFLOP a step | GFLOP/s |\n|---|---|--:|--:|--:|")
    for name in parser.parse_args().names or builtin_names("algorithms"):
        spec = composer.load_spec(name)
        env = first_suitable_env(spec)
        rate, work = measure(spec, env)
        products = f"{work / 1e6:.2f} | {work * rate / 1e9:.0f}" if work else " | "
        print(f"| `{name}` | {env} | {rate:,.0f} | {products} |", flush=True)


if __name__ == "__main__":
    main()
