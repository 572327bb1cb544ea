"""A trained algorithm's equations outside training: acting without exploration, and reading values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from composer.compiler.frame import Frame, inputs
from composer.compiler.modules import flat_models
from composer.compiler.stage import StageState
from composer.graph.graph import Graph
from composer.graph.nodes import Node

_NUMBERS = "numbers/all"
LEARNED = ("parameters/", "statistics/", "memory/", "clock/")  # all that a policy needs of a run's state


class _LaneState(StageState):
    def number(self, node: Node) -> Tensor:
        return self[_NUMBERS][self.graph.position[node]] if node in self.graph.position else super().number(node)


class Inference:
    """Takes buffers and observations with the lane as their first axis. Observations are in their stored form."""

    def __init__(self, graphs: Sequence[Graph], buffers: Mapping[str, Tensor]) -> None:
        self.graph, self.lanes = graphs[0], len(graphs)
        self.models = flat_models(self.graph)
        self.buffers = {key: buffer for key, buffer in buffers.items() if key.startswith(LEARNED)}
        self.device = next(iter(self.buffers.values())).device
        numbers = [[n.value if isinstance(n.value, int | float) else 0 for n in graph.nodes] for graph in graphs]
        self.buffers[_NUMBERS] = torch.tensor(numbers, dtype=torch.float64, device=self.device)

    def frame(self, buffers: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> Frame:
        """One lane's frame. `given` has `observation`, which stands for `s` and `s_next`, and perhaps other inputs."""
        state = _LaneState(buffers, self.device, self.graph)
        observation = given["observation"]
        frame = Frame(self.graph, self.models, state, observation.shape[0], inputs(), None)
        seen = frame.observed(observation, given.get("mask"))
        blank = {field: seen.new_zeros(seen.shape[0], width) for field, width in self.memory_widths.items()}
        frame.given = inputs(**{"s": seen, "s_next": seen, "t": torch.zeros_like(seen[:, 0]), **blank, **given})
        return frame

    @property
    def memory_widths(self) -> dict[str, int]:
        return {field: node.args["state"].type.axes[0].size for field, node in self.graph.recurrent.items()}

    def _mapped(self, read: Callable[[Frame], Any], given: Mapping[str, Tensor]) -> Any:
        def one_lane(buffers: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> Any:
            return read(self.frame(buffers, own))

        given = {key: tensor.to(self.device) for key, tensor in given.items()}
        if self.lanes > 1:
            return torch.func.vmap(one_lane)(self.buffers, given)
        alone = one_lane(*({key: tensor[0] for key, tensor in group.items()} for group in (self.buffers, given)))
        return {key: tensor[None] for key, tensor in alone.items()}

    def step(self, observation: Tensor, **given: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Actions in the policy's scale, and the memories to give at the next step. `mask` and `t` may be given too."""

        def read(frame: Frame) -> dict[str, Tensor]:
            return {"action": frame.action()[0], **frame.remembered()}

        memories = self._mapped(read, {"observation": observation, **given})
        return memories.pop("action"), memories

    def act(self, observation: Tensor, **given: Tensor) -> Tensor:
        """The same, as at the start of an episode."""
        return self.step(observation, **given)[0]

    def value(self, node: Node, observation: Tensor, **given: Tensor) -> Tensor:
        """A tensor-valued node of the first graph, laid out (lane, row, *axes)."""
        found = self._mapped(lambda frame: {"value": frame.tensor(node)}, {"observation": observation, **given})
        return found["value"]  # type: ignore[no-any-return]
