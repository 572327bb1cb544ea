"""What the probes need to know of an algorithm, read from its graph and never from its name."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import torch

from composer.compiler.frame import Frame, inputs
from composer.compiler.stage import StageState
from composer.graph.checking import Checked
from composer.graph.graph import Graph, changed_by
from composer.graph.nodes import Node, blocks_gradient, gradient_reach, inputs_of, models_in, upstream
from composer.graph.taxonomy import POLICY_ROLES, VALUE_ROLES, policy_losses

_SOFT = ("entropy", "log_prob", "log_probabilities", "kl", "logsumexp", "log_softmax")
_BENDS = ("abs", "clip", "exp", "log", "maximum", "minimum", "power", "relu", "sigmoid", "softplus", "sqrt", "tanh")


def reads_value(node: Node) -> bool:
    return any(model.role in VALUE_ROLES for model in models_in(node))


def _bare(node: Node) -> Node:
    while node.calls("expected", "atoms", "stop_grad", "negate"):
        node = next(iter(node.args.values()))
    return node


def prediction(graph: Graph) -> Node | None:
    """The learned value that a loss pulls toward `G`: `V(s)`, `Q(s, a)` or a distribution of returns."""
    returned = graph.names["G"]
    for step in graph.gradient_steps:
        trained = {model for model in changed_by(step) if model.role in VALUE_ROLES}
        for node in upstream(step.args["loss"], stop=blocks_gradient):
            sides = [_bare(side) for side in node.args.values()] if node.calls("add", "subtract", "project") else []
            for side in sides if returned in sides else ():
                if trained & set(gradient_reach(side)) and set(side.type.names) <= {"copy"}:
                    return side
    return None


def is_soft(node: Node) -> bool:
    return any(found.calls(*_SOFT) for found in upstream(node))


def may_add_bonus(v_next: Node) -> bool:
    """It has an entropy term, or a user's component that might hold one."""
    calls = (node.component for node in upstream(v_next, stop=lambda node: node.is_model) if not node.is_model)
    return is_soft(v_next) or any(call and not call.function.__module__.startswith("composer.") for call in calls)


@dataclass(frozen=True)
class Anatomy:
    checked: Checked

    @property
    def graph(self) -> Graph:
        return self.checked.graph

    @property
    def actions(self) -> tuple[str, ...]:
        return self.checked.actions

    @property
    def bootstraps(self) -> bool:
        return self.checked.taxonomy.target.value == "td"

    @property
    def one_step(self) -> bool:
        return self.checked.taxonomy.horizon == "one-step"

    @property
    def has_critic(self) -> bool:
        return prediction(self.graph) is not None

    @property
    def has_gamma(self) -> bool:
        return "gamma" in self.graph.spec.definitions

    @property
    def biases(self) -> list[str]:
        return [bias.rule for bias in (*self.checked.warnings, *self.checked.acknowledged)]

    @property
    def plain_reward(self) -> bool:
        """`reward` is a function of `r` alone."""
        reward = self.graph.names.get("reward")
        return reward is None or (inputs_of(reward) == {"r"} and not models_in(reward))

    @property
    def soft_value(self) -> bool:
        return "v_next" in self.graph.names and is_soft(self.graph.names["v_next"])

    @property
    def blends_actions(self) -> bool:
        """`G` makes one value of those of all actions, other than by following a policy."""
        return any(
            any("action" in argument.type.names for argument in node.args.values() if not argument.is_model)
            and node.type.kind in ("real", "returns", "choice")
            and "action" not in node.type.names
            and not node.calls("index", "expectation")
            for node in upstream(self.graph.names["G"])
        )

    def constant(self, name: str) -> float | None:
        node = self.graph.names.get(name)
        return float(node.value) if node and node.op == "constant" and node.type.kind == "real" else None

    def paid(self, rewards: list[float]) -> list[float] | None:
        """What `reward` makes of these, if it is a fixed function of `r`."""
        reward = self.graph.names.get("reward")
        if reward is None:
            return rewards
        moving = ("memory", "noise", "time", "rows", "progress", "elapsed")
        if not self.plain_reward or any(node.needs(kind) for node in upstream(reward) for kind in moving):
            return None
        state = StageState({}, torch.device("cpu"), self.graph)
        frame = Frame(self.graph, {}, state, len(rewards), inputs(r=torch.tensor(rewards)), None)
        return [float(number) for number in frame.tensor(reward)]

    @cached_property
    def values_unknown(self) -> str:
        """Why the probes' discounted returns are not what this algorithm aims at; empty where they are."""
        graph, returned = self.graph, self.graph.names["G"]
        if self.bootstraps and not self.has_critic:
            return "no loss compares a learned value with `G` itself"
        if self.checked.taxonomy.horizon == "truncated":
            return "`G` is a part of the return"
        ports = [graph.names[name] for name in ("reward", "v_next") if name in graph.names]
        for node in upstream(returned, stop=lambda node: node in ports or node.is_model):
            if node in ports or _picks_a_value(node):
                continue
            if node.calls(*_BENDS) and node.component and ("r" in inputs_of(node) or reads_value(node)):
                # The policy of a value learner is made of values, and so is an importance ratio under it.
                if "logp_act" not in inputs_of(node) or "r" in inputs_of(node):
                    return f"`G` passes through `{node.component.name}`"
            elif node.calls(*_SOFT) and "logp_act" not in inputs_of(returned):
                return "`G` has an entropy term outside `reward` and `v_next`"
            elif node.is_model and node.role in ("parameter", "variable"):
                return f"`G` reads the learned number `{node.label}`"
        return ""

    @cached_property
    def temperature(self) -> Node | None:
        """The named number that weighs entropy: in the policy's loss, or else in a soft maximum."""
        roots = policy_losses(self.graph) or [self.graph.names["G"]]
        return next((weight for root in roots for weight in _entropy_weights(root) if weight.value != 0), None)

    @property
    def exponential_weights(self) -> bool:
        """The policy is weighted by a power of its returns, so that its optimum is no softmax of them."""
        graph = self.graph
        downstream = nx.descendants(graph.dag, graph.names["G"])
        nodes = upstream(*policy_losses(graph), stop=lambda node: node is graph.names["G"])
        return any(node.calls("exp", "softmax") and (node in downstream or reads_value(node)) for node in nodes)

    @property
    def robust_loss(self) -> bool:
        """An error counts by less than its square, so that the value does not aim at the mean return."""
        downstream = nx.descendants(self.graph.dag, self.graph.names["G"]) & set(upstream(self.graph.names["update"]))
        return any(node.calls("huber", *set(_BENDS) - {"power"}) for node in downstream)

    @property
    def trains_policy(self) -> bool:
        return any(model.role in POLICY_ROLES for model in self.graph.models)


def _picks_a_value(node: Node) -> bool:
    """The lower or higher of two learned values is one of them, and no transformation of the return."""
    is_choice = node.calls("minimum", "maximum") and "r" not in inputs_of(node)
    return is_choice and all(map(reads_value, node.args.values()))


def _unsigned(node: Node) -> Node:
    return next(iter(node.args.values())) if node.calls("negate") else node


def _entropy_weights(root: Node) -> Iterator[Node]:
    for node in upstream(root):
        factors = [_unsigned(factor) for factor in node.args.values()] if node.calls("multiply") else []
        for weight, term in zip(factors, reversed(factors), strict=True):
            is_entropy = term.calls("entropy", "logsumexp") or (
                term.calls("log_prob") and term.args["action"].calls("sample")
            )
            if is_entropy and weight.name and not weight.type.rows:
                yield weight
