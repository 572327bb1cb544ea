"""What steps are made of: pure work on the state, and the loops around it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from torch import Tensor

from composer.components.noise import Noise
from composer.components.state import State
from composer.graph.nodes import Node
from composer.graph.signature import Port


class Frame(Protocol):
    """The equations, evaluated on the current batch with the current parameters."""

    rows: int
    valid: Tensor | None  # false on padding; None where there is none
    statistics: dict[Node, Tensor]  # the new batch statistics of the models being tried

    @property
    def state(self) -> State: ...
    def value(self, node: Node) -> Any: ...
    def scalar(self, node: Node | float) -> Any: ...
    def complement(self, node: Node | float) -> Any:
        """`1 - node`, rounded only once."""

    def average(self, loss: Node) -> Tensor:
        """Summed over copies, and averaged over rows by their weights."""

    def trying(self, parameters: Mapping[Node, Tensor]) -> "Frame":
        """The same batch and draws with other parameters for some models."""

    def noise(self, name: str) -> Noise: ...


def parameters_key(model: Node) -> str:
    return f"parameters/{model.label}"


def statistics_key(model: Node) -> str:
    return f"statistics/{model.label}"


@dataclass(frozen=True)
class Work:
    step: Node
    run: Callable[[Frame], None]


@dataclass(frozen=True)
class Loop:
    times: int
    body: "Plan"
    fresh_batch: bool = False


@dataclass(frozen=True)
class Every:
    period: int
    body: "Plan"


@dataclass(frozen=True)
class Passes:
    epochs: int
    minibatches: int
    body: "Plan"


Plan = Work | Loop | Every | Passes | Sequence["Plan"]
Step = Annotated[Any, Port("step", "static")]  # a Plan
