"""An algorithm's class on the three axes, derived from its graph, each with the path that decides it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from composer.graph.graph import Graph, changed_by
from composer.graph.nodes import Node, gradient_reach, inputs_of, upstream

POLICY_ROLES = ("policy", "deterministic_policy")
VALUE_ROLES = ("action_values", "state_value")


@dataclass(frozen=True)
class Finding:
    value: str
    reason: str
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.reason + (f" ({' → '.join(self.path)})" if self.path else "")


@dataclass(frozen=True)
class Taxonomy:
    data: Finding
    learner: Finding
    target: Finding
    horizon: str  # how far the target looks: `whole episode`, `one-step`, `n-step` or `λ`

    @property
    def findings(self) -> dict[str, Finding]:
        return {"data": self.data, "learner": self.learner, "target": self.target}

    @property
    def labels(self) -> dict[str, str]:
        return {axis: finding.value for axis, finding in self.findings.items()}

    def __str__(self) -> str:
        return ", ".join(self.labels.values())


def classify(graph: Graph) -> Taxonomy:
    target = _target(graph)
    over_time = [node for node in upstream(graph.names["G"]) if node.has("over_time")]
    if target.value == "monte-carlo":
        horizon = "whole episode" if any(node.has("to_the_end") for node in over_time) else "truncated"
    elif any(node.has("to_the_end") for node in over_time):
        horizon = "λ"
    else:
        horizon = "n-step" if any(node.has("window") and node.args["n"].value > 1 for node in over_time) else "one-step"
    return Taxonomy(_data(graph), _learner(graph), target, horizon)


def _applications(root: Node, roles: tuple[str, ...]) -> list[Node]:
    return [node for node in upstream(root) if node.op == "apply" and node.args["model"].role in roles]


def _target(graph: Graph) -> Finding:
    returned = graph.names["G"]
    if learned := _applications(returned, VALUE_ROLES):
        return Finding("td", "G depends on a learned value", tuple(graph.path(learned[-1], returned)))
    return Finding("monte-carlo", "G is made of sampled rewards, and no learned value")


def policy_losses(graph: Graph) -> list[Node]:
    def trains_policy(step: Node) -> bool:
        return any(model.role in POLICY_ROLES for model in changed_by(step))

    return [step.args["loss"] for step in graph.gradient_steps if trains_policy(step)]


def _terms(loss: Node) -> Iterator[Node]:
    """The summands of a loss that reach a policy: a value loss added beside them is no part of the policy's."""
    if not any(model.role in POLICY_ROLES for model in gradient_reach(loss)):
        return
    parts = list(loss.args.values())
    is_scaling = loss.calls("multiply") and not all(part.type.rows for part in parts)
    if loss.calls("add", "subtract", "negate") or is_scaling:
        for part in parts:
            yield from _terms(part)
    else:
        yield loss


def _learner(graph: Graph) -> Finding:
    losses = policy_losses(graph)
    if not losses:
        return Finding("value", "no policy is trained: actions come from learned values")
    baseline = None
    for loss in losses:
        for term, value in ((part, found) for part in _terms(loss) for found in _applications(part, VALUE_ROLES)):
            steps = [*graph.path(value, term), *graph.path(term, loss)]
            path = tuple(dict.fromkeys([steps[0], *(step for step in steps if step in graph.names)]))
            if value.args["model"].role == "action_values":
                return Finding("actor-critic", "the policy's loss uses a learned Q", path)
            if "s_next" in inputs_of(value):
                return Finding("actor-critic", "the policy's loss uses a learned value at s_next", path)
            baseline = path
    if baseline:
        return Finding("policy", "the policy's loss uses a learned value only as a baseline", baseline)
    return Finding("policy", "a policy is trained, and its loss uses no learned value")


def _form(node: Node, memo: dict[Node, Any]) -> int:
    """Equal for the same policy at different observations."""
    if node not in memo:
        if node.op == "old" or node.calls("sample", "stop_grad"):
            memo[node] = _form(next(iter(node.args.values())), memo)
        elif node.is_model:
            memo[node] = id(node)
        elif node.calls("window_end") or node.op == "input":
            memo[node] = hash(node.type)
        else:
            memo[node] = hash((node.op, node.component, node.value, *(_form(n, memo) for n in node.args.values())))
    return int(memo[node])


def _is_policy(node: Node) -> bool:
    if node.op == "apply":
        return node.args["model"].role in POLICY_ROLES
    return node.type.kind == "policy" or (node.has("chooses") and node.over in ("action", None))


def foreign_policy(graph: Graph, root: Node) -> Node | None:
    """A policy other than `act` that `root` evaluates or improves."""
    memo: dict[Node, Any] = {}
    acting = _form(graph.names["act"], memo)

    def is_act(node: Node) -> bool:
        return node.op != "input" and _form(node, memo) == acting

    def decides(node: Node) -> bool:
        return is_act(node) or (_is_policy(node) and node.op != "old")

    return next((node for node in upstream(root, stop=decides) if decides(node) and not is_act(node)), None)


def _data(graph: Graph) -> Finding:
    if not graph.source.fresh:
        return Finding("off-policy", "replayed data was collected by earlier policies")
    for root in (graph.names["G"], *(step.args["loss"] for step in graph.gradient_steps)):
        if policy := foreign_policy(graph, root):
            what = "a greedy choice" if policy.has("chooses") else "a policy"
            return Finding("off-policy", f"it learns about {what} other than `act`", tuple(graph.path(policy, root)))
    return Finding("on-policy", "the data is fresh, and the only policy evaluated or improved is `act` itself")
