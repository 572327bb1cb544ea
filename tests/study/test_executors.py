"""One study gives the same results in this process, in workers, on Ray, and after anything is killed."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import composer

pytestmark = pytest.mark.slow

STUDY = """
spec: dqn
set: {warmup: 20, batch: 8, hidden: [8], capacity: 1_000}
env: [CartPole-v1, {id: Levers-v0, args: {fuse: %s}}]
steps: 150
seeds: 3
episodes: 3
vary: {gamma: [0.5], reward: [halved(r)]}
backend: eager
device: cpu
"""
ENVIRONMENT = {
    **os.environ,
    "PYTHONPATH": str(Path(__file__).parents[2]),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps Ray on loopback, on Linux too
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("executors")
    (path / "study.yaml").write_text(STUDY % (path / "fuse"))
    return path


def findings(directory):
    results = json.loads((Path(directory) / "results.json").read_text())
    return {key: value for key, value in results.items() if key not in ("cost", "command", "versions")}


@pytest.fixture(scope="module")
def expected(folder):
    return findings(composer.ablate(folder / "study.yaml", jobs=1, out=folder / "here", progress=False).path)


def start(folder, *options):
    command = [sys.executable, "-m", "composer", "ablate", str(folder / "study.yaml"), "--out", "out"]
    return subprocess.Popen([*command, "--import", "tests.study.samples", *options], env=ENVIRONMENT)


def test_local_workers_with_one_killed(folder, expected):
    (folder / "fuse").touch()
    assert start(folder, "--jobs", "2").wait(600) == 0
    assert not (folder / "fuse").exists() and findings("out") == expected


def test_a_killed_study_leaves_no_workers_and_goes_on(folder, expected):
    study = start(folder, "--jobs", "2")
    while not (done := list(Path("out/batches").glob("[!.]*.json"))):
        assert study.poll() is None
        time.sleep(0.02)
    workers = psutil.Process(study.pid).children(recursive=True)
    study.kill()
    study.wait()
    _, left = psutil.wait_procs(workers, 10)
    assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
    written = done[0].stat().st_mtime_ns
    assert not Path("out/results.json").exists()
    assert start(folder, "--jobs", "1").wait(600) == 0
    assert findings("out") == expected and done[0].stat().st_mtime_ns == written


def test_ray_with_a_worker_killed(folder, expected):
    pytest.importorskip("ray")
    command, pipe = [sys.executable, "-m", "tests.study.ray_cluster"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=ENVIRONMENT, text=True) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        (folder / "fuse").touch()
        assert start(folder, "--executor", "ray", "--address", address).wait(600) == 0
    assert not (folder / "fuse").exists() and findings("out") == expected
