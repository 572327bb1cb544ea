"""A small environment of any shape, specs cut down to test size, and a run that keeps its own naive log."""

from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

import composer
from composer.spec.library import builtin_names

ALGORITHMS = builtin_names("algorithms")
CONTINUOUS_ONLY = {"crossq", "ddpg", "ddpg_ou", "dpg", "droq", "redq", "sac", "td3", "tqc"}
FEATURES, STATES, CHOICES, DIMENSIONS, TIME_LIMIT = 3, 4, 3, 2, 4

SMALL = {
    **{"envs": 2, "length": 6, "capacity": 40, "batch": 8, "warmup": 12, "workers": 0, "random_steps": 4},
    **{"hidden": [8, 8], "trunk_width": 8, "atom_count": 7, "v_min": -3, "v_max": 3, "quantile_count": 5},
    **{"epochs": 2, "value_epochs": 2, "minibatches": 2, "critic_steps": 2, "cg_iterations": 4, "period": 2},
}


class Wander(gymnasium.Env):
    """Random observations and episode ends. No two rewards are equal, so a reward identifies its transition."""

    def __init__(self, actions: str, observations: str, masked: bool, ending: float) -> None:
        self.masked, self.ending = masked, ending
        self.action_space = {
            "discrete": spaces.Discrete(CHOICES),
            "continuous": spaces.Box(-1, 1, (DIMENSIONS,)),
            "factored": spaces.MultiDiscrete([2, CHOICES]),
        }[actions]
        self.observation_space = {
            "vector": spaces.Box(-2, 3, (FEATURES,)),
            "finite": spaces.Discrete(STATES),
            "image": spaces.Box(0, 255, (4, 4), np.uint8),
        }[observations]

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        if not self.masked:
            return self.observation_space.sample(), {}
        self.allowed = self.np_random.permutation([1, self.np_random.integers(2), 0]).astype(np.int8)
        return self.observation_space.sample(), {"action_mask": self.allowed}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed + 1)
        return self._observe()

    def step(self, action):
        assert not self.masked or self.allowed[action], "a forbidden action was taken"
        reward = self.np_random.normal() + 0.3 * float(np.sum(action))
        observation, info = self._observe()
        return observation, reward, self.np_random.random() < self.ending, False, info


@cache
def wander(
    actions: str = "discrete",
    observations: str = "vector",
    *,
    masked: bool = False,
    ending: float = 0.2,
    limit: int = TIME_LIMIT,
    frames: int | None = None,
) -> composer.Environment:
    def make() -> gymnasium.Env:
        return gymnasium.wrappers.TimeLimit(Wander(actions, observations, masked, ending), limit)

    return composer.Environment(make, frames=frames)


load = cache(composer.load_spec)


def where_read(spec: composer.Spec, settings: Mapping[str, Any]) -> composer.Spec:
    """The spec with those of the settings that it reads."""
    return spec.set({name: value for name, value in settings.items() if name in spec.equations})


def small(spec: str | composer.Spec, **settings: Any) -> composer.Spec:
    """The same equations with tiny networks and batches, which learn within a few steps."""
    spec = load(spec) if isinstance(spec, str) else spec
    if swaps := {kind: settings.pop(kind) for kind in ("source", "target", "learner") if kind in settings}:
        spec = spec.set(swaps)
    return where_read(spec, SMALL).set(settings)


def usual_actions(name: str) -> str:
    return "continuous" if name in CONTINUOUS_ONLY else "discrete"


def classic_env(name: str) -> str:
    if load(name).parts["learner"].name == "tabular":
        return "FrozenLake-v1"
    return "Pendulum-v1" if name in CONTINUOUS_ONLY else "CartPole-v1"


def suited(spec: composer.Spec, actions: str) -> composer.Environment:
    return wander(actions, "finite" if spec.parts["learner"].name == "tabular" else "vector")


def trainer_for(spec: composer.Spec, env: Any, ticks: int, seed: int = 0) -> composer.Trainer:
    """One eager lane that will step each environment `ticks` times."""
    steps = ticks * int(spec.equations["envs"].text)
    return composer.Trainer(spec, env, [seed], steps, backend="eager", device="cpu")


