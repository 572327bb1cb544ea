"""A model's module as a pure function of one flat tensor of parameters, and one of batch statistics."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from composer.components.models import Model
from composer.components.noise import Noise, words
from composer.errors import InputError
from composer.graph.graph import Graph
from composer.graph.nodes import Node, models_in, static_value


class _NoiseOfCopy(Noise):
    """Inside a map over an ensemble, gives each copy draws of its own."""

    def __init__(self, shared: Noise, copies: int, index: Tensor) -> None:
        self._shared, self._copies, self._index, self.quiet = shared, copies, index, shared.quiet

    def draw(self, kind: str, shape: Sequence[int]) -> Tensor:
        return self._shared.draw(kind, (self._copies, *shape)).index_select(0, self._index[None])[0]


def _flat(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten().float() for tensor in tensors])


class FlatModel:
    def __init__(self, graph: Graph, node: Node, bf16: bool = False) -> None:
        self.node, self._bf16 = node, bf16
        use = next(n for n in graph.nodes if n.op == "apply" and n.args["model"].original is node)
        widths = [axis for key in ("x", "action") if key in use.args for axis in use.args[key].type.axes]
        self.inputs = sum(axis.size for axis in widths if axis.name in ("feature", "action_dim"))
        problem = graph.problem
        if "x" in use.args and models_in(use.args["x"]):
            problem = problem.seen_as(use.args["x"].type.axes[-1].size)
        self.model: Model = static_value(node, problem)
        self.module = module = self._build(0)
        if any(isinstance(layer, nn.modules.dropout._DropoutNd) for layer in module.modules()):
            cause = f"the network of `{node.label}` has a torch dropout layer, whose draws no seed controls"
            raise InputError(cause, "give `forward` an argument `noise` and draw from that", node.place)
        parameters = {name: tensor.shape for name, tensor in module.named_parameters()}
        self._shapes = parameters, {name: tensor.shape for name, tensor in module.named_buffers()}

    def _build(self, seed: int) -> nn.Module:
        if self.model.network is None:
            return nn.Module()
        # Modules draw their first weights from torch's global stream, which the caller keeps.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self.model.network.build(self.inputs, self.model.outputs)

    def initial(self, seed: int) -> tuple[Tensor, Tensor | None]:
        """First parameters and statistics. They depend on the seed, the model's name and the copy alone."""
        modules = [self._build(words(seed, self.node.label, copy)[0]) for copy in range(self.model.copies or 1)]
        parameters = [_flat([*module.parameters(), torch.tensor(self.model.free)]) for module in modules]
        statistics = [_flat(buffers) for module in modules if (buffers := list(module.buffers()))]
        if self.model.copies is None:
            return parameters[0], statistics[0] if statistics else None
        return torch.stack(parameters), torch.stack(statistics) if statistics else None

    @property
    def has_statistics(self) -> bool:
        return bool(self._shapes[1])

    def _single(self, held: Mapping[str, Tensor], x: Tensor, noise: Noise, **history: Any) -> dict[str, Tensor]:
        shapes, buffer_shapes = self._shapes
        sizes = [shape.numel() for shape in shapes.values()]
        pieces = held["parameters"].split([*sizes, len(self.model.free)] if self.model.free else sizes)
        tensors = {name: piece.view(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=False)}
        if buffer_shapes:
            # Copies, since torch's own layers update theirs in place.
            buffers = held["statistics"].split([shape.numel() for shape in buffer_shapes.values()])
            tensors |= {n: b.view(shape).clone() for (n, shape), b in zip(buffer_shapes.items(), buffers, strict=True)}
        extra = {"noise": noise} if "noise" in inspect.signature(self.module.forward).parameters else {}
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False) if self._bf16 else nullcontext():
            returned = torch.func.functional_call(self.module, tensors, (x,), extra | history)
        values = returned if history else [returned]
        result = {name: value.float() for name, value in zip(("outputs", "state"), values, strict=False)}
        if result["outputs"].shape != (x.shape[0], self.model.outputs):
            cause = (
                f"the network of `{self.node.label}` gives shape {tuple(result['outputs'].shape)} for {x.shape[0]} rows"
            )
            raise InputError(cause, f"return (rows, outputs), here {(x.shape[0], self.model.outputs)}", self.node.place)
        if self.model.free:
            result["free"] = pieces[-1]
        if buffer_shapes:
            result["statistics"] = _flat([tensors[name] for name in buffer_shapes])
        return result

    def apply(self, held: Mapping[str, Tensor], x: Tensor, noise: Noise, training: bool) -> tuple[Any, Tensor | None]:
        """The value for `x`, and the new statistics.

        `x` is (rows, ..., inputs). For an ensemble its last axis but one is the copy, of size 1 if all share it.
        """
        self.module.train(training)
        copies = self.model.copies
        if copies is None:
            result = self._single(held, x.reshape(-1, self.inputs), noise)
            outputs = result["outputs"].reshape(*x.shape[:-1], -1)
        else:
            rows = x.reshape(-1, *x.shape[-2:])
            shared = rows.shape[1] == 1

            def one(own: Mapping[str, Tensor], own_rows: Tensor, index: Tensor) -> dict[str, Tensor]:
                return self._single(own, own_rows, _NoiseOfCopy(noise, copies, index))

            mapped = torch.func.vmap(one, (0, None if shared else 1, 0))
            result = mapped(held, rows[:, 0] if shared else rows, torch.arange(copies, device=x.device))
            outputs = result["outputs"].transpose(0, 1).reshape(*x.shape[:-2], copies, -1)
        return self.model.head(outputs, result.get("free", outputs)), result.get("statistics")

    def recur(self, held: Mapping[str, Tensor], x: Tensor, noise: Noise, **history: Any) -> tuple[Any, Tensor]:
        """The value of a network with memory, and its state after each row."""
        result = self._single(held, x, noise, **history)
        return self.model.head(result["outputs"], result.get("free", x)), result["state"]


def flat_models(graph: Graph, bf16: bool = False) -> dict[Node, FlatModel]:
    return {node: FlatModel(graph, node, bf16) for node in graph.models if node.op != "lagged"}
