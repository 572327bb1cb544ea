"""Compositions that cannot work. Each is refused with its rule and a fix."""

import networkx as nx

from composer.errors import InputError, Place
from composer.graph.graph import Graph, changed_by
from composer.graph.nodes import Node, blocks_gradient, gradient_reach, inputs_of, models_in, upstream
from composer.graph.taxonomy import VALUE_ROLES

_UNIT_RANGE = ("gamma", "lam")
_TRACKABLE = {"raw", "r", "terminated", "last"}


def enforce(graph: Graph) -> None:
    for rule in (_ranges, _reads_return, _time, _collecting, _losses, _every_model_moves, _loops, _priorities):
        rule(graph)


def _where(graph: Graph, name: str) -> Place:
    return graph.spec.definitions[name].place


def _ranges(graph: Graph) -> None:
    for name in _UNIT_RANGE:
        node = graph.names.get(name)
        if node and node.op == "constant" and node.type.kind == "real" and not 0 <= node.value <= 1:
            cause = f"`{name}` is {node.value:g}, which is out of range"
            raise InputError(cause, "make it between 0 and 1", _where(graph, name), "range")


def _reads_return(graph: Graph) -> None:
    if graph.names["G"] not in upstream(graph.names["update"]):
        cause = "no step of `update` reads `G`, so nothing is learned from the rewards"
        name = "loss" if "loss" in graph.names else "update"
        raise InputError(cause, "use `G` in a loss", _where(graph, name), "unread-return")


def _time(graph: Graph) -> None:
    source, returned = graph.source, graph.names["G"]
    chosen = graph.spec.parts["source"]
    bootstraps = any(model.role in VALUE_ROLES for model in models_in(returned))
    if not bootstraps and not source.whole_episodes and any(node.has("to_the_end") for node in upstream(returned)):
        does = "cuts episodes short" if source.ordered else "shuffles single transitions"
        cause = f"a Monte Carlo return needs whole episodes, and the source `{chosen.name}` {does}"
        raise InputError(
            cause, "set `source: episodes`, or use a target that bootstraps", chosen.place, "whole-episodes"
        )
    if graph.recurrent and not source.ordered:
        cause = f"a network with memory learns from sequences, and the source `{chosen.name}` shuffles transitions"
        raise InputError(cause, "add `sequence: 16` under `source:`, or use `rollout`", chosen.place, "ordered-data")
    if source.burn_in and source.burn_in >= source.sequence:
        cause = f"a burn-in of {source.burn_in} steps leaves nothing of a sequence of {source.sequence}"
        raise InputError(
            cause, "make `sequence` longer than `burn_in`", graph.names["batches"].args["burn_in"].place, "range"
        )
    for node in graph.nodes:
        if node.has("over_time") and not node.has("window") and not source.ordered:
            cause = f"`{node.component and node.component.name}` needs transitions in order"
            cause += f", and the source `{chosen.name}` shuffles them"
            fix = "replay sequences with `sequence: 16` under `source:`, use `rollout`, or use the target `n_step`"
            raise InputError(cause, fix, chosen.place, "ordered-data")
        if node.calls("episode_sum") and not source.whole_episodes:
            raise InputError(
                "`episode_sum` needs whole episodes", "set `source: episodes`", node.place, "whole-episodes"
            )
    for node in upstream(graph.names["update"], stop=lambda node: node.once_per_batch):
        if node.has("over_time") and models_in(node):
            cause = f"`{node!r}` works over time, which is done once per batch, but it reads a model that steps change"
            raise InputError(cause, "wrap it in `old(...)`", node.place, "once-per-batch")


def _collecting(graph: Graph) -> None:
    act = graph.names["act"]
    if unknown := inputs_of(act) - {"s", "t"}:
        cause = f"`act` reads `{min(unknown)}`, which is not known when the action is chosen"
        raise InputError(cause, "let it read `s` alone", _where(graph, "act"), "acting")
    for name in ("act", "observation"):
        for node in upstream(graph.names[name]):
            if node.once_per_batch or node.has("over_rows") or (name == "observation" and node.needs("noise")):
                cause = f"`{name}` is computed one step at a time, and cannot use `{node!r}`"
                raise InputError(cause, "move it into a loss", _where(graph, name), "acting")
    if models_in(graph.names["observation"]):
        raise InputError("`observation` cannot use a model", "apply it in the learner", _where(graph, "observation"))
    learned_from = set(upstream(graph.names["update"], graph.names["batches"], stop=lambda node: node.needs("memory")))
    for node in learned_from:
        if node.op == "input" and node.value == "raw":
            cause = "`raw` is only for the source's `observation`"
            raise InputError(cause, "write `s`", next(iter(graph.dag.successors(node))).place, "acting")
        if node.needs("memory") and (node.needs("noise") or "raw" in inputs_of(node)):
            fix = "use it in `act` or `observation` only"
            raise InputError(f"`{node!r}` exists only while acting", fix, node.place, "acting")
    for tracker in graph.trackers:
        if inputs_of(tracker) - _TRACKABLE or models_in(tracker) or any(n.once_per_batch for n in upstream(tracker)):
            cause = f"`{tracker!r}` keeps statistics while collecting, so it can read only `raw` or `r`"
            raise InputError(cause, "write `observation: normalize(raw)` under `source:`", tracker.place, "acting")
    if "logp_act" in graph.learning_inputs and act.type.kind != "policy":
        cause = "`logp_act` is read, but `act` is an action and not a distribution"
        raise InputError(cause, "act with `pi(s)` or `epsilon_greedy(...)`", _where(graph, "act"), "acting")


