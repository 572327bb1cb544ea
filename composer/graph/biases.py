"""Compositions that run but are biased in theory. A spec can acknowledge each by name."""

from collections.abc import Iterator
from dataclasses import dataclass

from composer.errors import Place
from composer.graph.graph import Graph
from composer.graph.nodes import blocks_gradient, inputs_of, models_in, upstream
from composer.graph.taxonomy import Taxonomy, policy_losses

RULES = {
    "uncorrected-multi-step": (
        "G sums several rewards that another policy earned, with no importance ratio",
        "use the target `td`, or one that reads `logp_act`",
    ),
    "uncorrected-policy-gradient": (
        "the policy is improved on actions that another policy chose, with no importance ratio",
        "use the source `rollout`, or weight the loss by a ratio to `logp_act`",
    ),
    "stale-next-action": (
        "G reads `a_next` from replay, where an earlier policy chose it",
        "use the source `rollout`, or choose the next action afresh in `v_next`",
    ),
    "stale-state-value": (
        "a state value is learned from replay, so it is the value of earlier policies",
        "use the source `rollout`, or learn action values",
    ),
}


@dataclass(frozen=True)
class Bias:
    rule: str
    place: Place

    def __str__(self) -> str:
        cause, fix = RULES[self.rule]
        return f"{self.place}: {cause} [{self.rule}]\n  fix: {fix}, or accept it with `acknowledge: {self.rule}`"


def biases(graph: Graph, taxonomy: Taxonomy) -> Iterator[Bias]:
    if taxonomy.data.value == "on-policy":
        return
    returned = graph.names["G"]
    reads = inputs_of(returned)
    source = graph.spec.parts["source"].place
    if taxonomy.horizon != "one-step" and "logp_act" not in reads:
        yield Bias("uncorrected-multi-step", graph.spec.parts["target"].place)
    for loss in policy_losses(graph):
        scored = (node for node in upstream(loss, stop=blocks_gradient) if node.calls("log_prob"))
        if any(node.args["action"].op == "input" for node in scored) and "logp_act" not in inputs_of(loss):
            yield Bias("uncorrected-policy-gradient", source)
            break
    if not graph.source.fresh and "logp_act" not in reads:
        if "a_next" in reads:
            yield Bias("stale-next-action", source)
        roles = {model.role for model in models_in(returned)}
        if "state_value" in roles and not any(model.role == "action_values" for model in graph.models):
            yield Bias("stale-state-value", source)
