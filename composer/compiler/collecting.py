"""Acting, stepping a tensor environment, and recording the transition."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from composer.compiler.frame import Frame, decoded, inputs, selected
from composer.compiler.modules import FlatModel
from composer.compiler.stage import StageState
from composer.components.sources import TICKS
from composer.envs.tensor import TensorEnv
from composer.graph.graph import Graph
from composer.graph.nodes import Node, upstream

# Both kinds of environment speak through the buffers `env/NAME`, with the names of `HostEnvs.arrays`.
ACTION = "env/action"
FINISHED, RETURN_SUM, LENGTH_SUM = "episodes/finished", "episodes/return_sum", "episodes/length_sum"


def lookahead(graph: Graph) -> int:
    """How many steps the longest window needs."""
    return max((int(node.args["n"].value) for node in graph.nodes if node.has("window")), default=1)


def stores_what_was_seen(graph: Graph) -> bool:
    """Rollouts keep what the actor saw. Where that cannot change, the stored form is the same thing and smaller."""
    return graph.source.fresh and any(node.needs("memory") for node in upstream(graph.names["observation"]))


@dataclass
class Collector:
    graph: Graph
    models: Mapping[Node, FlatModel]
    env: TensorEnv | None

    @property
    def envs(self) -> int:
        return int(self.graph.source.envs)

    @property
    def chooses_ahead(self) -> bool:
        """`a_next` is the action really taken next, so it must be chosen before any update."""
        return "a_next" in self.graph.learning_inputs

    def _frame(self, state: StageState, stream: str, **given: Tensor) -> Frame:
        return Frame(self.graph, self.models, state, self.envs, inputs(**given), stream)

    def _seen(self, state: StageState, observation: str, mask: str) -> Tensor:
        allowed = state[f"env/{mask}"] if self.graph.problem.actions.masked else None
        return self._frame(state, "observe").observed(state[f"env/{observation}"], allowed)

    def _time(self, state: StageState) -> Tensor:
        return state.get("episodes/time", (self.envs,), torch.int64)

    def _hidden(self, state: StageState) -> dict[str, Tensor]:
        return {field: state[field] for field in self.graph.recurrent}

    def _choose(self, state: StageState, stream: str, s: Tensor, t: Tensor) -> dict[str, Tensor]:
        action, behind = self._frame(state, stream, s=s, t=t.float(), **self._hidden(state)).action()
        if "logp_act" not in self.graph.learning_inputs:
            return {"a": action}
        policy, drawn = behind
        return {"a": action, "logp_act": policy.log_prob(drawn)}

    def _choose_next(self, state: StageState, stream: str) -> dict[str, Tensor]:
        choice = self._choose(state, stream, self._seen(state, "observation", "mask"), self._time(state))
        for field, value in choice.items():
            state[f"chosen/{field}"] = value
        return choice

    def start(self, state: StageState) -> None:
        """Begins an episode in every environment."""
        if self.env is not None:
            inner = self.env.reset(self.envs, state.noise("start/reset"))
            for name, value in inner.items():
                state[f"env/state/{name}"] = value
            state["env/observation"] = self.env.observe(inner)
        state["episodes/time"] = torch.zeros(self.envs, dtype=torch.int64, device=state.device)
        state["episodes/return"] = torch.zeros(self.envs, device=state.device)
        for field, node in self.graph.recurrent.items():
            state[field] = torch.zeros(self.envs, node.args["state"].type.axes[0].size, device=state.device)
        if self.chooses_ahead:
            self._choose_next(state, "start")

    def act(self, state: StageState) -> None:
        if not self.chooses_ahead:
            self._choose_next(state, "act")
        state[ACTION] = state["chosen/a"]
        if hidden := self._hidden(state):
            frame = self._frame(state, "act", s=self._seen(state, "observation", "mask"), **hidden)
            for field, after in frame.remembered().items():
                state[f"chosen/{field}"], state[field] = hidden[field], after
        # The environment is about to overwrite these.
        if stores_what_was_seen(self.graph):
            state["chosen/s"] = self._seen(state, "observation", "mask")
        else:
            state["chosen/raw"] = state["env/observation"]
            if self.graph.problem.actions.masked:
                state["chosen/mask"] = state["env/mask"]

    def step(self, state: StageState) -> None:
        env, limit = self.env, self.graph.problem.time_limit
        assert env is not None
        fresh = env.reset(self.envs, state.noise("env/reset"))
        before = {name: state[f"env/state/{name}"] for name in fresh}
        after, reward, terminated = env.step(before, state[ACTION], state.noise("env/step"))
        truncated = (self._time(state) + 1 >= limit) & ~terminated if limit else torch.zeros_like(terminated)
        current = {name: selected(terminated | truncated, fresh[name], after[name]) for name in fresh}
        for name, value in current.items():
            state[f"env/state/{name}"] = value
        state["env/final"], state["env/observation"] = env.observe(after), env.observe(current)
        state["env/reward"], state["env/terminated"], state["env/truncated"] = reward, terminated, truncated

    def record(self, state: StageState) -> None:
        graph, t = self.graph, self._time(state)
        reward, terminated = state["env/reward"], state["env/terminated"]
        ended = terminated | state["env/truncated"]
        transition = {"a": state["chosen/a"], "r": reward, "terminated": terminated, "ended": ended}
        if "logp_act" in graph.learning_inputs:
            transition["logp_act"] = state["chosen/logp_act"]
        if "t" in graph.learning_inputs or graph.problem.observations.kind == "image":
            transition["t"] = t
        self._count(state, reward, ended)
        if graph.trackers:
            raw = decoded(state["env/observation"], graph)
            moving = self._frame(state, "track", raw=raw, r=reward, terminated=terminated, last=ended)
            moving.ended = ended
            for tracker in graph.trackers:
                moving.value(tracker)
        if stores_what_was_seen(graph):
            transition |= {"s": state["chosen/s"], "s_next": self._seen(state, "final", "final_mask")}
        else:
            transition |= {"raw": state["chosen/raw"], "raw_next": state["env/final"]}
            if graph.problem.actions.masked:
                transition |= {"mask": state["chosen/mask"], "mask_next": state["env/final_mask"]}
        if self.chooses_ahead:
            imagined = self._choose(state, "after_the_end", self._seen(state, "final", "final_mask"), t + 1)
        for field in graph.recurrent:
            transition[field], state[field] = state[f"chosen/{field}"], torch.where(ended[:, None], 0, state[field])
        if self.chooses_ahead:
            transition["a_next"] = selected(ended, imagined["a"], self._choose_next(state, "act")["a"])
        graph.source.store(state, transition, lookahead(graph))
        state[TICKS] = state.count(TICKS) + 1

    def _count(self, state: StageState, reward: Tensor, ended: Tensor) -> None:
        total, length = state["episodes/return"] + reward, self._time(state) + 1
        for key, value in ((FINISHED, torch.ones_like(length)), (LENGTH_SUM, length), (RETURN_SUM, total.double())):
            state[key] = state.get(key, value.shape, value.dtype) + torch.where(ended, value, 0)
        state["episodes/return"], state["episodes/time"] = torch.where(ended, 0, total), torch.where(ended, 0, length)
