import json
from pathlib import Path

import pytest

import composer
from composer.runtime.directory import locked
from composer.study import job, local
from composer.study.directory import Outcome
from composer.study.file import EnvEntry
from composer.study.scores import score_runs

BACKENDS = ["eager", pytest.param("compiled", marks=pytest.mark.slow)]
SMALL = {
    "spec": "per_dqn",
    "env": "CartPole-v1",
    "seeds": 2,
    "steps": 40,
    "set": {"lr": 0.1, "warmup": 5, "batch": 4, "hidden": [4], "capacity": 100},
}


@pytest.fixture
def trained(monkeypatch):
    """The seeds of each batch that trains."""
    seen = []

    def run_job(batch, *rest):
        seen.append([seed for _, seed in batch.lanes])
        return job.run_job(batch, *rest)

    monkeypatch.setattr(local, "run_job", run_job)
    return seen


def runs_of(study, variant):
    return [run for run in study.results["runs"] if run["variant"] == variant]


def test_a_harmful_change_is_worse_and_a_harmless_one_is_equivalent(ablate, trained):
    study = ablate(set={"lr": 0.5}, vary={"lr": [0, 0.4]}, seeds=8, steps=50, batch=24)
    frozen, similar = study.results["variants"]
    assert (frozen["verdict"], similar["verdict"]) == ("worse", "equivalent")
    assert frozen["difference"] == pytest.approx(-10) and frozen["interval"] == pytest.approx([-10, -10])
    assert trained == [list(range(8)) * 3]


def test_only_new_seeds_and_variants_train(ablate, trained):
    first = ablate(without="annealing", seeds=2)
    assert ablate(without="annealing", seeds=2).results == first.results and len(trained) == 2
    more = ablate(without="annealing", vary={"gamma": [0.5]}, seeds=3)
    assert trained[2:] == [[2, 0, 1, 2], [2]]
    assert runs_of(more, "base")[:2] == runs_of(first, "base")
    assert "6 runs to train" in ablate(without="annealing", steps=21, dry_run=True).preflight


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_diverged_run_is_kept_and_scored_and_leaves_its_batch_alone(ablate, backend):
    common = {**SMALL, "backend": backend}
    study, calm = ablate(vary={"lr": [1e30]}, **common), ablate(vary={"lr": [1e-4]}, out="calm", **common)
    assert runs_of(study, "base") == runs_of(calm, "base") and study.results["cost"]["batches"] == 1
    score = study.results["environments"][0]["diverged_score"]
    assert [(run["status"], run["final"]) for run in runs_of(study, "lr=1e+30")] == [("diverged", score)] * 2
    assert score <= min(run["final"] for run in runs_of(study, "base"))
    assert study.results["variants"][0]["diverged"] == 2


def test_scoring_fills_gaps_and_charges_divergence_from_when_it_happened():
    runs = [
        Outcome(key="k", seed=0, status="ok", final=9, curve=[None, 2, None, 6]),
        Outcome(key="k", seed=1, status="diverged", final=None, curve=[4, 8, None, None], diverged_at=2),
    ]
    scores = score_runs({"base": runs}, EnvEntry(id="any"))
    assert scores.curves["base"].tolist() == [[2, 2, 4, 6], [4, 8, 2, 2]]
    assert scores.metrics["final"]["base"].tolist() == [9, 2] and scores.metrics["auc"]["base"].tolist() == [3.5, 4]
    assert score_runs({"base": runs}, EnvEntry(id="any", diverged=-5)).metrics["final"]["base"].tolist() == [9, -5]


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_interrupted_batch_goes_on_from_its_checkpoint(ablate, monkeypatch, backend):
    common = {**SMALL, "backend": backend, "vary": {"gamma": [0.5]}, "evaluations": 4}
    whole = ablate(out="whole", **common)
    targets, advance_to = [], composer.Trainer.advance_to

    def interrupted(trainer, steps):
        targets.append(steps)
        if targets == [10, 20]:
            raise KeyboardInterrupt
        advance_to(trainer, steps)

    monkeypatch.setattr(composer.Trainer, "advance_to", interrupted)
    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        ablate(**common)
    assert ablate(**common).results["runs"] == whole.results["runs"]
    assert targets == [10, 20, 20, 30, 40] and not list(Path("study/unfinished").iterdir())


def test_a_failing_batch_does_not_stop_the_others(ablate, trained):
    Path("study.yaml").write_text(
        "spec: q_learning\nvary: {gamma: [0.5]}\nenv: [{id: Levers-v0, name: stuck, args: {broken: jam}}, Levers-v0]"
    )
    Path("jam").touch()
    with pytest.raises(composer.RunError, match=r"(?s)1 of 2 batches failed.*the lever is stuck"):
        ablate("study.yaml", None)
    Path("jam").unlink()
    assert len(ablate("study.yaml", None).results["runs"]) == 12 and len(trained) == 3


def test_a_directory_that_is_in_use_foreign_newer_or_damaged_is_refused(ablate):
    def refused(message):
        with pytest.raises(composer.InputError, match=message):
            ablate(without="annealing")

    Path("study").mkdir()
    with locked(Path("study")):
        refused("another process is writing")
    Path("study/report.html").write_text("mine")
    refused("this is no study")
    Path("study/study.json").write_text(json.dumps({"format": 99}))
    refused("has format 99")
    Path("study/study.json").write_text(json.dumps({"format": 1}))
    Path("study/batches").mkdir()
    Path("study/batches/cut.json").write_text('{"runs": [')
    refused(r"cut\.json: .*damaged")
    assert Path("study/report.html").read_text() == "mine"
