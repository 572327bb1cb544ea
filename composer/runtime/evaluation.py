"""Scoring policies on the real environment, without exploration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from composer.compiler.inference import Inference
from composer.envs.environment import Environment
from composer.envs.host import HostEnvs

EPISODES = 20
STEP_CAP = 10_000  # for an environment with no time limit


@dataclass(frozen=True)
class Evaluation:
    returns: np.ndarray  # (lane, episode), undiscounted
    capped: np.ndarray  # the episodes that were cut off at the cap

    @property
    def means(self) -> np.ndarray:
        return self.returns.mean(1)  # type: ignore[no-any-return]


def evaluate_lanes(
    inference: Inference,
    environment: Environment,
    seeds: Sequence[int],
    episodes: int = EPISODES,
    cap: int | None = None,
) -> Evaluation:
    """Each episode has an environment of its own: taking the first to finish would favour short ones."""
    returns = np.zeros((len(seeds), episodes))
    running = np.ones_like(returns, bool)
    with HostEnvs(environment, seeds, episodes, purpose="evaluate") as envs:
        envs.reset()
        arrays = envs.arrays
        given = {name: torch.from_numpy(arrays[name]) for name in ("observation", "mask") if name in arrays}
        t = torch.zeros(returns.shape)
        for _ in range(cap or environment.problem.time_limit or STEP_CAP):
            arrays["action"][...] = inference.act(**given, t=t).cpu().numpy()
            envs.step()
            returns += np.where(running, arrays["reward"], 0)
            running &= ~(arrays["terminated"] | arrays["truncated"])
            t += 1
            if not running.any():
                break
    return Evaluation(returns, running)
