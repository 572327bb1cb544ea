"""Any three parts either train or are refused with a rule and a fix."""

from collections import Counter

import pytest

from tests.algorithms.combinations import ACTIONS, COMBINATIONS, combined, refusal
from tests.helpers import assert_takes_training_steps, small, suited


@pytest.mark.parametrize("parts", COMBINATIONS, ids="-".join)
def test_trains_or_is_refused(parts):
    for actions in ACTIONS:
        if error := refusal(parts, actions):
            assert error.rule and error.fix and error.place
        else:
            spec = small(combined(parts))
            assert_takes_training_steps(spec, suited(spec, actions))


def test_how_many_are_refused_and_why():
    errors = [refusal(parts, actions) for parts in COMBINATIONS for actions in ACTIONS]
    assert Counter(error.rule if error else "accepted" for error in errors) == {
        "accepted": 143,
        "missing-port": 88,
        "discrete-actions": 56,
        "continuous-actions": 39,
        "whole-episodes": 39,
        "ordered-data": 19,
    }
