"""From a spec's equations to typed nodes."""

from dataclasses import replace

import networkx as nx

from composer.errors import InputError, Place, suggest
from composer.graph.factory import Factory
from composer.graph.graph import Graph
from composer.graph.nodes import Node, flattened, inputs_of
from composer.graph.problem import Problem
from composer.graph.signature import REGISTRY, REQUIRED, known_words
from composer.graph.types import Type
from composer.spec.expression import Call, Expression, Items, Literal, Name
from composer.spec.library import is_builtin
from composer.spec.spec import ROOTS, Spec

SOURCE_OUTPUTS = {
    "s": "the observation",
    "a": "the action, in the policy's own scale",
    "r": "the reward",
    "s_next": "the true next observation, also at the end of an episode",
    "terminated": "the episode ended here, and nothing follows",
    "last": "the episode or the stored sequence ends here, for whatever reason",
    "weight": "the row's weight in a loss: 1 unless replay is prioritised",
    "t": "the number of steps since the episode began",
    "a_next": "the action taken next",
    "logp_act": "the log-probability that `act` gave to `a`",
    "raw": "the observation before the source's `observation` expression",
    "action_size": "the number of discrete actions, or of dimensions in a continuous one",
}
# Calls that rewrite their argument, where a component would compute on it.
FORMS = {
    "old": "old(x): x as it was when the batch was drawn, with no gradient",
    "lagged": "lagged(model): a copy that only `sync` and `polyak` move",
    "together": "together(x, y): the model call x, in one pass with the call y, normalised by their joint statistics",
}
MAX_CHAIN = 60  # equations that each wait for the next

_CONTRACT = {**ROOTS, "G": "target", "v_next": "learner"}


def build_nodes(spec: Spec, problem: Problem) -> Graph:
    """The graph, typed but not yet checked against the rules of composition."""
    return Builder(spec, problem).graph()


