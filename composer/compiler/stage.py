"""A stage: a stretch of pure work between two decisions of the host, as one function of named buffers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from composer.components.noise import Noise, generate
from composer.components.state import Slot, State
from composer.graph.graph import Graph
from composer.graph.nodes import Node

KEY = "seed/key"


@dataclass
class Interface:
    """What a stage takes from outside. It is found by rehearsing the stage once."""

    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # the graph positions of the constants that it reads
    sites: dict[str, tuple[str, list[int]]] = field(default_factory=dict)  # each draw's kind and shape

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys([*self.reads, *self.writes]))


@dataclass(eq=False)
class Stage:
    name: str
    works: list[Callable[["StageState"], None]]
    once: bool = False  # not worth compiling
    interface: Interface = field(default_factory=Interface)

    @property
    def numbers_key(self) -> str:
        return f"numbers/{self.name}"

    @property
    def cursor_key(self) -> str:
        return f"noise/{self.name}"

    def noise_key(self, site: str) -> str:
        return f"noise/{self.name}/{site}"

    def function(self, graph: Graph, lanes: int) -> Callable[..., tuple[()]]:
        """Takes the interface's buffers and updates them in place. With several lanes, they come first in each."""
        keys, writes = self.interface.keys, self.interface.writes

        def one_lane(*tensors: Tensor) -> tuple[()]:
            buffers = dict(zip(keys, tensors, strict=True))
            state = StageState(buffers, tensors[0].device, graph, self)
            for work in self.works:
                work(state)
            if self.interface.sites:
                state[self.cursor_key] = state[self.cursor_key] + 1
            # A new value may be a view of a buffer that is about to change.
            for key, value in [(key, state.written[key].clone()) for key in writes]:
                buffers[key].copy_(value)
            return ()

        return one_lane if lanes == 1 else torch.func.vmap(one_lane)


class StageState(State):
    """Adds what keeps a trace reusable: the spec's numbers and the random draws are read from buffers too.

    With no stage, they are computed on the spot, which suits one-off evaluation.
    """

    def __init__(
        self,
        buffers: Mapping[str, Tensor],
        device: torch.device,
        graph: Graph,
        stage: Stage | None = None,
        layout: dict[str, Slot] | None = None,
    ) -> None:
        super().__init__(buffers, device, layout)
        self.graph, self.stage = graph, stage

    def number(self, node: Node) -> Tensor:
        if self.stage is not None:
            numbers, position = self.stage.interface.numbers, self.graph.position[node]
            if self.layout is None:
                return self[self.stage.numbers_key][numbers.index(position)]
            if position not in numbers:
                numbers.append(position)
        return torch.full((), float(node.value), dtype=torch.float64, device=self.device)

    def saw(self, node: Node, value: Any) -> None:
        """Called with each value as it is computed, for a subclass that watches."""

    def noise(self, name: str) -> Noise:
        return _Stream(self, name)

    def drawn(self, site: str, kind: str, shape: Sequence[int]) -> Tensor:
        stage = self.stage
        if stage is not None:
            if self.layout is None:
                return self[stage.noise_key(site)].index_select(0, self[stage.cursor_key][None])[0]
            stage.interface.sites[site] = (kind, list(shape))
        key = self.buffers[KEY]
        return generate(key, torch.zeros_like(key[0]), site, kind, shape)


class _Stream(Noise):
    def __init__(self, state: StageState, name: str) -> None:
        self._state, self._name, self._calls = state, name, 0

    def draw(self, kind: str, shape: Sequence[int]) -> Any:
        return self._state.drawn(self._site(), kind, shape)
