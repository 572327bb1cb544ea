"""A natural-gradient step inside a trust region (Schulman et al. 2015)."""

from collections.abc import Callable

import torch
from torch import Tensor

from composer.components.declaring import component
from composer.components.plan import Frame, Loop, Step, Work, parameters_key
from composer.components.ports import Count, Loss, Models, Setting, This, UnitSetting
from composer.graph.graph import changed_by
from composer.graph.nodes import Node

_CONVERGED = 1e-10  # the squared residual, as a share of the squared gradient


@component
def trust_region(
    loss: Loss,
    models: Models,
    divergence: Loss,
    limit: Setting,
    this: This,
    iterations: Count = 10,
    damping: UnitSetting = 0.1,
    backtracks: Count = 10,
    shrink: UnitSetting = 0.8,
) -> Step:
    """Lower `loss` while the mean of `divergence` stays within `limit`.

    Conjugate gradient on the divergence's curvature gives the direction. A line search then takes the longest step
    that keeps to the limit and lowers the loss, or none.
    """
    trained = changed_by(this)

    def key(name: str) -> str:
        return f"scratch/{this.label}/{name}"

    def split(frame: Frame, flat: Tensor) -> dict[Node, Tensor]:
        shapes = [frame.state[parameters_key(model)].shape for model in trained]
        pieces = flat.split([shape.numel() for shape in shapes])
        return {model: piece.view(shape) for model, piece, shape in zip(trained, pieces, shapes, strict=True)}

    def mean_of(frame: Frame, node: Node) -> Callable[[Tensor], Tensor]:
        return lambda flat: frame.trying(split(frame, flat)).average(node)

    def begin(frame: Frame) -> None:
        state = frame.state
        start = torch.cat([state[parameters_key(model)].flatten() for model in trained])
        gradient, value = torch.func.grad_and_value(mean_of(frame, loss))(start)
        state[key("start")], state[f"log/{loss.name or this.label}"], state[key("loss")] = start, value, value
        state[key("gradient")] = state[key("residual")] = state[key("search")] = gradient
        state[key("solution")], state[key("scale")] = torch.zeros_like(gradient), torch.ones_like(value)

    def conjugate_gradient(frame: Frame) -> None:
        state = frame.state
        gradient, residual, search = state[key("gradient")], state[key("residual")], state[key("search")]
        slope = torch.func.grad(mean_of(frame, divergence))
        curved = torch.func.grad(lambda flat: (slope(flat) * search).sum())(state[key("start")])
        curved = curved + frame.scalar(damping) * search
        before, curvature = (residual * residual).sum(), (search * curved).sum()
        with state.only_if((before > _CONVERGED * (gradient * gradient).sum()) & (curvature > 0)):
            residual = residual - before / curvature * curved
            state[key("solution")] = state[key("solution")] + before / curvature * search
            state[key("residual")] = residual
            state[key("search")] = residual + (residual * residual).sum() / before * search

    def line_search(frame: Frame) -> None:
        state = frame.state
        solution, scale, allowed = state[key("solution")], state[key("scale")], frame.scalar(limit)
        # The curvature times the solution is the gradient less the residual, which saves one product.
        curvature = (solution * (state[key("gradient")] - state[key("residual")])).sum()
        candidate = split(frame, state[key("start")] - scale * (2 * allowed / curvature).sqrt() * solution)
        trial = frame.trying(candidate)
        accepted = (scale > 0) & (trial.average(divergence) <= allowed) & (trial.average(loss) < state[key("loss")])
        with state.only_if(accepted):
            for model, parameters in candidate.items():
                state[parameters_key(model)] = parameters
        state[key("scale")] = torch.where(accepted, 0, scale * frame.scalar(shrink))

    return [
        Work(this, begin),
        Loop(iterations, Work(this, conjugate_gradient)),
        Loop(backtracks, Work(this, line_search)),
    ]
