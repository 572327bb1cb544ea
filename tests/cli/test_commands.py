import json
import subprocess
import sys

import pytest
import torch

from composer.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        return stopped.value.code, *capsys.readouterr()

    return run


def test_help_does_not_import_torch():
    code = "import sys; import composer.cli.main; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_list(run):
    found = json.loads(run("list --json")[1])
    dqn = next(algorithm for algorithm in found["algorithms"] if algorithm["name"] == "dqn")
    assert dqn["taxonomy"] == {"data": "off-policy", "learner": "value", "target": "td"}
    assert found["sources"] == ["episodes", "replay", "rollout"]
    assert "td" in found["targets"] and "q_learning" in found["learners"]
    assert "actor-critic" in run("list")[1]


def test_check(run):
    code, out, _ = run("check ppo --env Pendulum-v1 --set target=monte_carlo --set source=episodes --json")
    assert code == 0
    assert json.loads(out)["taxonomy"]["learner"] == "policy" and json.loads(out)["warnings"] == []
    assert "warning: " in run("check dqn --set target=n_step")[1]


def test_show_says_where_an_equation_came_from(run):
    out = run("show double_dqn")[1]
    assert "v_next: Q_targ(s_next)[argmax(Q(s_next))]  # from double_dqn" in out
    assert "target_network:" in out


def test_new_then_train(run, tmp_path):
    assert run("new mine --source rollout --target lambda_return --learner proximal_policy")[0] == 0
    spec = tmp_path / "mine.yaml"
    written = spec.read_text()
    assert run("new mine")[0] == 2 and spec.read_text() == written
    before = json.loads(run("check mine.yaml --json")[1])
    spec.write_text(written.replace("  # ", "  "))
    assert json.loads(run("check mine.yaml --json")[1]) == before
    code, out, err = run("train mine.yaml --env CartPole-v1 --steps 600 --seeds 2 --seed 5 --out run --device cpu")
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (code, summary["steps"], summary["backend"]) == (0, 600, "eager")
    assert [(one["seed"], one["status"]) for one in summary["runs"]] == [(5, "ok"), (6, "ok")]
    assert "600/600 steps" in err and "curve.png" in out
    assert (tmp_path / "run/curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check dqm", "did you mean `dqn`"),
        ("check missing.yaml", "no file"),
        ("check dqn --set learner.lrr=1", "did you mean `lr`"),
        ("check dqn --set leaner.lr=1", "did you mean `learner`"),
        ("check dqn --set lr", "learner.lr=1e-3"),
        ("check dqn --without target", "target_network"),
        ("check dqn --import no_such_module", "no module"),
        ("new mine --target monte_carlo", "whole episodes"),
        ("train dqn --env CartPol-v1", "CartPole"),
        ("train dqn --env CartPole-v1 --steps many", "not a count"),
        ("train dqn --env CartPole-v1 --backend fast", "eager"),
        ("train dqn --env CartPole-v1 --set capacity=2e9 --seeds 50", "GB"),
        ("train reinforce --env Acrobot-v1 --tuned", "no tuned settings"),
        pytest.param(
            "train dqn --env CartPole-v1 --device cuda",
            "cannot use `cuda`",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU"),
        ),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(run, tmp_path, line, words):
    code, _, err = run(line)
    assert code == 2 and words in err and "Traceback" not in err
    assert not list(tmp_path.iterdir())


def test_ideas_that_are_broken_or_dead_are_pointed_out(run, tmp_path):
    text = "extends: dqn\nlearner:\n  lr: 1e-3\n  v_next: max(Q(s_next))\n  update: minimize(loss, Q, adam(lr))\n"
    (tmp_path / "mine.yaml").write_text(text + "without:\n  maximum: {v_next: Q(s_next)}\n")
    code, out, _ = run("check mine.yaml")
    assert not code and "without `maximum` it is refused" in out
    assert "target_network:  # does nothing here" in run("show mine.yaml")[1]
