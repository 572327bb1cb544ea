"""A policy as one torch module, from the environment's own observations to its own actions."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from composer.envs.codec import Codec, Leaf
from composer.graph.nodes import inputs_of
from composer.runtime.policy import Policy


@dataclass(frozen=True)
class Input:
    name: str
    example: Tensor  # one row

    def batch(self, rows: int) -> Tensor:
        return self.example.expand(rows, *self.example.shape).contiguous()


def _observation_input(codec: Codec, leaf: Leaf) -> Input:
    name = "_".join(["observation", *map(str, leaf.path)])
    shape = (codec.frames, *leaf.shape) if codec.frames > 1 else leaf.shape
    if leaf.sizes:
        return Input(name, torch.tensor(leaf.starts).reshape(leaf.shape).expand(shape))
    return Input(name, torch.zeros(shape, dtype=torch.uint8 if codec.frame.kind == "image" else torch.float32))


class Standalone(nn.Module):
    """Does in tensors what `Codec` does in numpy, around the policy's equations."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.codec, self.inference = policy.codec, policy.inference
        self.inputs = [_observation_input(self.codec, leaf) for leaf in self.codec.leaves]
        actions = self.codec.actions
        if actions.masked:
            self.inputs.append(Input("action_mask", torch.ones(actions.size, dtype=torch.bool)))
        if "t" in inputs_of(self.inference.graph.names["act"]):
            self.inputs.append(Input("t", torch.tensor(0)))
        self.outputs = ["action"]
        if widths := self.inference.memory_widths:
            self.inputs.append(Input("memory", torch.zeros(sum(widths.values()))))
            self.outputs.append("next_memory")

    def forward(self, *values: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        count, widths = len(self.codec.leaves), self.inference.memory_widths
        given = {"observation": self._encoded(values[:count])}
        for described, value in zip(self.inputs[count:], values[count:], strict=True):
            if described.name == "memory":
                given |= zip(widths, value.split(list(widths.values()), -1), strict=True)
            else:
                given |= {"t": value.float()} if described.name == "t" else {"mask": value}
        action, memories = self.inference.step(**{name: value[None] for name, value in given.items()})
        action = self._decoded(action[0])
        return (action, torch.cat([memories[field][0] for field in widths], -1)) if widths else action

    def _encoded(self, parts: tuple[Tensor, ...]) -> Tensor:
        codec = self.codec
        if codec.frame.kind == "image":
            frames = parts[0].reshape(-1, codec.frames, *codec.leaves[0].shape)
            frames = frames.permute(0, 1, 4, 2, 3) if codec.channels_last else frames
            return frames.reshape(-1, *codec.observations.shape)
        columns = []
        for leaf, part in zip(codec.leaves, parts, strict=True):
            values = part.reshape(-1, codec.frames, math.prod(leaf.shape))
            values = values - torch.tensor(leaf.starts) if any(leaf.starts) else values
            if leaf.sizes and codec.frame.kind == "vector":
                columns += [(values[..., i, None] == torch.arange(n)).float() for i, n in enumerate(leaf.sizes)]
            else:
                columns.append(values)
        return torch.cat(columns, -1).flatten(1)

    def _decoded(self, action: Tensor) -> Tensor:
        actions, control = self.codec.actions, self.codec.control
        if actions.discrete:
            action = action[:, None]
            if len(factors := actions.factors) > 1:
                strides = [math.prod(factors[i + 1 :]) for i in range(len(factors))]
                action = action // torch.tensor(strides) % torch.tensor(factors)
            return (action + torch.tensor(control.starts)).reshape(-1, *control.shape)
        low, high = np.array(actions.low), np.array(actions.high)
        centre, radius, low_end, high_end = (
            torch.tensor(bound, dtype=torch.float32) for bound in (self.codec.centre, self.codec.radius, low, high)
        )
        scaled = torch.minimum(torch.maximum(action * radius + centre, low_end), high_end).reshape(-1, *control.shape)
        return scaled if np.dtype(control.dtype).kind == "f" else scaled.round().long()
