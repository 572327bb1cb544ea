"""Real environments, stepped on the host between compiled calls."""

import zlib
from collections.abc import Sequence

import numpy as np

from composer.envs.environment import Environment
from composer.envs.serial import Serial


def environment_seed(seed: int, purpose: str, index: int, attempt: int = 0) -> int:
    """Gymnasium's own `seed + index` would give neighbouring seeds the same environments."""
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), index, attempt))
    return int(sequence.generate_state(1)[0])


class HostEnvs:
    def __init__(
        self, environment: Environment, seeds: Sequence[int], envs: int, *, purpose: str = "train", workers: int = 0
    ) -> None:
        self._seeds, self._envs, self._purpose = list(seeds), envs, purpose
        seen, actions, n = environment.problem.observations, environment.problem.actions, len(seeds) * envs
        rows = {
            "action": np.zeros(n, np.int64) if actions.discrete else np.zeros((n, actions.size), np.float32),
            "reward": np.zeros(n, np.float32),
            **{name: np.zeros((n, *seen.shape), seen.dtype) for name in ("observation", "final")},
            **{name: np.zeros(n, bool) for name in ("terminated", "truncated")},
            **{name: np.ones((n, actions.size), bool) for name in ("mask", "final_mask") if actions.masked},
        }
        self.arrays = {name: array.reshape(len(seeds), envs, *array.shape[1:]) for name, array in rows.items()}
        self._stepper = Serial(environment, rows)

    def reset(self, attempt: int = 0) -> None:
        self._stepper.reset(
            [
                environment_seed(seed, self._purpose, index, attempt)
                for seed in self._seeds
                for index in range(self._envs)
            ]
        )

    def step(self) -> None:
        self._stepper.step()

    def close(self) -> None:
        self._stepper.close()
