import pytest

import composer
from composer.study.verify.anatomy import Anatomy
from composer.study.verify.report import first_cause
from composer.study.verify.suite import GROUPS
from tests.verify.faults import FAST, SLOW


def once(spec, settings, group):
    """One attempt, without the longer one that confirms a miss."""
    return GROUPS[group](Anatomy(composer.check(spec, set=settings)), 0, 1)


@pytest.mark.parametrize(("spec", "settings", "group", "words"), FAST)
def test_a_planted_fault_gets_its_hint(spec, settings, group, words):
    assert words in first_cause(once(spec, settings, group)).hint


def test_a_greedy_choice_in_disguise_is_measured_as_off_policy():
    meter, label = once("q_learning", ["v_next=-min(-Q(s_next))"], "on/off meter")
    assert meter.status == "passed"
    assert (label.derived, label.measured, label.status) == ("on-policy", "off-policy", "missed")


@pytest.mark.slow
@pytest.mark.parametrize(("spec", "settings", "words"), SLOW)
def test_a_planted_fault_fails_the_whole_suite(spec, settings, words):
    found = composer.verify(spec, set=settings)
    assert not found.passed
    assert words in found.hint, str(found)
