"""Times Composer and its peers on the same work, one after another, and prints a Markdown table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import timeit
from functools import partial
from typing import Any

from benchmarks.work import first_steps, multiply_adds, workloads

TABLES = {"workloads": ["sb3", "sbx", "rejax"], "holdout": ["rejax"], "contrib": ["sb3"]}
SLOW_SHARE = 0.04  # of a workload's steps, for the peers that step Python environments
CORES = sorted(os.sched_getaffinity(0))


def can_run(library: str, work: dict[str, Any]) -> bool:
    if library == "rejax":
        return not work["env"].startswith("HalfCheetah") and (work["algo"] != "dqn" or work["hidden"] == [64, 64])
    return work.get("seeds", 1) == 1


def rate(python: str, library: str, work: dict[str, Any], share: float, layout: list[list[int]]) -> float:
    """Steps a second, summed over one process for each set of cores in `layout`."""
    unit = first_steps(work) if "rollout" in work else 200
    steps = max(1, round(work["steps"] * share / unit)) * unit
    work = {**work, "seeds": work.get("seeds", 1) // len(layout)}
    command = [python, "-m", "benchmarks.one", library, json.dumps(work), str(steps)]
    processes = [
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=partial(os.sched_setaffinity, 0, cores),
        )
        for cores in layout
    ]
    total = 0.0
    for process in processes:
        output, errors = process.communicate()
        if process.returncode:
            sys.exit(f"{library} failed:\n{errors}")
        total += json.loads(output.splitlines()[-1])[1]
    return total


def best_rate(python: str, library: str, work: dict[str, Any], share: float) -> float:
    """A peer is shown at the best of its layouts: all cores, and pinned to one core a process."""
    seeds = work.get("seeds", 1)
    pinned = [[core] for core in CORES] if seeds % len(CORES) == 0 else [CORES[:1]]
    share *= 1 if library == "rejax" else SLOW_SHARE
    return max(rate(python, library, work, share, layout) for layout in ([CORES], pinned))


def multiply_adds_per_second() -> float:
    """The most that one core does in a matrix product, by BLAS or by Inductor."""
    import torch

    from composer.compiler import native
    from composer.compiler.rewrites import for_the_cpu

    def product(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor) -> tuple[()]:
        out.copy_(a @ b)
        return ()

    torch.set_num_threads(1)
    buffers = [torch.rand(384, 384) for _ in range(3)]
    traced = for_the_cpu(product, buffers)
    key = native.library_key(traced, buffers, 1)
    native.build({key: (traced, buffers)}, 1)
    calls = native.load(key, buffers), partial(product, *buffers)
    return 384**3 / min(min(timeit.repeat(call, number=1, repeat=500)) for call in calls)


def print_table(chosen: dict[str, dict[str, Any]], peers: list[str], python: str, share: float, peak: float) -> None:
    print(f"\n| Workload | Composer | {' | '.join(peers)} | Times the fastest | Share of the ceiling |")
    print("|---" + "|--:" * (len(peers) + 3) + "|")
    ratios = []
    for name, work in chosen.items():
        ours = rate(sys.executable, "composer", work, share, [CORES])
        theirs = [best_rate(python, peer, work, share) if can_run(peer, work) else 0 for peer in peers]
        ratios.append(ours / max(theirs))
        cells = [f"{value:,.0f}" if value else "cannot" for value in (ours, *theirs)]
        cells += [f"{ratios[-1]:.2f}", "" if "class" in work else f"{ours * multiply_adds(work) / peak:.0%}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean against the fastest peer: {statistics.geometric_mean(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"workloads, or any of the tables {', '.join(TABLES)}; all by default")
    parser.add_argument("--peers-python", required=True, help="an interpreter that has the peers")
    parser.add_argument("--share", type=float, default=1.0, help="of each workload's steps")
    args = parser.parse_args()
    peak = multiply_adds_per_second()
    print(f"Environment steps a second, summed over seeds, on {len(CORES)} cores.")
    print(f"The ceiling is the workload's matrix products on one core, at its best {2 * peak / 1e9:.0f} GFLOP/s.")
    for table, peers in TABLES.items():
        chosen = {name: work for name, work in workloads(table).items() if {name, table} & set(args.names or TABLES)}
        if chosen:
            print_table(chosen, peers, args.peers_python, args.share, peak)


if __name__ == "__main__":
    main()
