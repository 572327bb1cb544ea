import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import composer
from composer.cli.main import main
from composer.spec.library import builtin_names
from composer.study.analysis import contrasted
from composer.study.batching import make_batches
from composer.study.options import command_line

PPO = "spec: ppo\nenv: CartPole-v1\n"


@pytest.mark.parametrize("name", builtin_names("studies"))
def test_shipped_studies_pass_the_preflight_and_a_dry_run_writes_nothing(name):
    study = composer.ablate(name, dry_run=True)
    assert "runs to train" in study.preflight and "warning" not in study.preflight
    assert not list(Path().iterdir())


def test_by_default_every_idea_is_left_out_with_ten_seeds(plan_of):
    plan = plan_of(PPO)
    assert list(plan.variants) == ["base", *(f"without {idea}" for idea in composer.load_spec("ppo").ideas)]
    assert list(plan.seeds) == list(range(10))


def test_add_one_is_compared_with_the_spec_that_has_none(plan_of):
    plan = plan_of("spec: td3\nenv: Pendulum-v1\nadd_one: all")
    only = plan.variants["only delay"]
    assert (only.without, only.against) == (("smoothing", "twin_critics"), "none of the 3")
    assert "+ delay: 2" in plan.describe()


def test_a_factorial_recovers_planted_effects_and_interactions(plan_of):
    plan = plan_of("spec: td3\nenv: Pendulum-v1\nfactorial: all")
    scores = {}
    for name, variant in plan.variants.items():
        twin, delay = ("twin_critics" not in variant.without), ("delay" not in variant.without)
        scores[name] = np.arange(10.0) + 10 * twin + 6 * twin * delay
    found = {effect.name: contrasted(effect, scores, plan.level, 0).difference for effect in plan.effects}
    assert {name: size for name, size in found.items() if size} == {
        "twin_critics": 13,
        "delay": 3,
        "twin_critics × delay": 6,
    }
    assert plan.level == 0.05 / 14


def test_the_preflight_shows_equations_pruning_and_taxonomy(plan_of):
    plan = plan_of(
        PPO + "vary: {target: [lambda_return, td]}\nvariants: {mc: {set: {target: monte_carlo, source: episodes}}}"
    )
    assert list(plan.variants) == ["base", "target=td", "mc"]
    assert plan.skipped == {"target=lambda_return": "this is the base"}
    for line in ("+ G: reward + discount * v_next", "pruned: lam, trace", "taxonomy, target: td -> monte-carlo"):
        assert line in plan.describe()


def test_specs_are_found_beside_the_study_file(tmp_path):
    (tmp_path / "sub").mkdir()
    Path("sub/mine.yaml").write_text("extends: dqn\nlearner: {lr: 0.1}")
    Path("sub/s.yaml").write_text("spec: dqn\nenv: CartPole-v1\ncompare: [mine.yaml, ppo]")
    assert "+ lr: 0.1" in composer.ablate("sub/s.yaml", dry_run=True).preflight


def test_an_inherited_idea_that_changes_nothing_is_skipped_but_the_users_own_is_refused(plan_of):
    Path("mine.yaml").write_text("extends: dqn\nlearner: {period: 1}")
    assert list(plan_of("spec: mine.yaml\nenv: CartPole-v1").skipped) == ["without target_network"]
    Path("mine.yaml").write_text("extends: dqn\nwithout:\n  nothing: {gamma: 0.99}")
    with pytest.raises(composer.InputError, match=r"mine\.yaml:3: .*computes the same as the base"):
        plan_of("spec: mine.yaml\nenv: CartPole-v1")


