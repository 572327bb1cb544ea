"""Steps a user's vector environment with same-step semantics, whatever its autoreset mode."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from composer.envs import vector
from composer.envs.environment import Environment
from composer.envs.faults import blame, blaming
from composer.envs.serial import Arrays
from composer.errors import InputError


class Batched:
    """The environments of one seed."""

    def __init__(self, environment: Environment, arrays: Arrays, label: str) -> None:
        self._name, self._codec, self._arrays, self._label = environment.name, environment.codec, arrays, label
        given = environment.make_vector(len(arrays["action"]))
        with blaming(self._name, "on a trial step"):
            self._vector = vector.repaired(given)
        self._owned = self._vector is not environment.source
        if given is not self._vector and given is not environment.source:
            given.close()
        self._same_step = vector.autoreset_mode(self._vector) == AutoresetMode.SAME_STEP
        self._steps = 0
        if not self._same_step and given.num_envs > 1:
            try:
                self.reset(range(given.num_envs))
                self._restart(np.arange(given.num_envs) == 0)
            except Exception as error:
                self.close()
                raise (
                    self._refusal() if isinstance(error, ValueError) else blame(error, self._name, "on reset")
                ) from error

    def _refusal(self) -> InputError:
        return InputError(
            f"the vector environment `{self._name}` cannot reset some environments and leave the others, "
            "so a filler step would be learned from",
            "pass the environment's id, or build it with vectorization_mode='sync' and no stateful vector wrapper, "
            "or use same-step autoreset",
        )

    def _store_masks(self, name: str, info: dict[str, Any], rows: Sequence[int]) -> None:
        if name in self._arrays:
            given = info.get("_action_mask", np.full(self._vector.num_envs, "action_mask" in info))
            for row in rows:
                self._arrays[name][row] = self._codec.encode_mask(info["action_mask"][row]) if given[row] else True

    def _store(self, out: np.ndarray, observations: Any) -> None:
        for row, observation in enumerate(vector.unbatch(self._vector, observations)):
            self._codec.write(out, row, observation)

    def reset(self, seeds: Sequence[int]) -> None:
        self._steps = 0
        with blaming(self._name, f"on reset ({self._label})"):
            observations, info = vector.seeded_reset(self._vector, seeds)
            self._store(self._arrays["observation"], observations)
            self._store_masks("mask", info, range(len(seeds)))

    def _restart(self, ended: np.ndarray) -> None:
        """Reset the finished environments now, which also cancels their next-step autoreset."""
        current = self._arrays["observation"]
        running = current[~ended]
        observations, info = self._vector.reset(options=None if ended.all() else {"reset_mask": ended.copy()})
        self._store(current, observations)
        if not np.array_equal(current[~ended], running, equal_nan=True):
            raise self._refusal()
        self._store_masks("mask", info, np.flatnonzero(ended).tolist())

    def step(self) -> None:
        arrays = self._arrays
        self._steps += 1
        try:
            observations, reward, over, cut, info = vector.send(
                self._vector, self._codec.decode_batch(arrays["action"])
            )
            ended = np.logical_or(over, cut)
            arrays["reward"][...], arrays["terminated"][...] = reward, over
            arrays["truncated"][...] = ended & ~arrays["terminated"]
            self._store(arrays["observation"], observations)
            arrays["final"][...] = arrays["observation"]
            if "mask" in arrays:
                self._store_masks("mask", info, range(len(ended)))
                arrays["final_mask"][...] = arrays["mask"]
            rows = np.flatnonzero(ended).tolist()
            if rows and self._same_step:
                for row in rows:
                    self._codec.write(arrays["final"], row, info["final_obs"][row])
                self._store_masks("final_mask", info.get("final_info", {}), rows)
            elif rows:
                self._restart(ended)
        except Exception as error:
            raise blame(error, self._name, f"at step {self._steps} ({self._label})") from error

    def close(self) -> None:
        # A vector environment that the user built stays theirs to close.
        if self._owned:
            self._vector.close()
