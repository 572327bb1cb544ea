import functools
import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from composer.envs.environment import Environment
from composer.envs.host import HostEnvs, environment_seed
from composer.errors import InputError, RunError
from tests.envs.samples import Faulty, Recording, vector_of

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


def history(environment, seeds=(4,), envs=3, steps=25, **options):
    """Every array after each step, as [step, seed, environment, ...], with the observation acted on as `before`."""
    with HostEnvs(environment, seeds, envs, **options) as host:
        addresses = [array.ctypes.data for array in host.arrays.values()]
        host.reset()
        rows = []
        for step in range(steps):
            before = host.arrays["observation"].copy()
            host.arrays["action"][...] = (step + np.arange(envs)) % 2
            host.step()
            rows.append({"before": before, **{name: array.copy() for name, array in host.arrays.items()}})
        assert addresses == [array.ctypes.data for array in host.arrays.values()]
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


@functools.cache
def reference(masks=None, frames=1):
    return history(Environment(Recording, {"masks": masks}, frames=frames))


@pytest.mark.parametrize("masks", ["info", "method"])
def test_transitions_are_true_although_the_environment_reuses_its_arrays(masks):
    seen = reference(masks)
    tag, time = seen["before"][..., 0], seen["before"][..., 1]
    np.testing.assert_array_equal(seen["final"], np.stack([tag, time + 1, seen["action"] + 5], -1))
    np.testing.assert_array_equal(seen["reward"], seen["action"] + 5)
    ended = time == tag % 4
    np.testing.assert_array_equal(seen["terminated"], ended & (tag % 3 != 0))  # also where both flags were set
    np.testing.assert_array_equal(seen["truncated"], ended & (tag % 3 == 0))
    assert seen["truncated"].any() and not seen["observation"][ended][:, 1:].any()
    np.testing.assert_array_equal(seen["observation"][~ended], seen["final"][~ended])
    for mask, observation in (("mask", "observation"), ("final_mask", "final")):
        np.testing.assert_array_equal(seen[mask].argmin(-1), seen[observation][..., :2].sum(-1) % 3)


@pytest.mark.parametrize("masks", [None, "info", "method"])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_every_vector_environment_gives_the_same_transitions(kind, mode, masks):
    vector = vector_of(kind, mode, masks)
    np.testing.assert_equal(history(Environment(vector)), reference(masks))
    vector.close()


def test_a_vector_without_shared_memory_adds_no_filler_step():
    environment = Environment(lambda: vector_of(AsyncVectorEnv, AutoresetMode.NEXT_STEP, shared_memory=False))
    np.testing.assert_equal(history(environment), reference())


def test_a_vector_factory_serves_any_number_of_seeds_and_environments():
    environment = Environment(vector_of, {"kind": SyncVectorEnv, "mode": AutoresetMode.NEXT_STEP}, frames=2)
    for purpose in ("train", "evaluate"):
        expected = history(Environment(Recording, frames=2), (1, 2), 5, purpose=purpose)
        np.testing.assert_equal(history(environment, (1, 2), 5, purpose=purpose), expected)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
def test_vector_wrappers_apply_to_training_and_evaluation(mode):
    vector = gymnasium.wrappers.vector.TransformReward(vector_of(SyncVectorEnv, mode), lambda reward: -reward)
    environment = Environment(vector)
    np.testing.assert_equal(history(environment), {**reference(), "reward": -reference()["reward"]})
    seen = history(environment, purpose="evaluate")
    np.testing.assert_array_equal(seen["reward"], -5 - seen["action"])
    np.testing.assert_array_equal(seen["final"][..., :2], seen["before"][..., :2] + [0, 1])


def test_vectors_that_cannot_serve_are_refused():
    for vector in (
        gymnasium.make_vec("CartPole-v1", 3),
        gymnasium.wrappers.vector.NormalizeObservation(gymnasium.make_vec("CartPole-v1", 3, "sync")),
    ):
        with pytest.raises(InputError, match="filler step"):
            HostEnvs(Environment(vector), [0], 3)
    environment = Environment(gymnasium.make_vec("CartPole-v1", 3, "sync"))
    with pytest.raises(InputError, match=r"source\.envs=3"):
        HostEnvs(environment, [0], 4)
    with pytest.raises(InputError, match="2 seeds"):
        HostEnvs(environment, [0, 1], 3)


def test_workers_give_the_same_transitions_and_know_ids_registered_here(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Recording-v0", lambda: Recording("method"))
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    np.testing.assert_equal(history(Environment(spec.id, frames=2), workers=2), reference("method", 2))


def test_stacked_frames_match_the_single_environment():
    environment, seen = Environment(Recording, frames=3), reference(frames=3)
    env, encode = environment.make(), environment.codec.encode
    observation, _ = env.reset(seed=environment_seed(4, "train", 0))
    assert encode(observation).tolist() == [observation[0][0], 0, 0] * 3
    for before, action, final in zip(*(seen[name][:, 0, 0] for name in ("before", "action", "final")), strict=True):
        np.testing.assert_array_equal(encode(observation), before)
        observation, _, terminated, truncated, _ = env.step(environment.codec.decode(action))
        np.testing.assert_array_equal(encode(observation), final)
        if terminated or truncated:
            observation, _ = env.reset()


def test_a_seed_ignores_its_neighbours_and_shares_no_stream():
    together = history(Environment(Recording), (3, 4))
    np.testing.assert_equal({name: array[:, 1:] for name, array in together.items()}, reference())
    cases = list(itertools.product(range(8), ("train", "evaluate"), range(8), range(2)))
    assert len({environment_seed(*case) for case in cases}) == len(cases)
    with HostEnvs(Environment(Recording), [4], 3) as host:
        host.reset(attempt=1)
        assert (host.arrays["observation"][..., 0] != reference()["before"][0, ..., 0]).all()


def fail(fault, action=0.0, workers=0):
    with HostEnvs(Environment(Faulty, {"fault": fault}), [9], 1, workers=workers) as host:
        host.reset()
        host.arrays["action"][...] = action
        for _ in range(3):
            host.step()


@pytest.mark.parametrize("workers", [0, 1])
def test_an_exception_is_shown_as_the_environments(workers):
    with pytest.raises(RunError, match=r"its own code at step 3 \(seed 9, environment 0\)") as caught:
        fail("raise", workers=workers)
    assert 'raise KeyError("lost the plot")' in caught.value.cause and "serial.py" not in caught.value.cause


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan", "gave nan as entry 1 of the observation at step 3"),
        ("inf", "gave inf as the reward at step 3"),
        ("shape", "does not fit its spaces at step 3"),
    ],
)
def test_bad_values_are_named(fault, message):
    with pytest.raises(RunError, match=message):
        fail(fault)


def test_a_diverged_seed_is_not_blamed_on_the_environment():
    fail("nan", action=np.nan)


def test_a_dead_worker_stops_the_run():
    with pytest.raises(RunError, match="exit status 7"):
        fail("exit", workers=1)


def test_an_interrupt_stops_the_workers(monkeypatch):
    host = HostEnvs(Environment(Recording), [0], 1, workers=1)
    host.reset()
    pool = host._steppers[0]

    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(pool._pipes[0], "recv_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        host.step()
    assert pool._processes[0].poll() == 0


def test_an_observation_outside_a_discrete_space_is_named():
    def shifted(env):
        return gymnasium.wrappers.TransformObservation(env, lambda state: state - 1, None)

    with pytest.raises(RunError, match="gave -1 as entry 0 of the observation on reset"):
        history(Environment("FrozenLake-v1", wrappers=[shifted]))
