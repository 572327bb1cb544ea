"""Steps real environments one after another, writing into arrays with one row for each."""

from collections.abc import Sequence

import numpy as np

from composer.envs.environment import Environment
from composer.envs.faults import blame, blaming

Arrays = dict[str, np.ndarray]


class Serial:
    """`labels` name the rows in messages."""

    def __init__(self, environment: Environment, arrays: Arrays, labels: Sequence[str]) -> None:
        self._name, self._codec, self._arrays, self._labels = environment.name, environment.codec, arrays, labels
        self._results = [arrays[name] for name in ("final", "reward", "terminated", "truncated")]
        self._envs = [environment.make_unstacked() for _ in labels]
        self._steps = 0

    def reset(self, seeds: Sequence[int]) -> None:
        self._steps = 0
        for row, seed in enumerate(seeds):
            with blaming(self._name, f"on reset ({self._labels[row]})"):
                self._begin(row, seed)

    def _begin(self, row: int, seed: int | None) -> None:
        observation, info = self._envs[row].reset(seed=seed)
        self._codec.write(self._arrays["observation"], row, observation)
        if "mask" in self._arrays:
            self._arrays["mask"][row] = self._codec.encode_mask(info["action_mask"])

    def step(self) -> None:
        arrays, write, masked = self._arrays, self._codec.write, "mask" in self._arrays
        final, reward, terminated, truncated = self._results
        actions, ended, row = self._codec.decode_batch(arrays["action"]), [], 0
        self._steps += 1
        try:
            for row, env in enumerate(self._envs):
                observation, reward[row], over, cut, info = env.step(actions[row])
                write(final, row, observation)
                terminated[row], truncated[row] = over, cut and not over
                if over or cut:
                    ended.append(row)
                if masked:
                    # Some environments give no mask with an episode's last step.
                    missing = (over or cut) and "action_mask" not in info
                    mask = True if missing else self._codec.encode_mask(info["action_mask"])
                    arrays["mask"][row] = arrays["final_mask"][row] = mask
            arrays["observation"][...] = final
            for row in ended:
                self._begin(row, None)
        except Exception as error:
            raise blame(error, self._name, f"at step {self._steps} ({self._labels[row]})") from error

    def close(self) -> None:
        while self._envs:
            with blaming(self._name, "on closing"):
                self._envs.pop().close()
