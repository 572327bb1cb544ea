"""`extends`, `without` and `--set` are one operation."""

import pytest

import composer
from composer import InputError, load_spec, parse_spec

DESIGN_MUNCHAUSEN = """
title: Munchausen DQN
extends: dqn
target:
  reward: r + 0.9 * clip(tau * log_softmax(Q_targ(s) / tau)[a], -1, 0)
learner:
  tau: 0.03
  v_next: tau * logsumexp(Q_targ(s_next) / tau)
"""


def text(spec, name):
    return spec.equations[name].text


def fingerprint(spec):
    return composer.check(spec).graph.fingerprint


def test_three_ways_to_replace_a_name_agree():
    extended = parse_spec("extends: dqn\nlearner: {period: 1}")
    for other in (load_spec("dqn", without="target_network"), load_spec("dqn", ["learner.period=1"])):
        assert fingerprint(other) == fingerprint(extended) != fingerprint("dqn")
    assert fingerprint(load_spec("dqn", {"period": 1})) == fingerprint(extended)


def test_a_swap_keeps_the_overrides_that_the_new_part_defines():
    spec = load_spec("ppo", {"target.gamma": 0.9}).set(["target=monte_carlo", "source=episodes"])
    assert (text(spec, "gamma"), text(spec, "envs")) == ("0.9", "4")
    assert "lam" not in spec.definitions and "v_next" not in spec.equations
    assert composer.check(spec).taxonomy.labels == {"data": "on-policy", "learner": "policy", "target": "monte-carlo"}


def test_the_order_of_settings_does_not_matter():
    assert text(load_spec("dqn", ["target.n=5", "target=n_step"]), "n") == "5"


def test_parts_are_found_beside_the_file_that_names_them(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/halved.yaml").write_text("extends: td\ndefine: {reward: r / 2}\nwithout: {halving: {reward: r}}")
    (tmp_path / "base.yaml").write_text("extends: dqn\ntarget: parts/halved.yaml")
    (tmp_path / "child.yaml").write_text("extends: base.yaml\ntarget: {gamma: 0.5}")
    spec = load_spec(tmp_path / "child.yaml")
    assert (text(spec, "reward"), text(spec, "gamma"), text(spec.without("halving"), "reward")) == ("r / 2", "0.5", "r")


def test_an_inline_part_and_its_swap():
    spec = parse_spec("source: replay\nlearner: q_learning\ntarget: {gamma: 0.7, G: r + gamma * v_next}")
    swapped = spec.set({"target": "td"})
    assert spec.parts["target"].name == "inline"
    assert (text(swapped, "gamma"), text(swapped, "G")) == ("0.7", "reward + discount * v_next")


@pytest.mark.parametrize("parents", ["[sac, multi_step]", "[multi_step, sac]"])
def test_an_overlay_goes_on_top_wherever_it_is_listed(parents):
    assert parse_spec(f"extends: {parents}").parts["target"].name == "n_step"


def test_siblings_that_disagree_are_both_named_unless_the_child_decides():
    with pytest.raises(InputError, match=r"`double_dqn`.*`munchausen_dqn` give `v_next` different"):
        parse_spec("extends: [double_dqn, munchausen_dqn]")
    assert text(parse_spec("extends: [double_dqn, munchausen_dqn]\nlearner: {v_next: 0}"), "v_next") == "0"
    spec = parse_spec("extends: dqn\nwithout: {a: {lr: 1}, b: {lr: 2}}")
    with pytest.raises(InputError, match=r"`without a`.*`without b`"):
        spec.without("a", "b")


def test_a_slip_in_a_parent_is_found(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: dqn\nlearner:\n  perriod: 3")
    (tmp_path / "child.yaml").write_text("extends: base.yaml")
    with pytest.raises(InputError, match=r"base.yaml:3: nothing reads `perriod`(.|\n)*`period`"):
        load_spec(tmp_path / "child.yaml")


def test_a_setting_that_would_change_nothing_is_refused():
    with pytest.raises(InputError, match="nothing reads `v_next`"):
        load_spec("dqn", ["source=episodes", "target=monte_carlo", "v_next=0"])
    with pytest.raises(InputError, match="no effect"):
        composer.check("dqn", set={"priority_exponent": 1})


@pytest.mark.parametrize("name", ["ppo", "rainbow", "td3"])
def test_a_resolved_spec_stands_alone(name):
    spec = load_spec(name)
    assert composer.check(parse_spec(spec.to_yaml())).graph.structure == composer.check(spec).graph.structure
    assert fingerprint(parse_spec(spec.to_yaml())) == fingerprint(spec)


def test_a_new_idea_needs_no_python():
    assert fingerprint(parse_spec(DESIGN_MUNCHAUSEN)) == fingerprint("munchausen_dqn")
    with composer.Trainer(parse_spec(DESIGN_MUNCHAUSEN), "CartPole-v1", [0], 1_010, backend="eager") as trainer:
        assert trainer.run().read().losses["loss"][0] > 0
