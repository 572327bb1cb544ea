"""`make gpu-check`: all that only a GPU can show. It needs no network and no test runner.

`--device cpu` rehearses the script itself, and names on the command line pick some of its checks and workloads.
"""

import argparse
import multiprocessing
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

import composer
from benchmarks.ours import time_composer
from benchmarks.peers import time_rejax
from benchmarks.work import first_steps, workloads
from composer.compiler.forks import cores
from composer.runtime.settings import choose_device
from tests.helpers import ALGORITHMS, assert_compiled_matches_eager, small

MOST_PROCESSES = 12  # each holds a CUDA context


def learns(name, env, steps, goal, precision, device):
    options = {"backend": "compiled", "device": device, "precision": precision}
    with composer.Trainer(composer.load_spec(name), env, range(3), steps, **options) as trainer:
        scores = trainer.run().evaluate().means
    assert np.median(scores) >= goal, scores


def resumes(device):
    """A run goes from the device to the CPU and back, and ends where one that stayed does."""
    spec = small("dqn", lr=1e-3, epsilon=0.3)  # no schedule, which a longer budget would stretch
    with tempfile.TemporaryDirectory() as folder:
        options = {"backend": "compiled", "device": device, "progress": False}
        whole = composer.train(spec, "CartPole-v1", steps=120, out=f"{folder}/whole", **options)
        composer.train(spec, "CartPole-v1", steps=40, out=f"{folder}/moved", **options)
        composer.resume(f"{folder}/moved", steps=80, device="cpu", backend="eager", progress=False)
        moved = composer.resume(f"{folder}/moved", steps=120, **options)
        torch.testing.assert_close(parameters(moved), parameters(whole), rtol=5e-3, atol=5e-4)


def parameters(run):
    from safetensors.torch import load_file

    stored = load_file(run.path / "checkpoints" / "step-120" / "tensors.safetensors")
    found = {key: value for key, value in stored.items() if "parameters/" in key}
    assert found
    return found


def compiles(work, device):
    """Fills Inductor's cache while other checks run, so that the timing need not wait for it."""
    time_composer({**work, "device": device}, first_steps(work))


def checks():
    found = {name: partial(compiles, work) for name, work in workloads("gpu").items()}
    found["learns-cartpole"] = partial(learns, "ppo", "CartPole-v1", 100_000, 400, "float32")
    found["learns-cartpole-bf16"] = partial(learns, "ppo", "CartPole-v1", 100_000, 400, "bf16")
    found["learns-pendulum-tf32"] = partial(learns, "sac", "Pendulum-v1", 12_000, -300, "tf32")
    return found | {"resumes": resumes} | {name: partial(assert_compiled_matches_eager, name) for name in ALGORITHMS}


def failure_of(name, device):
    torch.set_num_threads(1)
    try:
        checks()[name](device)
    except Exception:
        return traceback.format_exc()
    return None


def print_speeds(chosen, device):
    print("\n| Workload | Goal | Compiled | Eager | rejax |\n|---|--:|--:|--:|--:|")
    for name, work in chosen.items():
        work = {**work, "device": device}
        few = first_steps(work) if "rollout" in work else 200
        rates = [time_composer(work, work["steps"])[1], time_composer({**work, "backend": "eager"}, few)[1]]
        cells = [f"{rate:,.0f}" for rate in (work["goal"], *rates)]
        has_peer = find_spec("rejax") and work["env"] == "CartPole-v1"
        cells.append(f"{time_rejax(work, work['steps'])[1]:,.0f}" if has_peer else "")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    try:
        choose_device(args.device)
    except composer.InputError as error:
        parser.error(error.cause)
    names, failed = args.names or list(checks()), []
    with ProcessPoolExecutor(min(cores(), MOST_PROCESSES), multiprocessing.get_context("spawn")) as pool:
        for name, failure in zip(names, pool.map(partial(failure_of, device=args.device), names), strict=True):
            print(f"{name}: {failure or 'ok'}", flush=True)
            failed += [name] * bool(failure)
    print_speeds({name: work for name, work in workloads("gpu").items() if name in {*names} - {*failed}}, args.device)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