def _losses(graph: Graph) -> None:
    for step in graph.gradient_steps:
        loss = step.args["loss"]
        if extra := [name for name in loss.type.names if name != "copy"]:
            fix = (
                "pick the action taken with `[a]`" if extra[0] == "action" else f"reduce it: `sum(x, over={extra[0]})`"
            )
            cause = f"a loss is one number per row, but `{loss!r}` is {loss.type}"
            raise InputError(cause, fix, loss.place, "axes")
        reach = gradient_reach(loss)
        for model in changed_by(step):
            if model.op == "lagged" or model.has("assigned"):
                fix = "move it with `sync` or `polyak`" if model.op == "lagged" else "make it a `parameter(...)`"
                raise InputError(f"`{model.label}` is not trained by gradients", fix, step.place, "gradient-reach")
            _no_gradient_through_choice(loss, model)
            if model not in reach:
                cause = f"the gradient of `{loss!r}` does not reach `{model.label}`"
                fix = f"use `{model.label}` in the loss outside `G`, `old` and `stop_grad`, or drop it from the step"
                raise InputError(cause, fix, loss.place, "gradient-reach")
    for step in graph.steps:
        wanted = "lagged" if step.has("moves_lagged") else "variable" if step.calls("assign") else None
        for model in changed_by(step) if wanted else ():
            if wanted != ("lagged" if model.op == "lagged" else model.role):
                cause = f"`{step.component and step.component.name}` cannot change `{model.label}`"
                raise InputError(cause, f"give it a name defined by `{wanted}(...)`", step.place, "types")


def _no_gradient_through_choice(loss: Node, model: Node) -> None:
    for node in upstream(loss, stop=blocks_gradient):
        if node.calls("sample") and node.type.kind == "choice" and model in gradient_reach(node.args["policy"]):
            cause = f"`{loss!r}` improves `{model.label}` through a sampled action, and a discrete one has no gradient"
            fix = "use continuous actions, or sum over the actions with `expectation(values, pi(s))`"
            raise InputError(cause, fix, node.place, "continuous-actions")


def _every_model_moves(graph: Graph) -> None:
    changed = {model for step in graph.steps for model in changed_by(step)}
    applied = {node.args["model"].original for node in graph.nodes if node.op == "apply"}
    for model in graph.models:
        if model.original not in applied:
            fix = "remove it from `update`, or apply it in an equation"
            raise InputError(f"`{model.label}` is never applied", fix, model.place, "untrained-model")
        if model not in changed:
            if model.op == "lagged":
                fix = f"add `every(500, sync({model.label}))` or `polyak({model.label}, 0.005)` to `update`"
            elif model.has("assigned"):
                fix = f"add `assign({model.label}, ...)` to `update`, or write a plain number"
            else:
                fix = f"name it in a step of `update`, such as `minimize(loss, {model.label}, adam(lr))`"
                fix += ", or write a plain number" * (model.role == "parameter")
            raise InputError(f"no step changes `{model.label}`", fix, model.place, "untrained-model")


def _loops(graph: Graph) -> None:
    for step in graph.steps:
        if not step.calls("passes"):
            continue
        if step.args["minibatches"].value > (units := graph.source.rows // graph.source.span):
            what = "sequences" if graph.source.span > 1 else "rows"
            cause = f"{step.args['minibatches'].value:g} minibatches cannot be cut from {units} {what}"
            raise InputError(cause, "use fewer minibatches or a larger batch", step.args["minibatches"].place, "range")
        if any(node.calls("repeat") for node in nx.ancestors(graph.dag, step)):
            raise InputError("`repeat` draws a new batch inside `passes`", "put `passes` inside `repeat`", step.place)


def _priorities(graph: Graph) -> None:
    priority = graph.source.priority
    for port in ("exponent", "correction") if priority is None else ():
        setting = graph.names["batches"].args.get(port)
        if setting and setting.name and graph.spec.definitions[setting.name].origin == "--set":
            cause = f"`{setting.name}` has no effect while `priority` is none"
            raise InputError(cause, "also set `priority=error`", _where(graph, setting.name), "unread-name")
    if priority is not None and (set(priority.type.names) - {"copy"} or not priority.type.rows):
        cause = f"a priority is one number per row, but `{priority!r}` is not"
        raise InputError(cause, "write it as `error`, or reduce its other axes", priority.place, "axes")
