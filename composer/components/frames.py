"""Images in replay: each frame is stored once, and stacks are put together when they are drawn."""

from collections.abc import Mapping

import torch
from torch import Tensor

from composer.components.sources import TICKS
from composer.components.state import State
from composer.components.values import spread
from composer.graph.problem import Problem

_SLOTS_PER_TRUNCATION = 16


class FrameStore:
    """A slot holds the newest frame of `raw`, and the next slot that of `raw_next`.

    The last frame of a truncated episode has no next slot, and goes into a smaller ring of its own. That of a
    terminated episode is not kept: `s_next` is never bootstrapped from there.
    """

    FIELDS = ("raw", "raw_next")

    def __init__(self, problem: Problem, slots: int, envs: int) -> None:
        self.depth = problem.observations.frames
        self.channels = problem.observations.shape[0] // self.depth
        self.slots, self.envs = slots, envs
        self.spare = slots // min(problem.time_limit or _SLOTS_PER_TRUNCATION, _SLOTS_PER_TRUNCATION) + 2

    def store(self, state: State, transition: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Keeps the frames, and returns the rest of the transition."""
        now, after = (transition[field][:, -self.channels :] for field in self.FIELDS)
        env = torch.arange(self.envs, device=state.device)
        pair = (state.count(TICKS) + torch.arange(2, device=state.device)) % self.slots
        state.scatter("data/frame", self.slots, pair, torch.stack([now, after]))
        truncations = state.get("data/truncations", (self.envs,), torch.int64)
        # The ring's next free place takes every frame, and is kept only at a truncation.
        state.scatter("data/last_frame", self.spare * self.envs, truncations % self.spare * self.envs + env, after)
        state["data/truncations"] = truncations + (transition["ended"] & ~transition["terminated"])
        return {field: value for field, value in transition.items() if field not in self.FIELDS} | {"cut": truncations}

    def _truncated(self, state: State, slot: Tensor, env: Tensor) -> Tensor:
        return state["data/ended"][slot, env] & ~state["data/terminated"][slot, env]

    def read(self, state: State, field: str, slot: Tensor, env: Tensor) -> Tensor:
        ahead = int(field == "raw_next")
        back = torch.arange(self.depth - 1, -1, -1, device=slot.device) - ahead
        back = torch.minimum(back, state["data/t"][slot, env][..., None])
        stack = state["data/frame"][(slot[..., None] - back) % self.slots, env[..., None]]
        if ahead:
            final = state["data/last_frame"][state["data/cut"][slot, env] % self.spare * self.envs + env]
            is_final = self._truncated(state, slot, env)[..., None] & (back < 0)
            stack = torch.where(spread(is_final, stack), final[:, :, None], stack)
        return stack.flatten(2, 3)

    def intact(self, state: State, slot: Tensor, env: Tensor) -> Tensor:
        """False for a sequence with a truncation whose last frame has since been overwritten."""
        age = state["data/truncations"][env] - state["data/cut"][slot, env]
        return (~self._truncated(state, slot, env) | (age < self.spare)).all(0).expand_as(slot)
