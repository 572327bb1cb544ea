"""Long checks with real processes: kills, memory and installation."""

import os
import random
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

import composer
from tests.runtime.samples import checkpoints, final_state

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def start(*arguments):
    return subprocess.Popen([sys.executable, "-m", "composer", *map(str, arguments)], stderr=subprocess.DEVNULL)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.005)


@pytest.mark.parametrize(("name", "kills", "options"), [("dqn", 20, []), ("ppo", 3, ["--real-env"])])
def test_a_run_killed_at_random_moments_always_resumes(tmp_path, name, kills, options):
    rng, steps, run = random.Random(0), 20_000, tmp_path / "killed"
    arguments = ["train", name, "--env", "CartPole-v1", "--steps", steps, "--backend", "compiled", *options]
    arguments += ["--checkpoint-every", 100, "--eval-every", 7_000, "--eval-episodes", 1]
    assert start(*arguments, "--out", tmp_path / "whole").wait() == 0
    process = start(*arguments, "--out", run)
    wait_until((run / "run.json").exists, process)
    for kill, goal in enumerate(sorted(rng.randrange(int(0.8 * steps)) for _ in range(kills))):
        if kill % 5:
            wait_until(lambda goal=goal: max(checkpoints(run), default=0) > goal, process)
        time.sleep(rng.uniform(0, 0.03 if kill % 5 else 0.1 * kill))  # every fifth falls in the start-up
        process.kill()
        assert process.wait() == -signal.SIGKILL
        process = start("resume", run)
    assert process.wait() == 0
    assert composer.load_run(run).summary["steps"] == steps
    if not options:
        assert final_state(run) == final_state(tmp_path / "whole")
        for table in ("metrics.csv", "evaluations.csv"):
            assert (run / table).read_text() == (tmp_path / "whole" / table).read_text()


def test_asynchronous_seeds_stop_and_resume(tmp_path):
    process = start("train", "a3c", "--env", "CartPole-v1", "--steps", 4_000, "--seeds", 2, "--out", tmp_path)
    wait_until(lambda: (tmp_path / "metrics.csv").exists() and composer.load_run(tmp_path).metrics, process)
    wait_until(lambda: composer.load_run(tmp_path).metrics[-1]["seed"] == 1, process)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert [result["status"] for result in composer.load_run(tmp_path).summary["runs"]] == ["ok", "interrupted"]
    run = composer.resume(tmp_path, progress=False)
    assert [result["status"] for result in run.summary["runs"]] == ["ok", "ok"]
    assert run.policy(1).steps == 4_000


@pytest.mark.parametrize(("name", "options"), [("ppo", ["--real-env"]), ("dqn", ["--set", "updates=0.1"])])
def test_memory_stays_flat_over_ten_times_the_usual_length(tmp_path, name, options):
    arguments = ["--env", "CartPole-v1", "--steps", "1M", "--checkpoint-every", "50k", "--log", "G", *options]
    process, sizes = start("train", name, *arguments, "--out", tmp_path), []
    for goal in range(200_000, 1_000_000, 100_000):
        wait_until(lambda goal=goal: max(checkpoints(tmp_path), default=0) > goal, process)
        sizes.append(psutil.Process(process.pid).memory_info().rss / 1e6)
    assert process.wait() == 0
    print(f"{name}: MB at each tenth from the second on: {sizes}")
    assert sizes[-1] - sizes[0] < 10


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, origin):
    if origin == "git" and not (shutil.which("git") and (CHECKOUT / ".git").exists()):
        pytest.skip("this is no git checkout")

    def run(*arguments):
        clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        return subprocess.run(arguments, cwd=tmp_path, env=clean, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    source = f"git+{CHECKOUT.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT)
        (source,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source)
    # Lends it torch and the rest. A folder named in a .pth file comes later, and its own .pth files are not read.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import composer; print(composer.__file__)").startswith(str(packages))
    run(tmp_path / "env/bin/composer", "train", "ppo", "--env", "CartPole-v1", "--out", "run")
    assert composer.load_run(tmp_path / "run").summary["runs"][0]["eval_return"] > 300
