"""Evaluating a graph's nodes as tensor functions.

A value's tensors are laid out (row, *named axes, *axes of its own). One that is the same for all rows has one row.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from composer.compiler.modules import FlatModel
from composer.compiler.stage import StageState
from composer.components.noise import Noise, Quiet
from composer.components.plan import parameters_key, statistics_key
from composer.components.sources import TICKS
from composer.components.state import Memory
from composer.components.values import Drawn, map_leaves, spread
from composer.errors import ComposerError, InputError
from composer.graph.graph import Graph
from composer.graph.nodes import Node
from composer.graph.ports import core_axis
from composer.graph.signature import Parameter
from composer.graph.types import AXES

TOTAL_TICKS = "clock/total"
OTHERS_TICKS = "clock/others"  # taken by the other asynchronous workers


def aligned(value: Any, have: Sequence[str], want: Sequence[str]) -> Any:
    """Named axes put in the order `want`, with size 1 for those that the value lacks."""
    if tuple(have) == tuple(want):
        return value
    order = [1 + have.index(name) for name in want if name in have]

    def move(leaf: Tensor) -> Tensor:
        if order != sorted(order):
            leaf = leaf.permute(0, *order, *range(1 + len(have), leaf.dim()))
        for position, name in enumerate(want, 1):
            leaf = leaf if name in have else leaf.unsqueeze(position)
        return leaf

    return map_leaves(move, value)


def expanded(value: Any, leading: Sequence[int]) -> Any:
    leading = tuple(leading)
    count = len(leading)
    return map_leaves(lambda x: x if x.shape[:count] == leading else x.expand(*leading, *x.shape[count:]), value)


@dataclass
class Frame:
    """The equations on one set of rows."""

    graph: Graph
    models: Mapping[Node, FlatModel]
    state: StageState
    rows: int
    given: Callable[[Node], Any]  # the value of an input or of a node fixed for the batch; None for other nodes
    stream: str | None  # where draws come from; None acts without exploration
    valid: Tensor | None = None
    weight: Tensor | None = None
    sequences: "tuple[Frame | None, int] | None" = None  # the frame that holds the rows in time order, and its length
    width: int | None = None  # in a batch, whose rows are laid out (time, width)
    ended: Tensor | None = None  # set while memories move
    tried: Mapping[Node, Tensor] = field(default_factory=dict)
    statistics: dict[Node, Tensor] = field(default_factory=dict)
    values: dict[Node, Any] = field(default_factory=dict)

    def trying(self, parameters: Mapping[Node, Tensor]) -> "Frame":
        return replace(self, tried=parameters, statistics={}, values={})

    def noise(self, name: str) -> Noise:
        return Quiet(self.state.device) if self.stream is None else self.state.noise(f"{self.stream}/{name}")

    def scalar(self, node: Node | float) -> Any:
        return self.value(node).float().reshape(()) if isinstance(node, Node) else node

    def complement(self, node: Node | float) -> Any:
        if isinstance(node, Node) and node.op == "constant":
            return (1 - self.state.number(node)).float()
        return 1 - self.scalar(node)

    def average(self, loss: Node) -> Tensor:
        value = self.value(loss).float()
        value = value.sum(1) if loss.type.axes else value
        if self.weight is not None:
            value = value * self.weight
        if self.valid is None:
            return value.mean()
        return torch.where(self.valid, value, 0).sum() / self.valid.sum().clamp(min=1)

    def value(self, node: Node) -> Any:
        if node not in self.values:
            found = self.given(node)
            self.values[node] = self._computed(node) if found is None else found
            self.state.saw(node, self.values[node])
        return self.values[node]

    def tensor(self, node: Node) -> Any:
        """The value without what it was drawn from."""
        value = self.value(node)
        return value.value if isinstance(value, Drawn) else value

    def _computed(self, node: Node) -> Any:
        if node.op == "constant":
            number = self.state.number(node)[None]
            return number != 0 if node.type.kind == "flag" else number.float()
        if node.op == "old":
            return map_leaves(torch.Tensor.detach, self.value(node.args["x"]))
        value = self._applied(node) if node.op == "apply" else self._called(node)
        return expanded(value, (self.rows if node.type.rows else 1, *(axis.size for axis in node.type.axes)))

    def _applied(self, node: Node) -> Any:
        model = node.args["model"]
        held = {"parameters": self.tried[model] if model in self.tried else self.state[parameters_key(model)]}
        if "x" not in node.args:
            return held["parameters"]
        flat = self.models[model.original]
        if "history" in node.args:
            return self.recurred(node, held, steps_on=node.args["x"] is not node.args["history"])[0]
        if flat.has_statistics:
            # Training passes all start from the stored statistics, and the last one's are kept.
            held["statistics"] = self.state[statistics_key(model)]
        x, outer = self._model_input(node, "x", "action")
        if "x_beside" in node.args:
            x = torch.cat([x, self._model_input(node, "x_beside", "action_beside")[0]])
        training = model in self.tried or "x_beside" in node.args
        value, statistics = flat.apply(held, x, self.noise(node.label), training)
        if model in self.tried and statistics is not None:
            self.statistics[model] = statistics
        if "x_beside" in node.args:
            value = map_leaves(lambda leaf: leaf[: self.rows], value)
        return aligned(value, [*outer, *(name for name in model.type.names if name != "copy")], node.type.names)

    def recurred(self, node: Node, held: Mapping[str, Tensor], steps_on: bool) -> tuple[Any, Tensor]:
        """A network with memory, run over each span from its stored state. With `steps_on`, at `s_next`."""
        span, width = (1, self.rows) if self.width is None else (self.graph.source.span, self.width)

        def by_span(x: Tensor) -> Tensor:
            return x if span == 1 else x.unflatten(0, (-1, span, width)).transpose(0, 1).flatten(0, 2)

        def by_time(x: Tensor) -> Tensor:
            return x if span == 1 else x.unflatten(0, (span, -1, width)).transpose(0, 1).flatten(0, 2)

        s, state = (by_span(self.value(node.args[key])) for key in ("history", "state"))
        last = by_span(self.value(node.args["last"])).view(span, -1) if span > 1 else s[None, :, 0]
        value, states = self.models[node.args["model"].original].recur(
            held,
            s,
            self.noise(node.label),
            state=state[: last.shape[1]],
            last=last,
            after=by_span(self.value(node.args["x"])) if steps_on else None,
            burn_in=self.graph.source.burn_in,
        )
        return map_leaves(by_time, value), states

    def remembered(self) -> dict[str, Tensor]:
        """While acting: the state of each network with memory, once it has seen `s`."""
        held = {
            key: self.state[parameters_key(node.args["model"].original)] for key, node in self.graph.recurrent.items()
        }
        return {
            key: self.recurred(node, {"parameters": held[key]}, False)[1] for key, node in self.graph.recurrent.items()
        }

    def _model_input(self, node: Node, *keys: str) -> tuple[Tensor, list[str]]:
        parts = [
            (node.args[key], core)
            for key, core in zip(keys, ("feature", "action_dim"), strict=True)
            if key in node.args
        ]
        sizes = {axis.name: axis.size for part, core in parts for axis in part.type.axes if axis.name != core}
        if node.args["model"].type.axis("copy"):
            sizes["copy"] = sizes.pop("copy", 1)
        pieces = [
            expanded(aligned(self.tensor(part), part.type.names, [*sizes, core]), (self.rows, *sizes.values()))
            for part, core in parts
        ]
        return (torch.cat(pieces, -1) if len(pieces) > 1 else pieces[0]), list(sizes)

    def _called(self, node: Node) -> Any:
        if not node.has("over_time"):
            return self._invoked(node, (self.rows,))
        assert self.sequences is not None
        ordered, length = self.sequences
        ordered = ordered or self
        value = ordered._invoked(node, (length, ordered.rows // length))
        return map_leaves(lambda leaf: leaf.detach().flatten(0, 1)[: self.rows], value)

    def _invoked(self, node: Node, rows: tuple[int, ...]) -> Any:
        component, problem = node.component, self.graph.problem
        assert component is not None
        cores = {
            parameter.name: core_axis(parameter.port, node.over, problem)
            for parameter in component.parameters
            if parameter.port.mode == "tensor" and parameter.name in node.args
        }
        sizes = {a.name: a.size for key, core in cores.items() for a in node.args[key].type.axes if a.name != core}
        looped = [name for name in AXES if name in sizes]
        # A function that draws, or looks across rows, must see every entry and not a broadcast one.
        is_whole = any(component.needs(kind) for kind in ("noise", "time", "rows"))
        arguments = {}
        for parameter in component.parameters:
            argument = node.args.get(parameter.name)
            if parameter.port.mode == "supplied":
                arguments[parameter.name] = self._supplied(parameter, node, rows)
            elif argument is not None and parameter.port.mode == "static":
                arguments[parameter.name] = self.graph.static(argument, parameter.port)
            elif argument is not None:
                value = self.value(argument) if parameter.port.keeps_draw else self.tensor(argument)
                if parameter.port.kind == "real" and argument.type.kind == "flag":
                    value = value.float()
                core = cores[parameter.name]
                value = aligned(value, argument.type.names, [*looped, core] if core else looped)
                if is_whole and not parameter.port.scalar:
                    value = expanded(value, (self.rows, *(sizes[name] for name in looped)))
                    value = map_leaves(lambda leaf: leaf.unflatten(0, rows), value) if len(rows) > 1 else value
                arguments[parameter.name] = value
        result = self._run(node, arguments)
        if len(rows) > 1:
            return result
        core = core_axis(component.result, node.over, problem)
        own = [name for name in node.type.names if name not in looped]
        trailing = [name for name in own if name == core or core == "atoms"]
        return aligned(result, [*(name for name in own if name not in trailing), *looped, *trailing], node.type.names)

    def _run(self, node: Node, arguments: Mapping[str, Any]) -> Any:
        component = node.component
        assert component is not None
        try:
            result = component.function(**arguments)
        except ComposerError:
            raise
        except Exception as error:
            if component.function.__module__.startswith("composer."):
                raise
            cause = f"your component `{component.name}` failed: {type(error).__name__}: {error}"
            raise InputError(cause, "make it a pure tensor function, with no branch on a value", node.place) from error
        if node.type.kind in ("real", "flag", "choice") and not isinstance(result, Drawn):
            dimensions = 1 + node.has("over_time") + len(node.type.axes)
            if not isinstance(result, Tensor) or result.dim() != dimensions:
                cause = f"`{component.name}` must return a tensor of {dimensions} dimensions, for {node.type}"
                raise InputError(cause, "keep the row axis, and match its result annotation", node.place)
        return result

    def _supplied(self, parameter: Parameter, node: Node, rows: tuple[int, ...]) -> Any:
        match parameter.port.kind:
            case "problem":
                return self.graph.problem
            case "noise":
                return self.noise(node.label)
            case "memory":
                return Memory(self.state, f"memory/{node.label}", self.ended)
            case "time":
                return self.value(self.graph.last).view(rows)
            case "rows":
                everywhere = torch.ones(self.rows, dtype=torch.bool, device=self.state.device)
                return everywhere if self.valid is None else self.valid
            case "progress":  # short of 1 at the last update, which a rate that falls to 0 would otherwise waste
                return (self._ticks() - 1).clamp(min=0).float() / self.state.count(TOTAL_TICKS).float()
            case "elapsed":
                return self._ticks() * self.graph.source.envs
        raise InputError(f"`{parameter.name}` cannot be supplied to `{node!r}`", place=node.place)

    def _ticks(self) -> Tensor:
        own = self.state.count(TICKS)
        return own + self.state.count(OTHERS_TICKS) if self.graph.source.workers else own

    def action(self) -> tuple[Tensor, Any]:
        """A draw from `act`, and the policy and sample behind it where `act` is a distribution."""
        act = self.graph.names["act"]
        if act.type.kind != "policy":
            return expanded(self.tensor(act), (self.rows,)), None
        policy = self.value(act)
        drawn = policy.mode() if self.stream is None else policy.sample(self.noise("act"))
        return (drawn.value if isinstance(drawn, Drawn) else drawn), (policy, drawn)

    def observed(self, stored: Tensor, mask: Tensor | None) -> Tensor:
        """`s`, from observations in their stored form."""
        frame = replace(self, rows=stored.shape[0], given=inputs(raw=decoded(stored, self.graph)), values={})
        seen = frame.value(self.graph.names["observation"])
        return seen if mask is None else torch.cat([seen, mask.float()], -1)


def inputs(**values: Any) -> Callable[[Node], Any]:
    return lambda node: values[node.value] if node.op == "input" else None


def decoded(stored: Tensor, graph: Graph) -> Tensor:
    """`raw`: a flat vector of floats."""
    observations = graph.problem.observations
    if observations.kind == "image":
        return stored.flatten(1).float() * (1 / observations.brightest)
    if observations.kind == "vector":
        return stored
    digits = [stored[:, i, None] == torch.arange(n, device=stored.device) for i, n in enumerate(observations.sizes)]
    return (torch.cat(digits, -1) if len(digits) > 1 else digits[0]).float()


def selected(flags: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor:
    return torch.where(spread(flags, chosen), chosen, otherwise)
