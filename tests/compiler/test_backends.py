"""Compiled stages compute what eager ones do."""

import pytest
import torch

import composer
from composer.compiler import native
from composer.compiler.program import Program
from composer.runtime import settings
from tests.helpers import small

# (spec, environment, seeds, settings). Each run is long enough for its ring to wrap and its schedules to move.
CASES = [
    ("dqn", "CartPole-v1", 4, {"hidden": [16, 16], "batch": 16, "priority": "error", "target": "n_step"}),
    ("ppo", "CartPole-v1", 1, {"hidden": [16, 16], "length": 13, "minibatches": 2}),
    ("sac", "Pendulum-v1", 1, {"hidden": [16, 16], "batch": 16}),
    ("reinforce", "CartPole-v1", 2, {"length": 20, "horizon": 30}),
]
SLOW = ("sac", "reinforce")  # each compilation takes half a minute


def finished(spec, env, seeds, backend, **options):
    with composer.Trainer(spec, env, range(seeds), 120, backend=backend, device="cpu", **options) as trainer:
        trainer.advance_to(50)
        return {key: buffer.clone() for key, buffer in trainer.run().machine.snapshot()[0].items()}


@pytest.mark.parametrize(
    ("name", "env", "seeds", "changes"),
    [pytest.param(*case, id=case[0], marks=[pytest.mark.slow] * (case[0] in SLOW)) for case in CASES],
)
def test_compiled_matches_eager_and_new_numbers_compile_nothing(name, env, seeds, changes, monkeypatch):
    spec, options = small(name, **changes), {"real_env": name == "reinforce"}
    eager, compiled = (finished(spec, env, seeds, backend, **options) for backend in ("eager", "compiled"))
    torch.testing.assert_close(compiled, eager, rtol=2e-3, atol=2e-4)

    def refuse(*_):
        raise AssertionError("the cache should have made this unnecessary")

    monkeypatch.setattr(native, "build", refuse)
    monkeypatch.setattr(Program, "rehearse", refuse)
    assert all(
        torch.equal(value, compiled[key]) for key, value in finished(spec, env, seeds, "compiled", **options).items()
    )
    other = finished(spec.set({"gamma": 0.5}), env, seeds, "compiled", **options)
    assert not all(torch.equal(other[key], compiled[key]) for key in other if key.startswith("parameters/"))


def libraries(spec, monkeypatch):
    """The names of the libraries that a spec would compile."""

    class Asked(Exception):
        pass

    def ask(jobs, threads):
        raise Asked(set(jobs))

    monkeypatch.setattr(native, "build", ask)
    with pytest.raises(Asked) as asked:
        composer.Trainer(spec, "Acrobot-v1", [0], 100, backend="compiled", device="cpu")
    return asked.value.args[0]


def test_a_changed_equation_compiles_only_its_stage(monkeypatch, tmp_path):
    monkeypatch.setenv("COMPOSER_CACHE", str(tmp_path))
    base = libraries(small("dqn"), monkeypatch)
    assert len(base) == 2
    assert libraries(small("dqn", period=7, warmup=20), monkeypatch) == base
    assert len(libraries(small("dqn", loss="huber(error)"), monkeypatch) - base) == 1


def test_without_a_compiler_auto_says_so_and_runs_eagerly(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    said = []
    trainer = composer.Trainer(small("dqn"), "CartPole-v1", [0], 10**7, device="cpu", say=said.append)
    assert trainer.backend == "eager"
    assert len(said) == 1 and "C++ compiler" in said[0]
    with pytest.raises(composer.InputError, match=r"C\+\+ compiler"):
        composer.Trainer(small("dqn"), "CartPole-v1", [0], 100, device="cpu", backend="compiled")


def test_auto_compiles_only_where_it_pays():
    program = Program(composer.check("ppo", "CartPole-v1").graph, None)
    chosen = [settings.choose_backend("auto", program, n, torch.device("cpu"), print) for n in (1_000, 1_000_000)]
    assert chosen == ["eager", "compiled"]


def test_a_seed_does_not_depend_on_its_neighbours():
    spec = small("sac")
    together = finished(spec, "Pendulum-v1", 3, "eager")
    with composer.Trainer(spec, "Pendulum-v1", [2], 120, backend="eager", device="cpu") as trainer:
        alone = trainer.run().machine.snapshot()[0]
    torch.testing.assert_close({key: value[2:] for key, value in together.items()}, alone, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize(("cores", "lanes", "processes"), [(2, 1, 1), (2, 3, 3), (2, 16, 2), (2, 7, 1), (16, 10, 10)])
def test_lanes_are_shared_out_evenly(cores, lanes, processes, monkeypatch):
    monkeypatch.setattr(settings, "cores", lambda: cores)
    monkeypatch.setattr(settings, "can_fork", lambda: True)
    assert settings.choose_processes(lanes) == processes
