import pytest

from tests.helpers import ALGORITHMS, assert_compiled_matches_eager

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ALGORITHMS)
def test_compiled_and_batched_matches_eager(name):
    assert_compiled_matches_eager(name, "cpu")
