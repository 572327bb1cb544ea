"""The buffers through which a host environment and the stages speak."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

_ALIGNMENT = 256


class Bridge:
    """On the CPU the stages use the environment's own arrays. Another device gets one transfer each way per step."""

    def __init__(self, arrays: Mapping[str, np.ndarray], device: torch.device) -> None:
        self._host = {f"env/{name}": torch.from_numpy(array) for name, array in arrays.items()}
        self.buffers = self._host
        self.shared = device.type == "cpu"
        if not self.shared:
            self._pack(device)

    def _pack(self, device: torch.device) -> None:
        results = {key: tensor for key, tensor in self._host.items() if key != "env/action"}
        sizes = [-(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT for tensor in results.values()]

        def views(packed: Tensor) -> dict[str, Tensor]:
            pieces = zip(results.items(), packed.split(sizes), strict=True)
            return {key: piece[: like.nbytes].view(like.dtype).view(like.shape) for (key, like), piece in pieces}

        pinned = device.type == "cuda"
        self._staging = torch.zeros(sum(sizes), dtype=torch.uint8, pin_memory=pinned)
        self._packed = torch.zeros_like(self._staging, device=device, pin_memory=False)
        self._copies = [(view.numpy(), results[key].numpy()) for key, view in views(self._staging).items()]
        action = self._host["env/action"]
        self._action = torch.zeros(action.shape, dtype=action.dtype, pin_memory=pinned)
        self.buffers = {**views(self._packed), "env/action": action.to(device, copy=True)}

    def lane(self) -> dict[str, Tensor]:
        return {key: tensor[0] for key, tensor in self._host.items()}

    def to_host(self) -> None:
        # This copy waits for the device, so the previous upload has left the staging buffer too.
        self._action.copy_(self.buffers["env/action"])
        self._host["env/action"].copy_(self._action)

    def to_device(self) -> None:
        for staged, array in self._copies:
            np.copyto(staged, array)
        self._packed.copy_(self._staging, non_blocking=True)