def assert_compiled_matches_eager(name: str, device: str) -> None:
    """Two seeds as one batch, with layers too wide for their products to be rewritten as loops."""
    spec = where_read(small(name), {"hidden": [24, 16], "batch": 32})
    if name == "crossq":
        # A bias before a batch norm can have a gradient of exactly 0, whose rounding Adam would make whole steps of.
        spec = spec.set({"update": spec.equations["update"].text.replace("beta1=0.5", "beta1=0.5, eps=1e-3")})

    def finished(**options: str) -> dict[str, torch.Tensor]:
        with composer.Trainer(spec, classic_env(name), range(2), 60, threads=1, **options) as trainer:
            return {key: buffer.cpu() for key, buffer in trainer.run().machine.snapshot()[0].items()}

    compiled, eager = finished(backend="compiled", device=device), finished(backend="eager", device="cpu")
    torch.testing.assert_close(compiled, eager, rtol=5e-3, atol=5e-4)


def state_of(trainer: composer.Trainer, *prefixes: str, lane: int = 0) -> dict[str, torch.Tensor]:
    """Copies of one lane's buffers: its parameters, unless other prefixes are given."""
    buffers = trainer.machine.buffers
    return {key: buffer[lane].clone() for key, buffer in buffers.items() if key.startswith(prefixes or "parameters/")}


def trained(spec: composer.Spec, env: Any, ticks: int = 12, seed: int = 0) -> dict[str, torch.Tensor]:
    with trainer_for(spec, env, ticks, seed) as trainer:
        return state_of(trainer.run())


def same(first: Mapping[str, torch.Tensor], second: Mapping[str, torch.Tensor], tolerance: float = 0) -> bool:
    return first.keys() == second.keys() and all(
        first[key].shape == second[key].shape and torch.allclose(first[key], second[key], 0, tolerance) for key in first
    )


def assert_takes_training_steps(spec: composer.Spec, env: Any, ticks: int = 7) -> None:
    with trainer_for(spec, env, ticks) as trainer:
        before, after = state_of(trainer), state_of(trainer.run())
        assert all(value.isfinite().all() for value in state_of(trainer, "parameters/", "log/").values())
    assert not same(before, after)


def value_of(trainer: composer.Trainer, *names: str) -> list[torch.Tensor]:
    """Equations or outputs of the source, on the batch that `inspect` draws from the data now stored."""
    frame, nodes = trainer.machine.inspect(0), trainer.graphs[0].names
    return [
        frame.tensor(nodes[name]) if name in nodes else frame.given(SimpleNamespace(op="input", value=name))
        for name in names
    ]


class Logged:
    """Steps a trainer on a real environment, and writes down every transition as the environment gave it."""

    def __init__(self, trainer: composer.Trainer) -> None:
        self.trainer = trainer
        self.log: list[list[SimpleNamespace]] = []  # [tick][env]
        self._by_reward: dict[float, SimpleNamespace] = {}

    def tick(self) -> None:
        before = state_of(self.trainer, "env/")
        self.trainer.advance_to(self.trainer.steps + self.trainer.envs)
        after = state_of(self.trainer, "env/", "data/a_next")
        tick, row = len(self.log), []
        for env in range(self.trainer.envs):
            terminated = bool(after["env/terminated"][env])
            previous = self.log[-1][env] if self.log else None
            step = SimpleNamespace(tick=tick, env=env, t=previous.t + 1 if previous and not previous.ended else 0)
            step.s, step.s_next = before["env/observation"][env], after["env/final"][env]
            step.s_then = after["env/observation"][env]  # the next episode's first, where this one ended
            step.a, step.r = after["env/action"][env], float(after["env/reward"][env])
            step.terminated, step.ended = terminated, terminated or bool(after["env/truncated"][env])
            if "env/mask" in after:
                step.mask, step.mask_next = before["env/mask"][env], after["env/final_mask"][env]
            if "data/a_next" in after:
                step.a_next = after["data/a_next"][tick % len(after["data/a_next"]), env]
            row.append(step)
            self._by_reward[step.r] = step
        self.log.append(row)

    def steps_with(self, rewards: torch.Tensor) -> list[SimpleNamespace]:
        return [self._by_reward[reward] for reward in rewards.flatten().tolist()]

    def following(self, step: SimpleNamespace, most: int) -> list[SimpleNamespace]:
        """A step and the later ones of its episode, `most` in all."""
        steps = [step]
        while len(steps) < most and not steps[-1].ended:
            steps.append(self.log[steps[-1].tick + 1][step.env])
        return steps


def stacked(steps: list[SimpleNamespace], *fields: str) -> list[torch.Tensor]:
    return [torch.stack([torch.as_tensor(getattr(step, field)) for step in steps]) for field in fields]
