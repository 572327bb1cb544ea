"""Steps real environments one after another, writing into arrays with one row for each."""

from collections.abc import Sequence

import numpy as np

from composer.envs.environment import Environment

Arrays = dict[str, np.ndarray]


class Serial:
    def __init__(self, environment: Environment, arrays: Arrays) -> None:
        self._environment, self._arrays = environment, arrays
        self._envs = [environment.make() for _ in arrays["action"]]

    def reset(self, seeds: Sequence[int]) -> None:
        for row, seed in enumerate(seeds):
            self._begin(row, seed)

    def _begin(self, row: int, seed: int | None) -> None:
        observation, info = self._envs[row].reset(seed=seed)
        self._environment.codec.write(self._arrays["observation"], row, observation)
        if "mask" in self._arrays:
            self._arrays["mask"][row] = self._environment.action_mask(self._envs[row], info)

    def step(self) -> None:
        arrays, codec = self._arrays, self._environment.codec
        final, reward, terminated, truncated = (arrays[name] for name in ("final", "reward", "terminated", "truncated"))
        actions, ended = codec.decode_batch(arrays["action"]), []
        for row, env in enumerate(self._envs):
            observation, reward[row], over, cut, info = env.step(actions[row])
            codec.write(final, row, observation)
            terminated[row], truncated[row] = over, cut and not over
            if "mask" in arrays:
                arrays["mask"][row] = arrays["final_mask"][row] = self._environment.action_mask(env, info)
            if over or cut:
                ended.append(row)
        arrays["observation"][...] = final
        for row in ended:
            self._begin(row, None)

    def close(self) -> None:
        for env in self._envs:
            env.close()
