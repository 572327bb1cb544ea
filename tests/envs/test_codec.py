import json

import numpy as np
import pytest
from gymnasium import spaces

from composer.envs.codec import Codec
from composer.errors import InputError
from composer.graph.problem import Observations

ANY = spaces.Discrete(2)


def codec(observation=ANY, action=ANY, **options):
    """Always through JSON, so that every test also covers a saved codec."""
    made = Codec.from_spaces(observation, action, **options)
    loaded = Codec.from_json(json.loads(json.dumps(made.to_json(), allow_nan=False)))
    assert (loaded.observations, loaded.actions) == (made.observations, made.actions)
    return loaded


def test_finite_observations_count_from_zero():
    finite = codec(spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([[2, 4]], start=[[1, 5]])]))
    assert finite.observations == Observations("finite", (3,), (3, 2, 4))
    stored = finite.encode((-1, np.array([[2, 8]])))
    assert (stored.tolist(), stored.dtype) == ([0, 1, 3], np.int64)


def test_nested_observations_follow_the_key_order_of_the_space():
    inner = spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)])
    nested = codec(spaces.Dict([("z", spaces.Box(-9, 9, (1, 2))), ("a", inner)]))
    stored = nested.encode({"a": (3, [1, 0]), "z": np.array([[7.0, 8.0]])})
    assert (stored.tolist(), stored.dtype) == ([7, 8, 0, 0, 1, 1, 0], np.float32)


@pytest.mark.parametrize(
    ("shape", "axes"), [((6, 5, 3), (2, 0, 1)), ((4, 8, 8), (0, 1, 2)), ((4, 4, 7), (2, 0, 1)), ((7, 4, 4), (0, 1, 2))]
)
def test_images_are_stored_channels_first(shape, axes):
    space = spaces.Box(0, 255, shape, np.uint8, seed=0)
    picture = space.sample()
    np.testing.assert_array_equal(codec(space).encode(picture), picture.transpose(axes), strict=True)


def test_frames_of_a_flat_image_become_channels():
    stacked = codec(spaces.Box(0, 1, (2, 3), bool), frames=2)
    assert stacked.observations == Observations("image", (2, 2, 3), brightest=1, frames=2)
    assert stacked.encode([np.zeros((2, 3), bool), np.ones((2, 3), bool)]).sum((1, 2)).tolist() == [0, 6]


def test_bounded_actions_are_scaled_and_others_only_clipped():
    box = codec(action=spaces.Box(np.float32([[2, -10], [0, -np.inf]]), np.float32([[6, -1], [np.inf, np.inf]])))
    np.testing.assert_allclose(box.decode(np.float32([-0.5, 1 / 3, 5, -70])), [[3, -4], [5, -70]], rtol=1e-6)
    assert box.decode(np.float32([9, -9, -5, 70])).tolist() == [[6, -10], [0, 70]]


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-3, 8, (2,), np.int16),
        spaces.Box(0.1, 0.7, (), np.float64),
        spaces.Box(0, np.inf, (2,)),
        spaces.Box(np.finfo("f").min, np.finfo("f").max, (2,)),
    ],
)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 0.3, 1, -1, 1e30])
def test_any_number_decodes_into_the_space(space, value):
    box = codec(action=space)
    action = box.decode(np.full(box.actions.size, value, np.float32))
    assert space.contains(action) and np.isfinite(action).all()


@pytest.mark.parametrize(
    "space",
    [spaces.Discrete(4, start=-2), spaces.MultiDiscrete([[2], [3]], start=[[1], [-1]]), spaces.MultiBinary([2, 2])],
)
def test_indices_list_every_discrete_action_in_row_major_order(space):
    discrete = codec(action=space)
    actions = [discrete.decode(np.array(index)) for index in range(discrete.actions.size)]
    listed = [tuple(np.ravel(action)) for action in actions]
    assert listed == sorted(set(listed)) and all(map(space.contains, actions))
    assert space.contains(discrete.decode(np.array(-(2**63))))


@pytest.mark.parametrize("mask", [[0, 1, 1, 0, 1], (np.array([0, 1]), np.array([1, 0, 1])), [0, 0, 0, 1, 0, 1]])
def test_masks_of_factors_combine(mask):
    assert np.flatnonzero(codec(action=spaces.MultiDiscrete([2, 3])).encode_mask(mask)).tolist() == [3, 5]


@pytest.mark.parametrize(
    ("observation", "action", "message"),
    [
        (spaces.Dict(goal=spaces.Text(5)), ANY, "Text at .'goal'."),
        (ANY, spaces.Tuple([ANY]), "actions of type Tuple"),
        (ANY, spaces.MultiBinary(30), "combinations"),
    ],
)
def test_unsupported_spaces_are_named(observation, action, message):
    with pytest.raises(InputError, match=message):
        codec(observation, action)