class Builder:
    def __init__(self, spec: Spec, problem: Problem) -> None:
        self.spec = spec
        self.make = Factory(problem)
        self.names: dict[str, Node] = {}
        self.open: list[str] = []
        self.nesting = 0

    def graph(self) -> Graph:
        for name, definition in self.spec.definitions.items():
            if name in SOURCE_OUTPUTS or name in FORMS:
                meaning = SOURCE_OUTPUTS.get(name, "a word of the language")
                fix = "to change the reward set `reward` under `target:`" if name == "r" else "choose another name"
                raise InputError(f"`{name}` is reserved: it is {meaning}", fix, definition.place, "reserved-name")
        # A fixed order, so that the order of keys in a file never matters.
        for name in ("observation", "act", "G", "update", "batches"):
            self.named(name, None)
        update = self.names["update"]
        for step in flattened([update]):
            if step.type.kind != "step":
                fix = "list steps such as `minimize(loss, Q, adam(lr))`"
                raise InputError(f"`update` holds `{step!r}`, which is {step.type}", fix, step.place, "types")
        self.require("batches", self.names["batches"].type.kind == "source", "a call such as `replay_buffer(...)`")
        observation = self.names["observation"]
        like_raw = observation.type == self.make.source("raw").type and inputs_of(observation) == {"raw"}
        self.require("observation", like_raw, "an expression in `raw`, such as `normalize(raw)`")
        act = self.names["act"]
        is_action = replace(act.type, rows=True) in (self.make.source("a").type, Type("policy", rows=True))
        self.require("act", is_action, "an action or a distribution over actions, such as `pi(s)`")
        returned = self.names["G"].type
        is_return = returned.kind in ("real", "returns") and set(returned.names) <= {"copy"}
        self.require("G", is_return, "one return for each row: reduce the other axis with `max`, `mean` or `[a]`")
        return Graph(self.spec, self.make.problem, self.names, self.make.source("last"))

    def require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            # The fault in `G` most often comes in through `v_next`.
            if name == "G" and "v_next" in self.names and self.names["v_next"].type.axes:
                name = "v_next"
            place = self.spec.definitions[name].place
            raise InputError(f"`{name}` is {self.names[name].type}", f"make it {wanted}", place, "types")

    def named(self, name: str, mention: Place | None) -> Node:
        if name in self.names:
            return self.names[name]
        if name not in self.spec.definitions:
            return self.undefined(name, mention)
        definition = self.spec.definitions[name]
        if name in self.open:
            loop = self.open[self.open.index(name) :]
            # Blame the equation that was written over a part, since the parts alone have no cycle.
            overrides = [n for n in loop if any(n in part.overrides for part in self.spec.parts.values())]
            place = self.spec.definitions[(overrides or loop)[-1]].place
            fix = "an equation cannot mention the name that it replaces: write it out, or give the new value a new name"
            raise InputError(f"the equations form a cycle: {' -> '.join([*loop, name])}", fix, place, "cycle")
        if len(self.open) > MAX_CHAIN:
            raise InputError(f"equations are chained deeper than the limit of {MAX_CHAIN}", place=definition.place)
        self.open.append(name)
        node = self.expression(definition.expression)
        if name == "G":
            self.make.place = definition.place
            node = self.make.old(node, as_target=True) if node.type.is_tensor else node
        self.open.pop()
        node.name = node.name or name
        self.names[name] = node
        return node

    def undefined(self, name: str, mention: Place | None) -> Node:
        if name == "action_size":
            return self.make.constant(self.make.problem.actions.size)
        if name in SOURCE_OUTPUTS:
            return self.make.source(name)
        if name in known_words():
            return self.make.constant(name)
        if name in REGISTRY:
            first = REGISTRY[name][0]
            required = [p for p in first.parameters if p.default is REQUIRED]
            if [p.port for p in required] == [first.result] and first.result.kind == "real" and not first.result.core:
                return self.make.node("constant", Type("function"), value=name)
            raise InputError(f"`{name}` is a component, not a value", f"call it: `{first}`", mention, "types")
        if name in _CONTRACT:
            kind = _CONTRACT[name]
            place = self.spec.parts[kind].place if mention is None or name == "v_next" else mention
            reader = f", which `{self.open[-1]}` reads" if self.open else ""
            fix = f"define `{name}` under `{kind}:`"
            if name == "v_next":
                fix = "use a learner that learns a value, or a target that does not bootstrap, such as `monte_carlo`"
            cause = f"the {kind} `{self.spec.parts[kind].name}` gives no `{name}`{reader}"
            raise InputError(cause, fix, place, "missing-port")
        self.require_of_learner(name)
        known = [*self.spec.definitions, *SOURCE_OUTPUTS, *known_words(), "relu", "tanh"]
        fix = suggest(name, set(known) - {self.open[-1]}, f"define it, for example under `{self.part}:`")
        raise InputError(f"unknown name `{name}`", fix, mention, "unknown-name")

    def require_of_learner(self, name: str) -> None:
        """An undefined name in a shipped target is no slip: that target needs it of the learner."""
        target, learner = self.spec.parts["target"], self.spec.parts["learner"]
        if target.path and is_builtin(target.path) and self.open[-1] in target.own.keys() - target.overrides.keys():
            cause = f"the target `{target.name}` reads `{name}`, which the learner `{learner.name}` does not define"
            raise InputError(cause, "choose another target or another learner", target.place, "missing-port")

    @property
    def part(self) -> str | None:
        return self.spec.part_of(self.open[-1])

    def expression(self, expression: Expression) -> Node:
        self.nesting += 1
        try:
            if self.nesting > 2 * MAX_CHAIN:
                raise InputError(f"equations are nested deeper than the limit of {2 * MAX_CHAIN} levels")
            return self.unlocated(expression)
        except InputError as error:
            raise InputError(error.cause, error.fix, error.place or expression.place, error.rule) from None
        finally:
            self.nesting -= 1

    def at(self, expression: Expression) -> Factory:
        self.make.place, self.make.owner = expression.place, self.open[-1]
        return self.make

    def unlocated(self, expression: Expression) -> Node:
        match expression:
            case Literal(value):
                return self.at(expression).constant(value)
            case Name(name):
                self.at(expression)
                return self.named(name, expression.place)
            case Items(items):
                nodes = [self.expression(item) for item in items]
                return self.at(expression).listing(nodes)
        return self.call(expression)

    def call(self, call: Call) -> Node:
        name = call.function
        args = [self.expression(argument) for argument in call.args]
        keywords = {key: self.expression(value) for key, value in call.keywords if key != "over"}
        over = dict(call.keywords).get("over")
        if over is not None and not isinstance(over, Name):
            raise InputError("`over=` takes the name of an axis", "write it as `over=action`", rule="axes")
        function = None if call.operator else self.defined_function(name, call)
        if function and function.type.kind == "function":
            name = function.value
        elif function:
            if call.keywords or len(args) not in (1, 2):
                raise InputError(f"`{name}` takes an observation and perhaps an action", f"write `{name}(s)`")
            return self.at(call).call_at(function, *args)
        make = self.at(call)
        if name in FORMS:
            if call.keywords or len(args) != 1 + (name == "together"):
                raise InputError(f"`{name}` is given the wrong arguments", FORMS[name], rule="types")
            return getattr(make, name)(*args)  # type: ignore[no-any-return]
        if name not in REGISTRY:
            self.require_of_learner(name)
            fix = "define it, or load the module that has this component with `--import MODULE`"
            fix = suggest(name, [*REGISTRY, *FORMS, *self.spec.definitions], fix)
            raise InputError(f"unknown function `{name}`", fix, rule="unknown-name")
        node = make.call(name, *args, over=over.name if over else None, keywords=keywords)
        return make.window_end(*node.args.values()) if name == "window_end" else node

    def defined_function(self, name: str, call: Call) -> Node | None:
        """What the spec means by a called name. A component of that name serves where the equation cannot."""
        if name not in self.spec.definitions:
            return None
        if name in REGISTRY and (name in self.open or self.leads_back(name)):
            return None
        node = self.named(name, call.place)
        if node.type.kind in ("model", "function") or (
            node.type.is_tensor and "s" in inputs_of(node) and name not in REGISTRY
        ):
            return node
        if name in REGISTRY:
            return None
        fix = "only a model, or an equation that reads `s`, can be called"
        if node.type.kind == "network":
            fix = "give it a role first: `policy(...)`, `state_value(...)` or `action_values(...)`"
        raise InputError(f"`{name}` is {node.type} and cannot be called", fix, rule="types")

    def leads_back(self, name: str) -> bool:
        return not nx.ancestors(self.spec.mentions, name).isdisjoint(self.open)
