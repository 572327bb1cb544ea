"""One short training run on a probe, and what can be read from it afterwards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from composer.compiler.frame import Frame
from composer.compiler.learning import batch_frame
from composer.compiler.machine import Machine
from composer.compiler.stage import StageState
from composer.components.layers import BatchRenorm
from composer.components.plan import parameters_key
from composer.components.returns import Returns, expected
from composer.errors import InputError
from composer.graph.graph import Graph, changed_by
from composer.graph.nodes import Node, models_in, upstream
from composer.graph.taxonomy import POLICY_ROLES, VALUE_ROLES
from composer.runtime.authoring import as_environment, check
from composer.runtime.trainer import Trainer
from composer.study.verify.anatomy import Anatomy, may_add_bonus, prediction
from composer.study.verify.problems import World
from composer.study.verify.settings import Budget, adapted

_FEWEST_BATCHES = 0.25  # for each gradient step: a bootstrapped value moves on only with a new batch
_ACTOR_PACE = 0.1
_READINGS = 12  # batches, over which weight noise and dropout average out


class Unsuited(Exception):
    """The spec cannot be built for a probe's spaces."""


@dataclass(frozen=True)
class Rows:
    """The equations on batches of the data that training ended with."""

    seen: Tensor  # the index of the observation
    r: Tensor
    weight: Tensor
    value: Tensor  # the learned value, or `G` where none is learned
    reward: Tensor  # the spec's `reward`, and
    bonus: Tensor  # what `v_next` adds to the next value, both as they are where all actions are worth the same


class Trial:
    """Trains the spec on `env`. For the share `hold` of the run, the policy that acts stays as it began."""

    def __init__(self, anatomy: Anatomy, env: Any, budget: Budget, seed: int, hold: float = 0) -> None:
        self.env, environment = env, as_environment(env)
        if any(node.op == "constant" and node.value == "batch_renorm" for node in anatomy.graph.nodes):
            # A normalised layer grows out of its steps, and so needs larger ones.
            budget = replace(budget, lr=2.5 * budget.lr, policy_lr=2.5 * budget.policy_lr)
        spec = adapted(anatomy, budget)
        try:
            graph = check(spec, environment).graph
        except InputError as error:
            raise Unsuited(error.cause) from None
        pace, updates = (_ACTOR_PACE, 2 * budget.updates) if _outruns_critic(graph) else (1, budget.updates)
        batches = math.ceil(updates * max(1 / _steps_per_batch(graph), _FEWEST_BATCHES))
        stride = max(round(1 / graph.source.batches_per_tick), 1) * graph.source.envs
        with Trainer(spec, environment, [seed], batches * stride, backend="eager", device="cpu", threads=1) as trainer:
            self.trainer, self.graph = trainer, trainer.graphs[0]
            _shorten(trainer.machine)
            acting = [model for model in models_in(self.graph.names["act"]) if model.role in POLICY_ROLES]
            buffers = trainer.machine.buffers
            held = {key: buffers[key].clone() for key in map(parameters_key, acting)}
            for batch in range(1, batches + 1):
                trainer.advance_to(batch * stride)
                for key, before in held.items():
                    buffers[key].copy_(before.lerp_(buffers[key], 0 if batch <= hold * batches else pace))
            self.inference = trainer.inference()

    def _state(self) -> StageState:
        machine = self.trainer.machine
        buffers = {key: buffer[0] for key, buffer in machine.buffers.items()}
        return StageState(buffers, machine.device, self.graph, layout=dict(machine.program.layout))

    def actions(self, observations: Tensor, stream: str | None = None) -> Tensor:
        """What `act` does in a first step: without exploration, or with the draws of a named stream."""
        learned = {key: buffer[0] for key, buffer in self.inference.buffers.items()}
        frame = self.inference.frame(learned, {"observation": observations})
        return replace(frame, state=self._state(), stream=stream).action()[0]

    def explored(self, name: str) -> Tensor:
        """Many draws of `act` in one state of a `World`."""
        # Noise with a memory has one state for each environment.
        rows = self.graph.source.envs if any(node.needs("noise") for node in self.graph.trackers) else 512
        observations = torch.full((rows, 1), self.env.seen.index(name))
        return torch.cat([self.actions(observations, f"verify/{i}") for i in range(_READINGS)])

    def rows(self) -> Rows:
        """From real batches, so that a model which normalises over its batch is read as it is trained."""
        parts = [self._batch(self.env, f"verify/{i}") for i in range(_READINGS)]
        return Rows(*(torch.cat(column) for column in zip(*parts, strict=True)))

    def _batch(self, world: World, stream: str) -> Sequence[Tensor]:
        graph, names = self.graph, self.graph.names
        frame, batch = batch_frame(graph, self.trainer.program.models, self._state(), stream)
        r = batch.read("r").flatten()[: frame.rows]
        known = frame.observed(torch.arange(len(world.seen))[:, None], None)
        s = next(node for node in graph.nodes if node.op == "input" and node.value == "s")
        seen = torch.cdist(frame.tensor(s), known).argmin(1)
        learned = prediction(graph)
        value = _number(frame, learned or names["G"])
        level = _levelled(frame, [names[name] for name in ("reward", "v_next") if name in names], learned)
        is_own = "reward" in names and not any(node.has("over_time") for node in upstream(names["reward"]))
        reward = _number(level, names["reward"]) if is_own else r
        bonus = torch.zeros_like(r)
        if learned and "v_next" in names and may_add_bonus(names["v_next"]):
            bonus = _number(level, names["v_next"]) - _number(level, learned)
        weight = torch.ones_like(r) if frame.weight is None else frame.weight
        valid = torch.ones_like(r, dtype=torch.bool) if frame.valid is None else frame.valid
        return [column[valid] for column in (seen, r, weight / weight.mean(), value, reward, bonus)]


