import pytest

import composer
from composer.study.file import read_request
from composer.study.plan import make_plan
from tests.study import samples  # noqa: F401


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plan_of(tmp_path):
    """The checked plan of a study file with this text."""

    def make(text):
        (tmp_path / "study.yaml").write_text(text)
        return make_plan(read_request("study.yaml", {}))

    return make


@pytest.fixture
def ablate(monkeypatch):
    """A small study in this process, without the slow drawing of its outputs."""
    monkeypatch.setattr("composer.study.report.write_outputs", lambda *_: None)

    def run(spec="q_learning", env="Levers-v0", **options):
        small = {"steps": 20, "seeds": 3, "episodes": 2, "jobs": 1, "device": "cpu", "backend": "eager"}
        return composer.ablate(spec, env, **{**small, "out": "study", "progress": False, **options})

    return run
