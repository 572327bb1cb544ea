import os
import signal
import threading
from functools import partial

import pytest
import torch

import composer
from composer.components.sources import TICKS
from tests.helpers import small

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*")


@pytest.fixture
def trainer():
    with composer.Trainer(small("a3c", workers=2), "CartPole-v1", [0], 10**8, backend="eager") as trainer:
        trainer.advance_to(600)
        yield trainer


def processes(trainer):
    return list(trainer.workers.forks.processes.values())


def test_workers_update_shared_parameters_and_optimiser_statistics(trainer):
    buffers = trainer.machine.buffers
    first = trainer.program.seeded(0)
    assert len({process.pid for process in processes(trainer)} - {os.getpid()}) == 2
    assert not torch.equal(buffers["parameters/pi"][0], first["parameters/pi"])
    assert all(buffer.any() for key, buffer in buffers.items() if key.startswith("optimizer/"))
    assert trainer.steps == 600 and buffers[TICKS].item() == 300
    reading = trainer.read()
    assert 400 < reading.episodes[0] * reading.mean_length[0] <= 600


def test_a_worker_waits_for_no_other(trainer):
    stalled, _ = processes(trainer)
    os.kill(stalled.pid, signal.SIGSTOP)
    done_alone = []

    def release():
        waiting = threading.Event()
        for _ in range(600):
            if trainer.workers._claimed.value == 400 or waiting.wait(0.05):
                done_alone.append(True)
                break
        os.kill(stalled.pid, signal.SIGCONT)

    threading.Thread(target=release).start()
    trainer.advance_to(800)
    assert done_alone


def test_all_stop_when_one_dies(trainer):
    workers = processes(trainer)
    threading.Timer(0.2, workers[1].kill).start()
    with pytest.raises(composer.RunError, match="worker 1 died"):
        trainer.run()
    assert not any(worker.is_alive() for worker in workers)


def test_all_stop_on_ctrl_c(trainer, request):
    # A shell starts background jobs with SIGINT ignored.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    workers = processes(trainer)
    threading.Timer(0.2, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        trainer.run()
    assert not any(worker.is_alive() for worker in workers)
