"""The steps of an update. Each changes exactly the models that it names."""

from typing import Annotated

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.optimizers import Optimizer
from composer.components.plan import Every, Frame, Loop, Passes, Step, Work, parameters_key, statistics_key
from composer.components.ports import Count, Loss, Models, This, UnitSetting
from composer.components.values import leaves, spread
from composer.graph.graph import changed_by
from composer.graph.nodes import Node, blocks_gradient, upstream
from composer.graph.signature import Port


def _visits(frame: Frame, loss: Node, table: Node) -> Tensor:
    """How often the batch reads each entry of a table."""
    live = list(upstream(loss, stop=blocks_gradient))
    reads = [node for node in live if node.op == "apply" and node.args["model"] is table]
    picks = [node for node in live if node.calls("index") and node.args["values"] in reads]
    if all(node in picks for node in live if any(argument in reads for argument in node.args.values())):
        reads = picks

    def total(entries: Tensor) -> Tensor:
        trial = frame.trying({table: entries})
        found = [leaf for node in reads for leaf in leaves(trial.value(node))]
        valid = frame.valid
        return torch.stack([(x if valid is None else torch.where(spread(valid, x), x, 0)).sum() for x in found]).sum()

    return torch.func.grad(total)(frame.state[parameters_key(table)])


@component
def minimize(loss: Loss, models: Models, optimizer: Optimizer, this: This) -> Step:
    """One gradient step on the mean of `loss`."""
    trained = changed_by(this)

    def run(frame: Frame) -> None:
        state = frame.state

        def objective(parameters: list[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
            trial = frame.trying(dict(zip(trained, parameters, strict=True)))
            value = trial.average(loss)
            return value, {statistics_key(model): new for model, new in trial.statistics.items()}

        current = [state[parameters_key(model)] for model in trained]
        gradients, (value, statistics) = torch.func.grad_and_value(objective, has_aux=True)(current)
        if optimizer.max_norm is not None:
            norm = sum((g * g).sum() for g in gradients) ** 0.5
            scale = (frame.scalar(optimizer.max_norm) / (norm + 1e-6)).clamp(max=1)
            gradients = [g * scale for g in gradients]
        # A minibatch of nothing but padding must not move the parameters by momentum.
        with state.only_if(None if frame.valid is None else frame.valid.any()):
            for model, parameters, gradient in zip(trained, current, gradients, strict=True):
                rate = frame.scalar(optimizer.lr)
                if "network" in model.args and model.args["network"].has("table"):
                    # k visits in turn, each by `lr`, cover this share of the way to their mean.
                    visits = _visits(frame, loss, model)
                    gradient = (
                        gradient * (frame.rows if frame.valid is None else frame.valid.sum()) / visits.clamp(min=1)
                    )
                    rate = 1 - (1 - rate) ** visits
                direction = optimizer.direction(frame, f"optimizer/{this.label}/{model.label}", gradient)
                if optimizer.weight_decay is not None:
                    direction = direction + frame.scalar(optimizer.weight_decay) * parameters
                state[parameters_key(model)] = parameters - rate * direction
            for key, new in {**statistics, f"log/{loss.name or this.label}": value}.items():
                state[key] = new

    return Work(this, run)


def _follow(this: Node, tau: Node | float | None) -> Step:
    def run(frame: Frame) -> None:
        state = frame.state
        for copy in changed_by(this):
            for key in (parameters_key, statistics_key):
                if key(copy) in state.buffers:
                    old, new = state[key(copy)], state[key(copy.args["model"])]
                    state[key(copy)] = new if tau is None else old + frame.scalar(tau) * (new - old)

    return Work(this, run)


@component(traits="moves_lagged")
def sync(copies: Models, this: This) -> Step:
    """Set lagged copies to the models that they follow."""
    return _follow(this, None)


@component(traits="moves_lagged")
def polyak(copies: Models, tau: UnitSetting, this: This) -> Step:
    """Move lagged copies the share `tau` of the way to the models that they follow."""
    return _follow(this, tau)


@component
def assign(variable: Models, value: Annotated[Node, Port("expression", "node", scalar=True)], this: This) -> Step:
    """Set a `variable` to one number."""

    def run(frame: Frame) -> None:
        new = frame.scalar(value).reshape(1)
        with frame.state.only_if(None if frame.valid is None else frame.valid.any()):
            for model in changed_by(this):
                frame.state[parameters_key(model)] = new

    return Work(this, run)


@component
def every(period: Count, *steps: Step) -> Step:
    """Take the steps only each `period`-th time that this point of the update is reached."""
    return Every(period, steps)


@component
def passes(epochs: Count, minibatches: Count, *steps: Step) -> Step:
    """Go through the batch `epochs` times, shuffled anew into `minibatches`, and take the steps on each."""
    return Passes(epochs, minibatches, steps)


@component
def repeat(times: Count, *steps: Step) -> Step:
    """Take the steps several times, each on a fresh batch. Later steps see the last of them."""
    return Loop(times, steps, fresh_batch=True)
