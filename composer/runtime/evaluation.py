"""Scoring policies on the real environment, without exploration."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
    cap: int = STEP_CAP

    @property
    def means(self) -> np.ndarray:
        return self.returns.mean(1)  # type: ignore[no-any-return]

    def row(self, lane: int) -> dict[str, float]:
        returns, capped = self.returns[lane], int(self.capped[lane].sum())
        return {
            "return": float(returns.mean()),
            "std": float(returns.std()),
            "episodes": len(returns),
            "capped": capped,
        }


def cap_notice(evaluation: Evaluation) -> str | None:
    if not (count := int(evaluation.capped.sum())):
        return None
    return (
        f"{count} of {evaluation.capped.size} evaluation episodes were cut off at the cap of {evaluation.cap:,} steps"
    )


@contextmanager
def _global_streams_kept() -> Iterator[None]:
    """Some environments draw from these, and evaluating must not change what they draw in training."""
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        torch.set_rng_state(states[2])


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
    cap = cap or environment.problem.time_limit or STEP_CAP
    with _global_streams_kept(), HostEnvs(environment, seeds, episodes, purpose="evaluate") as envs:
        envs.reset()
        arrays = envs.arrays
        given = {name: torch.from_numpy(arrays[name]) for name in ("observation", "mask") if name in arrays}
        t = torch.zeros(returns.shape)
        memories: dict[str, torch.Tensor] = {}
        for _ in range(cap):
            action, memories = inference.step(**given, t=t, **memories)
            arrays["action"][...] = action.cpu().numpy()
            envs.step()
            returns += np.where(running, arrays["reward"], 0)
            running &= ~(arrays["terminated"] | arrays["truncated"])
            t += 1
            if not running.any():
                break
    return Evaluation(returns, running, cap)
