"""A tensor environment seen as one Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from composer.components.noise import Noise
from composer.envs.faults import blaming
from composer.envs.tensor import State, TensorEnv
from composer.errors import InputError
from composer.graph.problem import Problem


class TensorAdapter(gymnasium.Env):
    def __init__(self, tensor: TensorEnv) -> None:
        self.tensor = tensor
        seen, actions = tensor.problem.observations, tensor.problem.actions
        if seen.kind == "finite":
            self.observation_space = spaces.MultiDiscrete(list(seen.sizes))
        elif seen.kind == "image":
            self.observation_space = spaces.Box(0, seen.brightest, seen.shape, np.uint8)
        else:
            self.observation_space = spaces.Box(-np.inf, np.inf, seen.shape, np.float32)
        if not actions.discrete:
            self.action_space = spaces.Box(np.array(actions.low), np.array(actions.high), dtype=np.float64)
        elif len(actions.factors) == 1:
            self.action_space = spaces.Discrete(actions.size)
        else:
            self.action_space = spaces.MultiDiscrete(list(actions.factors))
        self._state: State = {}
        self._key, self._count = torch.zeros(2, dtype=torch.int64), 0

    def _noise(self) -> Noise:
        self._count += 1
        return Noise(self._key, torch.tensor(self._count), "environment")

    def _observe(self) -> np.ndarray:
        return self.tensor.observe(self._state)[0].numpy().copy()

    def _in_policy_scale(self, action: Any) -> torch.Tensor:
        actions = self.tensor.problem.actions
        if actions.discrete:
            return torch.tensor([np.ravel_multi_index(tuple(np.ravel(action)), actions.factors)])
        low, high = np.array(actions.low), np.array(actions.high)
        low[actions.unbounded], high[actions.unbounded] = -1, 1
        scaled = (np.ravel(action) - (low + high) / 2) / np.where(high > low, (high - low) / 2, 1)
        return torch.from_numpy(scaled).float()[None]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._key, self._count = torch.from_numpy(self.np_random.integers(1 << 32, size=2)), 0
        self._state = self.tensor.reset(1, self._noise())
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._state, reward, terminated = self.tensor.step(self._state, self._in_policy_scale(action), self._noise())
        return self._observe(), float(reward), bool(terminated), False, {}


def adapt(tensor: TensorEnv) -> gymnasium.Env:
    env, limit = TensorAdapter(tensor), tensor.problem.time_limit
    return env if limit is None else gymnasium.wrappers.TimeLimit(env, limit)


def check_protocol(tensor: TensorEnv, name: str) -> None:
    """Take one step, so that a wrong shape is reported here and not from inside a trace."""
    problem, n = tensor.problem, 3
    if not isinstance(problem, Problem):
        raise InputError(f"the `problem` of `{name}` is not a Problem", "build it with composer.graph.problem.Problem")
    if problem.actions.masked:
        raise InputError(f"the tensor environment `{name}` declares action masks", "masks need a Gymnasium environment")

    def expect(what: str, value: Any, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        found = f"{value.dtype} {list(value.shape)}" if isinstance(value, torch.Tensor) else type(value).__name__
        if found != f"{dtype} {list(shape)}":
            raise InputError(f"for {n} environments, {what} of `{name}` is {found}", f"return {dtype} {list(shape)}")

    noise = Noise(torch.zeros(2, dtype=torch.int64), torch.tensor(0), "environment")
    action = torch.zeros(n, dtype=torch.int64) if problem.actions.discrete else torch.zeros(n, problem.actions.size)
    with blaming(name, "on a trial step"):
        state = tensor.reset(n, noise)
        if not isinstance(state, dict) or not all(isinstance(value, torch.Tensor) for value in state.values()):
            raise InputError(f"`reset` of `{name}` does not return a dict of tensors", "return {name: tensor}")
        after, reward, terminated = tensor.step(state, action, noise)
        for key, value in state.items():
            expect(f"`{key}` after `reset`", value, (n, *value.shape[1:]), value.dtype)
            expect(f"`{key}` after `step`", after.get(key), tuple(value.shape), value.dtype)
        if extra := after.keys() - state.keys():
            raise InputError(f"`step` of `{name}` adds `{min(extra)}` to the state", "return it from `reset` too")
        expect("the reward", reward, (n,), torch.float32)
        expect("the termination flag", terminated, (n,), torch.bool)
        seen = problem.observations
        expect("the observation", tensor.observe(after), (n, *seen.shape), getattr(torch, seen.dtype))
