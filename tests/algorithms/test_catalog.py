"""The shipped specs: their classes, their ideas, their settings and their overlays."""

import itertools
import json
from functools import cache

import pytest
from torch.testing import assert_close

import composer
from composer.cli.authoring import list_specs
from composer.spec.library import ROOT
from tests.helpers import (
    ALGORITHMS,
    CONTINUOUS_ONLY,
    assert_takes_training_steps,
    load,
    same,
    small,
    state_of,
    suited,
    trained,
    trainer_for,
    usual_actions,
    wander,
    where_read,
)

CLASSES = {
    ("off-policy", "value", "td"): "q_learning dqn double_dqn dueling_dqn per_dqn nstep_dqn noisy_dqn c51 qr_dqn "
    "rainbow munchausen_dqn pqn retrace",
    ("on-policy", "value", "td"): "sarsa expected_sarsa",
    ("on-policy", "value", "monte-carlo"): "mc_control",
    ("on-policy", "policy", "monte-carlo"): "policy_gradient reinforce reinforce_baseline ppo_mc trpo_mc",
    ("on-policy", "actor-critic", "td"): "actor_critic q_actor_critic a2c a3c trpo ppo ppo_penalty",
    ("off-policy", "actor-critic", "td"): "dpg ddpg ddpg_ou td3 sac discrete_sac redq droq crossq tqc vtrace",
}
RAINBOW = ("double", "dueling", "priorities", "multi_step", "noise", "distributional")


def test_the_listed_classes_are_those_of_the_literature(capsys):
    list_specs(as_json=True)
    listed = json.loads(capsys.readouterr().out)["algorithms"]
    found = {
        entry["name"]: tuple(entry["taxonomy"][axis] for axis in ("data", "learner", "target")) for entry in listed
    }
    assert found == {name: labels for labels, names in CLASSES.items() for name in names.split()}
    assert {entry["name"] for entry in listed if entry["actions"] == ["continuous"]} == CONTINUOUS_ONLY


def test_every_shipped_file_fits_on_a_screen():
    assert max(len(path.read_text().splitlines()) for path in ROOT.glob("[alost]*/*.yaml")) <= 40


def checked(name, spec):
    return composer.check(spec, suited(spec, usual_actions(name)))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_each_idea_can_be_removed_and_each_removal_is_another_algorithm(name):
    spec = load(name)
    whole = checked(name, spec)
    assert spec.paper and spec.ideas and not spec.claims and not whole.warnings
    seen = {whole.graph.fingerprint: "nothing"}
    for idea in spec.ideas:
        assert seen.setdefault(checked(name, spec.without(idea)).graph.fingerprint, idea) == idea


def first_owners(entries):
    """One algorithm for each line of a shipped file, however many inherit that line."""
    owners = {}
    for name in sorted(ALGORITHMS, key=lambda name: len(load(name).parents)):
        for key, place in entries(load(name)):
            owners.setdefault((key, place), (name, key))
    return list(owners.values())


def ideas_of(spec):
    return [(idea, next(iter(change.entries().values())).place) for idea, change in spec.ideas.items()]


def numbers_of(spec):
    numbers = [found for found in spec.equations.values() if found.text.lstrip("-")[0].isdigit() and not found.mentions]
    return [(found.name, found.place) for found in numbers]


def lively(name):
    """Small, and with every limit tight enough to matter within a few steps."""
    tight = {
        "max_norm": 0.01,
        "clip_range": 0.001,
        "capacity": 16,
        "lr": 0.07,
        "n": 2,
        "sequence": 3 if name == "retrace" else 1,
    }
    return where_read(small(name), tight | {"period": 100} if name == "double_dqn" else tight)


def outcome(name, spec):
    return trained(spec, suited(spec, usual_actions(name)), ticks=49 if "table()" in spec.to_yaml() else 19)


@cache
def unchanged(name):
    return outcome(name, lively(name))


@pytest.mark.parametrize(("name", "idea"), [pair for pair in first_owners(ideas_of) if pair[1] != "asynchrony"])
def test_removing_an_idea_changes_what_is_learned(name, idea):
    found = outcome(name, lively(name).without(idea))
    assert all(value.isfinite().all() for value in found.values())
    assert not same(found, unchanged(name))


OTHER_VALUES = {"warmup": 18, "horizon": 1, "interval": 4, "capacity": 8, "kl_goal": 100, "random_steps": 10}
OTHER_VALUES |= {"rho_max": 0.5, "c_max": 0.5, "step_weight": 1e-3, "entropy_weight": 0.5, "clip_range": 10}


def settings_to_vary():
    pairs = first_owners(numbers_of)
    once = {(load(name).parts[load(name).part_of(key)].name, key): (name, key) for name, key in reversed(pairs)}
    needs = {"priority_exponent": "per_dqn", "burn_in": "retrace"}
    return [(needs.get(key, name), key) for name, key in once.values() if key != "workers"]


@pytest.mark.parametrize(("name", "setting"), settings_to_vary())
def test_changing_a_setting_changes_what_is_learned(name, setting):
    now = float(lively(name).equations[setting].text)
    other = OTHER_VALUES.get(setting, int(now) + 1 if now.is_integer() and setting != "gamma" else now / 2)
    assert not same(outcome(name, lively(name).set({setting: other})), unchanged(name))


@pytest.mark.parametrize(
    "removed",
    [c for size in range(7) for c in itertools.combinations(RAINBOW, size)],
    ids=lambda c: "-".join(c) or "all",
)
def test_every_combination_of_rainbows_ideas_trains(removed):
    assert_takes_training_steps(small("rainbow").without(*removed), wander())


def test_rainbow_without_all_six_is_dqn():
    stripped = load("rainbow").without(*RAINBOW)
    assert checked("dqn", stripped).graph.fingerprint == checked("dqn", load("dqn")).graph.fingerprint
    ours, theirs = (trainer_for(spec, wander(), 12) for spec in (small(stripped, atom_count=0), small("dqn")))
    with ours, theirs:
        # First weights are drawn by a model's name, and Rainbow calls this one `scores`.
        for key, weights in zip(state_of(ours), state_of(theirs).values(), strict=True):
            ours.machine.buffers[key][0] = weights
        assert_close(list(state_of(ours.run()).values()), list(state_of(theirs.run()).values()), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["dqn", "td3", "sac"])
@pytest.mark.parametrize("overlay", ["priorities", "multi_step", "quantile_critic", "normalization"])
def test_an_overlay_goes_on_in_a_line_and_its_ideas_take_it_off(name, overlay):
    spec = composer.parse_spec(f"extends: [{name}, {overlay}]")
    assert_takes_training_steps(small(spec), wander(usual_actions(name)))
    bare = spec.without(*spec.ideas.keys() - load(name).ideas.keys())
    env = wander(usual_actions(name))
    assert same(trained(small(bare), env, ticks=7), trained(small(name), env, ticks=7))


def test_conflicting_overlays_are_an_error_that_names_both():
    with pytest.raises(composer.InputError, match=r"(?s)double_dqn.*munchausen_dqn.*v_next"):
        composer.parse_spec("extends: [double_dqn, munchausen_dqn]")