@pytest.mark.parametrize(
    ("third_line", "message"),
    [
        ("leave_one_out: [cliping]", "did you mean `clipping`"),
        ("leave_one_out: [clipping, clipping]", "listed twice"),
        ("factorial: [clipping]", "at least 2 ideas"),
        ("groups: {g: [clipping]}\nfactorial: [g, clipping]", "both remove `clipping`"),
        ("stepz: 3", "did you mean `steps`"),
        ("seeds: 1", "at least 2 seeds"),
        ("steps: many", "steps"),
        ("margin: nan", "such as 5%"),
        ("vary: {learner.lrr: [1]}", "nothing reads `lrr`"),
        ("vary: {lr: ['1 +']}", "cannot read"),
        ("vary: {lr: []}", "at least 1"),
        ("vary: {gamma: [0.99]}", "computes the same as the base"),
        ("variants: {renamed: {set: {g: 0.99, gamma: g}}}", "computes the same as the base"),
        ("variants: {base: {without: clipping}}", "two variants are called"),
        ("compare: nosuch", "no built-in algorithm"),
        (f"grid: {{lr: {list(range(20))}, gamma: {list(range(20))}}}", "limit of 256 variants"),
    ],
)
def test_bad_studies_are_refused_at_their_line(plan_of, third_line, message):
    with pytest.raises(composer.InputError, match=message) as raised:
        plan_of(PPO + third_line)
    assert str(raised.value.place) == f"study.yaml:{3 + third_line.count(chr(10))}"


def test_a_variant_that_cannot_work_is_named(plan_of):
    with pytest.raises(composer.InputError, match="variant `target=monte_carlo` on CartPole-v1"):
        plan_of("spec: dqn\nenv: CartPole-v1\nvary: {target: [monte_carlo]}")


def test_a_study_file_never_imports_code(plan_of, monkeypatch, tmp_path):
    Path("planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(composer.InputError, match="--import planted"):
        plan_of("spec: dqn\nenv: planted:CartPole-v1")
    assert "planted" not in sys.modules
    assert composer.ablate("study.yaml", imports=["planted"], dry_run=True).preflight
    del sys.modules["planted"]


def test_numbers_share_a_batch_and_shapes_do_not(plan_of):
    plan = plan_of(PPO + "seeds: 5\nvary: {gamma: [0.9, 0.95], epochs: [2], hidden: [[32]]}")
    assert [len(lanes) for lanes in make_batches(plan, "cpu")] == [15, 5, 5]
    asynchronous = plan_of("spec: a3c\nenv: CartPole-v1\nseeds: 3\nleave_one_out: asynchrony")
    assert [len(lanes) for lanes in make_batches(asynchronous, "cpu")] == [3, 1, 1, 1]


def test_an_interrupted_study_keeps_its_batches(plan_of):
    plan = plan_of(PPO + "seeds: 7\nbatch: 3\nvary: {gamma: [0.9]}")
    batches = make_batches(plan, "cpu")
    for skipped in range(len(batches)):
        left = batches[:skipped] + batches[skipped + 1 :]
        assert make_batches(plan, "cpu", set(batches[skipped]), batches) == left


def test_the_repeating_command_gives_the_same_study(capsys):
    Path("it's $(mine).yaml").write_text("extends: ppo")
    options = {
        "env": composer.Environment("Acrobot-v1", {"max_episode_steps": 9}),
        "without": ["clipping", "annealing"],
        "design": ["factorial"],
        "vary": {"learner.hidden": [[8, 8], [4]], "lr": ["linear(1e-2, 0)"]},
        "set": {"gamma": 0.9},
        "seeds": 7,
    }
    with pytest.raises(SystemExit) as raised:
        main([*shlex.split(command_line("it's $(mine).yaml", options))[1:], "--dry-run"])
    assert raised.value.code == 0
    assert capsys.readouterr().out == composer.ablate("it's $(mine).yaml", **options, dry_run=True).preflight + "\n"


@pytest.mark.parametrize(
    "words",
    [
        "ppo",
        "ppo --env Nowhere-v0",
        "ppo --env CartPole-v1 --design half",
        "ppo --env CartPole-v1 --vary lr",
        "ppo --env CartPole-v1 --steps 0",
        "ppo --env CartPole-v1 --address here",
        "ppo --env CartPole-v1 --device tpu",
        "ppo --env CartPole-v1,Acrobot-v1 --margin 20",
    ],
)
def test_bad_options_exit_2_and_write_nothing(words, capsys):
    with pytest.raises(SystemExit) as raised:
        main(["ablate", *words.split()])
    assert raised.value.code == 2 and capsys.readouterr().err.startswith("error: ")
    assert not list(Path().iterdir())
