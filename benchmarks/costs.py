"""What a user waits for, what a larger replay buffer costs, and peak memory. Prints a Markdown table."""

import bisect
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import psutil
import torch

import composer
from benchmarks.ours import spec_for, time_composer
from benchmarks.work import workloads
from composer.compiler.program import Program
from composer.runtime.settings import choose_backend

Row = tuple[str, str]
COMMAND = [sys.executable, "-m", "composer"]


def seconds(*arguments: str, cache: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began, environment = time.perf_counter(), {**os.environ, "COMPOSER_CACHE": cache}
        subprocess.run([*COMMAND, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - began


def waiting() -> Iterator[Row]:
    train = ["train", "ppo", "--env", "CartPole-v1", "--steps", "512", "--backend", "compiled", "--device", "cpu"]
    commands = {
        "`--help`": ["--help"],
        "`check ppo`": ["check", "ppo"],
        "one PPO update, its evaluation and its plot, from an empty cache": train,
        "the same again": train,
        "the same with another `lr`": [*train, "--set", "lr=linear(3e-4, 0)"],
        "the same with another `surrogate`": [*train, "--without", "clipping"],
    }
    with tempfile.TemporaryDirectory() as cache:
        for name, arguments in commands.items():
            yield name, f"{seconds(*arguments, cache=cache):.1f} s"


def fewest_steps_compiled(name: str, env: str) -> int:
    graph = composer.check(name, env).graph
    program, cpu = Program(graph, composer.Environment(env).tensor), torch.device("cpu")
    ticks = bisect.bisect(range(10**8), False, key=lambda n: choose_backend("auto", program, n, cpu, print) != "eager")
    return ticks * graph.source.envs


def choices_of_auto() -> Iterator[Row]:
    """`auto` is at its worst where it changes its mind, so both backends are timed there."""
    for name, env in (("ppo", "CartPole-v1"), ("sac", "Pendulum-v1")):
        steps, times = fewest_steps_compiled(name, env), []
        for backend in ("eager", "compiled"):
            with tempfile.TemporaryDirectory() as cache:
                options = ["--env", env, "--steps", str(steps), "--backend", backend, "--device", "cpu"]
                times.append(f"{seconds('train', name, *options, cache=cache):.0f} s {backend}")
        yield f"`{name}` at {steps:,} steps, where `auto` begins to compile", ", ".join(times)


def replay() -> Iterator[Row]:
    for algo, capacity in (("dqn", 10_000), ("dqn", 1_000_000), ("per_dqn", 1_000_000)):
        work = {**workloads()["dqn-cartpole"], "algo": algo, "capacity": capacity}
        # Long enough to fill the buffer, since a full one misses the processor's cache.
        _, rate = time_composer(work, max(capacity, work["steps"]))
        yield f"a step of `{algo}` with a capacity of {capacity:,}", f"{1e6 / rate:.0f} µs"


def memory() -> Iterator[Row]:
    command = [sys.executable, "-c", "from benchmarks.costs import train_sixteen; train_sixteen()"]
    subprocess.run(command, check=True)  # compiles
    process, peak = psutil.Popen(command), 0
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_full_info().pss for p in [process, *process.children(recursive=True)]))
        except psutil.Error:  # one has just ended
            continue
        time.sleep(0.05)
    yield "peak memory of `ppo-cartpole-x16`, over all its processes", f"{peak / 1e6:.0f} MB"


def train_sixteen() -> None:
    work = workloads()["ppo-cartpole-x16"]
    with composer.Trainer(spec_for(work), work["env"], range(16), work["steps"], backend="compiled") as trainer:
        trainer.run()


if __name__ == "__main__":
    print("| Cost | |\n|---|--:|")
    for measure in (waiting, choices_of_auto, replay, memory):
        for name, value in measure():
            print(f"| {name} | {value} |", flush=True)
