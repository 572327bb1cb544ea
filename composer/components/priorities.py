"""Drawing in proportion to priority, from a wide tree of sums."""

import torch
from torch import Tensor

from composer.components.noise import Noise
from composer.components.reductions import index
from composer.components.state import State

FANOUT = 16


class SumTree:
    def __init__(self, state: State, size: int) -> None:
        self.state = state
        self.sizes = [-(-size // FANOUT) * FANOUT]  # leaves first
        while self.sizes[-1] > FANOUT:
            self.sizes.append(-(-self.sizes[-1] // FANOUT**2) * FANOUT)

    def _children(self, level: int, parents: Tensor) -> Tensor:
        sums = self.state.get(f"data/priority_{level}", (self.sizes[level],))
        return sums.view(-1, FANOUT)[parents]

    def set(self, leaves: Tensor, priorities: Tensor) -> None:
        # Sums are made afresh from their children, so rounding never builds up.
        for level, size in enumerate(self.sizes):
            self.state.scatter(f"data/priority_{level}", size, leaves, priorities)
            leaves = leaves // FANOUT
            priorities = self._children(level, leaves).sum(-1)

    def draw(self, count: int, noise: Noise) -> tuple[Tensor, Tensor]:
        """Leaves and their priorities. An empty leaf is never drawn."""
        nodes = torch.zeros(count, dtype=torch.int64, device=self.state.device)
        shares = noise.uniform((len(self.sizes), count, 1))
        position = torch.arange(FANOUT, device=nodes.device)
        up_to = (position[:, None] <= position).float()  # a product with this is a running sum, and compiles inline
        for level in reversed(range(len(self.sizes))):
            sums = self._children(level, nodes)
            running = sums @ up_to
            child = (running < shares[level] * running[:, -1:]).float().sum(-1).long()
            nodes = nodes * FANOUT + child
        return nodes, index(sums, child)
