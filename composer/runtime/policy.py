"""A trained policy, in the environment's own terms."""

import warnings
from typing import Any

import numpy as np
import torch

from composer.compiler.inference import Inference
from composer.envs.codec import Codec
from composer.errors import InputError


class Policy:
    """Acts without exploration, as evaluation does. `steps` is how long it was trained."""

    def __init__(self, inference: Inference, codec: Codec, seed: int, steps: int) -> None:
        self.inference, self.codec, self.seed, self.steps = inference, codec, seed, steps
        self.reset()

    def reset(self) -> None:
        """Begins an episode. It matters only to a policy that has memory, or reads `t`."""
        self._t = 0
        self._memories: dict[str, torch.Tensor] = {}

    def __repr__(self) -> str:
        return f"<Policy of {self.inference.graph.spec.title}, seed {self.seed}, after {self.steps:,} steps>"

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The action to pass to `env.step`, for one observation as `env.reset` and `env.step` return it.

        With stacked frames the observation is that many, oldest first. `mask` is `info["action_mask"]` where the
        environment has one.
        """
        given = {"observation": self._encoded(observation), "t": np.array(self._t, np.float32)}
        if self.codec.actions.masked:
            given["mask"] = self._allowed(mask)
        elif mask is not None:
            raise InputError("this policy was trained without action masks", "leave out `mask`")
        tensors = {name: torch.from_numpy(array)[None, None] for name, array in given.items()}
        action, self._memories = self.inference.step(**tensors, **self._memories)
        self._t += 1
        return self.codec.decode(action[0, 0].numpy())

    def _encoded(self, observation: Any) -> np.ndarray:
        codec = self.codec
        try:
            stored = codec.encode(observation)
            if not np.isfinite(stored).all():
                raise ValueError("it is not finite")
            if codec.frame.kind == "finite" and ((stored < 0) | (stored >= codec.observations.sizes)).any():
                raise ValueError(f"{observation} is outside its space")
        except (ValueError, TypeError, KeyError, IndexError) as error:
            what = f"the last {codec.frames} observations, oldest first," if codec.frames > 1 else "one observation"
            fix = f"pass {what} as the environment returns them; `reset` returns (observation, info)"
            raise InputError(f"the observation does not fit the policy: {error}", fix) from None
        return stored

    def _allowed(self, mask: Any) -> np.ndarray:
        if mask is None:
            warnings.warn('every action counts as allowed; pass `mask=info["action_mask"]`', stacklevel=3)
            return np.ones(self.codec.actions.size, bool)
        try:
            allowed = self.codec.encode_mask(mask)
        except ValueError as error:
            raise InputError(str(error), 'pass `mask=info["action_mask"]`') from None
        if not allowed.any():
            raise InputError("the mask allows no action", "allow at least one")
        return allowed
