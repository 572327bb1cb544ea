import json

import pytest

import composer
from composer.cli.main import main
from composer.spec.library import builtin_names

# Names of its own, settings written in place, and a model that is called as its component is.
OWN = """
source: {use: rollout, envs: 2, length: 32}
target: {use: td, reward: 100 * r}
learner:
  policy: policy(mlp([32], tanh))
  critic: state_value(mlp([32], tanh))
  act: policy(s)
  v_next: critic(s_next)
  update:
    - minimize((G - critic(s)) ** 2, critic, adam(1e-4))
    - minimize(-old(G - critic(s)) * log_prob(policy(s), a), policy, adam(1e-4))
"""


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["verify", *arguments])
    printed = capsys.readouterr()
    return stop.value.code, printed.out + printed.err


def test_a_right_spec_passes_with_both_labels_measured(capsys):
    code, printed = run(capsys, "sarsa", "--json")
    found = json.loads(printed)
    assert (code, found["passed"], found["hint"]) == (0, True, "")
    assert {axis: label["measured"] for axis, label in found["labels"].items()} == {"target": "td", "data": "on-policy"}
    probes = {probe["name"]: probe for probe in found["probes"]}
    assert [answer["expected"] for answer in probes["two rooms"]["answers"]] == pytest.approx([5, 0], abs=1e-3)
    assert (probes["LQR"]["status"], probes["LQR"]["answers"]) == ("not applicable", [])


def test_without_changes_what_is_measured(capsys):
    code, printed = run(capsys, "sarsa", "--without", "on_policy", "--only", "on-off-meter")
    assert code == 0
    assert "measured off-policy" in printed


def test_a_miss_exits_1_and_ends_with_the_hint(capsys):
    code, printed = run(capsys, "reinforce", "--set", "G=scan_back(reward, gamma ** 2)", "--only", "values")
    assert code == 1
    assert "wrong discount" in printed.split("REINFORCE fails")[1]


def test_a_spec_without_values_is_read_by_its_returns():
    found = composer.verify("policy_gradient", only="values")
    assert found.labels["target"].measured == "monte-carlo"
    assert found.probes["chain"].status == "passed"
    assert found.probes["two rooms"].status == "not applicable"


def test_a_spec_of_ones_own_passes():
    found = composer.verify(composer.parse_spec(OWN), only="values")
    assert {finding.status for finding in found.findings} == {"passed"}, str(found)


def test_asynchronous_workers_are_set_aside_with_a_note(capsys):
    assert "workers=0" in run(capsys, "a3c", "--only", "rare-prize")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["dqn", "--only", "valeus"], "did you mean `values`"),
        (["dqn", "--set", "target=monte_carlo"], "whole episodes"),
        (["dqn", "--seed", "99999999999"], "out of range"),
    ],
)
def test_bad_input_exits_2(capsys, arguments, words):
    code, printed = run(capsys, *arguments)
    assert code == 2
    assert words in printed


@pytest.mark.slow
@pytest.mark.parametrize("name", builtin_names("algorithms"))
def test_every_shipped_spec_passes(name):
    found = composer.verify(name)
    assert found.passed, str(found)