def _outruns_critic(graph: Graph) -> bool:
    """One step, and so one rate, trains both a continuous policy and the Q whose shape it follows."""
    roles = ({model.role for model in changed_by(step)} for step in graph.gradient_steps)
    is_joint = any("action_values" in found and found & set(POLICY_ROLES) for found in roles)
    return is_joint and not graph.problem.actions.discrete


def _shorten(machine: Machine) -> None:
    """Suits the machine to a run of a few hundred steps."""
    program = machine.program
    for layer in (layer for flat in program.models.values() for layer in flat.module.modules()):
        if isinstance(layer, BatchRenorm):
            layer.MOMENTUM = 0.2  # or its running statistics would never catch up
    # Each stage runs as the Python that it is: a trace would cost more than it saves, and a `World` has none.
    machine.wire({s.name: partial(s.function(program.graph, 1), *machine.arguments(s)) for s in program.stages})


def _levelled(frame: Frame, roots: Sequence[Node], learned: Node | None) -> Frame:
    """The same rows, with every output of a value model at 0."""
    nodes = upstream(*roots, *([learned] if learned else []))
    applied = [node for node in nodes if node.op == "apply" and node.args["model"].role in VALUE_ROLES]
    return replace(frame, values={node: torch.zeros_like(frame.tensor(node)) for node in applied})


def _number(frame: Frame, node: Node) -> Tensor:
    value = frame.tensor(node)
    value = expected(value) if isinstance(value, Returns) else value.float()
    return value.reshape(len(value), -1).mean(1).expand(frame.rows).detach()


def _steps_per_batch(graph: Graph) -> int:
    """How often one update takes its most repeated step."""

    def times(step: Node) -> int:
        own = math.prod(int(step.args[key].value) for key in ("epochs", "minibatches", "times") if key in step.args)
        return own * max((times(inner) for inner in step.args.values() if inner.op in ("call", "list")), default=1)

    return times(graph.names["update"])
