"""What every library is given to do."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

FILL = 1_000  # steps before an off-policy workload begins to learn
CAPACITY = 10_000  # rejax slows down as its buffer grows, so a small one shows it at its best

# The sizes of an observation and of an action.
SPACES = {"CartPole-v1": (4, 2), "Acrobot-v1": (6, 3), "Pendulum-v1": (3, 1), "HalfCheetah-v5": (17, 6)}


def workloads(name: str = "workloads") -> dict[str, dict[str, Any]]:
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())


def first_steps(work: dict[str, Any]) -> int:
    """The steps that are not timed: one rollout, or the filling of the buffer and the first updates."""
    return work["envs"] * work["rollout"] if "rollout" in work else FILL + 100


def multiply_adds(work: dict[str, Any]) -> float:
    """The matrix products of one environment step, counting only what no implementation can avoid."""
    observation, action = SPACES[work["env"]]

    def costs(inputs: int, outputs: int) -> tuple[int, int, int]:
        widths = [inputs, *work["hidden"], outputs]
        forward = sum(a * b for a, b in pairwise(widths))
        return forward, 3 * forward - widths[0] * widths[1], 2 * forward  # forward; trained; passed through

    if work["algo"] == "ppo":
        actor, critic = costs(observation, action), costs(observation, 1)
        return actor[0] + critic[0] + work["epochs"] * (actor[1] + critic[1])
    if work["algo"] == "dqn":
        values = costs(observation, action)
        return values[0] + work["batch"] * (values[0] + values[1]) / work["envs"]
    actor, critic = costs(observation, 2 * action), costs(observation + action, 1)
    return actor[0] + work["batch"] * (actor[0] + actor[1] + 2 * sum(critic)) / work["envs"]
