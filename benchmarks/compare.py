"""Times Composer and its peers on the same work, one after another, and prints a Markdown table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from functools import partial
from typing import Any

from benchmarks.work import first_steps, multiply_adds, workloads

PEERS = ("sb3", "sbx", "rejax")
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
    """What one core does in a large matrix product."""
    import torch

    torch.set_num_threads(1)
    x, times = torch.rand(768, 768), []
    for _ in range(20):
        began = time.perf_counter()
        x @ x
        times.append(time.perf_counter() - began)
    return 768**3 / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads; all by default")
    parser.add_argument("--peers-python", required=True, help="an interpreter that has the peers")
    parser.add_argument("--peers", default=",".join(PEERS), help="which of them to time")
    parser.add_argument("--share", type=float, default=1.0, help="of each workload's steps")
    args = parser.parse_args()
    peers, chosen = args.peers.split(","), workloads()
    peak = multiply_adds_per_second()
    print(f"Environment steps a second, summed over seeds, on {len(CORES)} cores of {2 * peak / 1e9:.0f} GFLOP/s.\n")
    print(f"| Workload | Composer | {' | '.join(peers)} | Times the fastest | Share of one core's ceiling |")
    print("|---" + "|--:" * (len(peers) + 3) + "|")
    ratios = []
    for name in args.names or chosen:
        work = chosen[name]
        ours = rate(sys.executable, "composer", work, args.share, [CORES])
        theirs = [best_rate(args.peers_python, p, work, args.share) if can_run(p, work) else 0 for p in peers]
        ratios += [ours / max(theirs)] if any(theirs) else []
        cells = [f"{value:,.0f}" if value else "cannot" for value in (ours, *theirs)]
        cells += [f"{ratios[-1]:.2f}" if any(theirs) else "", f"{ours * multiply_adds(work) / peak:.0%}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean against the fastest peer: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
