"""Reading a graph and adapting a spec, with no training."""

import numpy as np
import pytest

import composer
from composer.envs.finite import evaluate_policy, value_iteration
from composer.spec.library import builtin_names
from composer.study.verify.anatomy import Anatomy, prediction
from composer.study.verify.control import as_table, lqr_gain, random_process
from composer.study.verify.problems import World
from composer.study.verify.settings import GAMMA, Budget, adapted


def anatomy(spec, *settings):
    return Anatomy(composer.check(spec, set=settings))


@pytest.mark.parametrize("name", builtin_names("algorithms"))
def test_adapting_keeps_the_class_and_the_steps(name):
    before = anatomy(name)
    after = composer.check(adapted(before, Budget()))
    assert after.taxonomy.labels == before.checked.taxonomy.labels
    assert [step.component for step in after.graph.steps] == [step.component for step in before.graph.steps]
    assert after.graph.source.workers == 0
    assert not before.values_unknown


@pytest.mark.parametrize(
    ("name", "shown"), [("dqn", "Q(s)[a]"), ("ppo", "V(s)"), ("sac", "Q(s, a)"), ("c51", "Q[a]"), ("reinforce", "None")]
)
def test_the_prediction_is_what_a_loss_compares_with_the_return(name, shown):
    assert repr(prediction(anatomy(name).graph)) == shown


@pytest.mark.parametrize(
    ("spec", "settings", "name"),
    [
        ("sac", [], "alpha"),
        ("sac", ["actor_loss=-alpha * log_prob(pi(s), a_new) - q_new"], "alpha"),
        ("sac", ["alpha=0"], None),
        ("ppo", [], "entropy_weight"),
        ("munchausen_dqn", [], "tau"),
        ("dqn", [], None),
    ],
)
def test_the_temperature_is_found_by_its_place(spec, settings, name):
    assert getattr(anatomy(spec, *settings).temperature, "name", None) == name


@pytest.mark.parametrize(
    "setting", ["G=tanh(reward + discount * v_next)", "error=Q(s)[a] - sqrt(abs(G))", "G=reward - log_prob(act, a)"]
)
def test_a_transformed_return_has_no_known_truth(setting):
    found = composer.verify("dqn", set=[setting], only="values")
    assert {finding.status for finding in found.findings} == {"not applicable"}
    assert not found.passed


def test_the_regulator_gain():
    assert lqr_gain(0.9) == pytest.approx(-0.5884, abs=1e-4)


def test_the_random_process_has_one_best_policy_however_much_is_explored():
    table = as_table(World(random_process(0), discrete=True))
    best = value_iteration(table, GAMMA).policy
    uniform = evaluate_policy(table, np.full(table.rewards.shape, 1 / 3), GAMMA)
    assert (table.backup(uniform, GAMMA).argmax(1) == best).all()
    assert (table.rewards.argmax(1) != best).any()
