"""A program with its state: several lanes, each one seed of one variant, advancing together."""

import copy
import math
import mmap
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import psutil
import torch
from torch import Tensor

from composer.compiler.backends import Backend, Linker
from composer.compiler.forks import Forks
from composer.compiler.frame import TOTAL_TICKS, Frame
from composer.compiler.learning import Periodic, Repeated, Schedule, batch_frame
from composer.compiler.program import Program
from composer.compiler.replaying import Call
from composer.compiler.stage import KEY, Stage, StageState
from composer.compiler.transfer import Bridge
from composer.components.noise import generate
from composer.components.sources import TICKS
from composer.envs.host import HostEnvs
from composer.errors import InputError
from composer.graph.graph import Graph

# Made afresh from the spec, the seed and the counters, or within one update.
_DERIVED = ("noise/", "numbers/", "batch/", "minibatch", "scratch/", TOTAL_TICKS)


def shared_empty(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Memory that forked processes share. Unlike torch's own, it is not bounded by the size of /dev/shm."""
    return torch.frombuffer(mmap.mmap(-1, math.prod(shape) * dtype.itemsize), dtype=dtype).view(tuple(shape))


class Machine:
    """`graphs[i]` and `seeds[i]` are lane i's. The graphs share the program's structure and may differ in numbers.

    Every buffer has the lane as its first axis and stays at one address. If the program has fewer lanes than there are
    seeds, each share of that many runs in a process of its own.
    """

    def __init__(
        self,
        program: Program,
        graphs: Sequence[Graph],
        seeds: Sequence[int],
        total_ticks: int,
        host: HostEnvs | None = None,
        backend: Backend = "eager",
        device: torch.device | None = None,
        threads: int = 1,
        announce: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.program, self.graphs, self.seeds, self.host = program, graphs, seeds, host
        self.device = device or torch.device("cpu")
        self.bridge = Bridge(host.arrays, self.device) if host else None
        self.ticks = 0
        self.counters: dict[str, int] = {}  # calls of each stage that draws, and arrivals at each `every`
        self._blocks: dict[str, range] = {}  # the calls that each stage's noise is ready for
        linker = Linker(program, backend, self.device, threads)
        linker.lay_out(self.bridge.lane() if self.bridge else {})
        self._require_memory()
        self.buffers = self._allocate()
        self.buffers[TOTAL_TICKS].fill_(total_ticks)
        self._shares: list[Machine] = []
        self._forks: Forks | None = None
        if program.lanes == len(seeds):
            self.wire(linker.link(self.arguments, announce))
            return
        start = program.start
        self._calls = {
            start.name: self._fed(start, partial(start.function(program.graph, len(seeds)), *self.arguments(start)))
        }
        shares = [self._share(slice(first, first + program.lanes)) for first in range(0, len(seeds), program.lanes)]
        for share in shares:
            share.wire(linker.link(share.arguments, announce))
        self._shares = shares

    def _share(self, lanes: slice) -> "Machine":
        share = copy.copy(self)
        share.seeds, share.graphs = self.seeds[lanes], self.graphs[lanes]
        # Small buffers are worked on in private, or the cores would fight over their cache lines.
        share.buffers = {
            key: b[lanes] if key.startswith("data/") else b[lanes].clone() for key, b in self.buffers.items()
        }
        return share

    def _prepare_share(self, index: int) -> Callable[[dict[str, int]], dict[str, int]]:
        share, size = self._shares[index], self.program.lanes
        common = {key: b[index * size : (index + 1) * size] for key, b in self.snapshot()[0].items()}
        common = {key: buffer for key, buffer in common.items() if not key.startswith("data/")}

        def advance(counters: dict[str, int]) -> dict[str, int]:
            for key, buffer in common.items():
                share.buffers[key].copy_(buffer)
            share._count_from(counters)
            share.advance(counters["more"])
            for key, buffer in common.items():
                buffer.copy_(share.buffers[key])
            return share.snapshot()[1]

        return advance

    def close(self) -> None:
        if self._forks:
            self._forks.close()

    def _require_memory(self) -> None:
        is_cuda = self.device.type == "cuda"
        free = torch.cuda.mem_get_info(self.device)[0] if is_cuda else psutil.virtual_memory().available
        if (needed := self.program.bytes_per_lane * len(self.seeds)) > free:
            cause = f"the run needs {needed / 1e9:,.1f} GB for its data and models, and {free / 1e9:,.1f} GB is free"
            fix = "lower `source.capacity` or `source.envs`, or train fewer seeds at once"
            raise InputError(cause, fix, self.program.graph.spec.parts["source"].place, "memory")

    def _allocate(self) -> dict[str, Tensor]:
        buffers = dict(self.bridge.buffers) if self.bridge else {}
        empty = partial(torch.empty, device=self.device) if self.program.lanes == len(self.seeds) else shared_empty
        for key, slot in self.program.layout.items():
            if key not in buffers:
                buffers[key] = empty((len(self.seeds), *slot.shape), dtype=slot.dtype).fill_(slot.fill)
        first_states = {seed: self.program.seeded(seed) for seed in set(self.seeds)}
        for key in first_states[self.seeds[0]]:
            buffers[key].copy_(torch.stack([first_states[seed][key] for seed in self.seeds]))
        for stage in self.program.stages:
            if positions := stage.interface.numbers:
                numbers = [[float(graph.nodes[i].value) for i in positions] for graph in self.graphs]
                buffers[stage.numbers_key].copy_(torch.tensor(numbers, dtype=torch.float64))
        return buffers

    def arguments(self, stage: Stage) -> list[Tensor]:
        buffers = [self.buffers[key] for key in stage.interface.keys]
        return buffers if len(self.seeds) > 1 else [buffer[0] for buffer in buffers]

    def wire(self, calls: Mapping[str, Call]) -> None:
        """Builds the loop from one call for each stage."""
        self._shares = []
        self._calls = {stage.name: self._fed(stage, calls[stage.name]) for stage in self.program.stages}
        collect = [self._calls[stage.name] for stage in self.program.collect]
        if self.host and self.bridge:
            crossing = (
                [self.host.step] if self.bridge.shared else [self.bridge.to_host, self.host.step, self.bridge.to_device]
            )
            collect[1:1] = crossing
        self._collect, self._learn = collect, self._sequence(self.program.learn)

    def _fed(self, stage: Stage, call: Call) -> Call:
        if not stage.interface.sites:
            return call
        name, counters, blocks = stage.name, self.counters, self._blocks
        counters.setdefault(name, 0)
        blocks[name] = range(0)

        def fed() -> None:
            if counters[name] not in blocks[name]:
                self._refill(stage)
            call()
            counters[name] += 1

        return fed

    def _refill(self, stage: Stage) -> None:
        first, keys = self.counters[stage.name], self.buffers[KEY][:, None]
        for site, (kind, shape) in stage.interface.sites.items():
            block = self.buffers[stage.noise_key(site)]
            calls = self._blocks[stage.name] = range(first, first + block.shape[1])
            counters = torch.arange(calls.start, calls.stop, device=self.device)
            block.copy_(generate(keys, counters, site, kind, shape, numpy=block.is_cpu))
        self.buffers[stage.cursor_key].zero_()

    def _sequence(self, schedule: Schedule) -> list[Call]:
        return [self._calls[item.name] if isinstance(item, Stage) else self._loop(item) for item in schedule]

    def _loop(self, item: Repeated | Periodic) -> Call:
        body, counters = self._sequence(item.body), self.counters
        if isinstance(item, Periodic):
            counters.setdefault(item.name, 0)

        def run() -> None:
            if isinstance(item, Periodic):
                counters[item.name] += 1
            for _ in range(item.times if isinstance(item, Repeated) else counters[item.name] % item.period == 0):
                for call in body:
                    call()

        return run

    def begin_episodes(self, attempt: int = 0) -> None:
        if self.host and self.bridge:
            self.host.reset(attempt)
            if not self.bridge.shared:
                self.bridge.to_device()
        self._calls[self.program.start.name]()

    def branch(self, key: tuple[int, int]) -> None:
        """Begins afresh in random streams and episodes of its own, keeping what has been learned."""
        self.buffers[KEY].copy_(torch.tensor(key))
        self.buffers[TICKS].zero_()
        self._count_from({**self.counters, "ticks": 0})
        self.begin_episodes(attempt=key[0])

    def advance(self, ticks: int) -> None:
        """Steps every environment `ticks` times, learning whenever the source has a batch."""
        if self._shares:
            self._forks = self._forks or Forks(len(self._shares), self._prepare_share)
            self._count_from(self._forks.run({**self.snapshot()[1], "more": ticks}))
            return
        collect, learn = self._collect, self._learn
        due, lookahead = self.program.graph.source.batches_due, self.program.lookahead
        for _ in range(ticks):
            for call in collect:
                call()
            self.ticks += 1
            if batches := due(self.ticks, lookahead):
                for call in learn * batches:
                    call()

    def snapshot(self) -> tuple[dict[str, Tensor], dict[str, int]]:
        """The buffers (not copies) and counters from which training goes on."""
        kept = {key: buffer for key, buffer in self.buffers.items() if not key.startswith(_DERIVED)}
        return kept, {**self.counters, "ticks": self.ticks}

    def restore(self, buffers: Mapping[str, Tensor], counters: Mapping[str, int]) -> None:
        for key, buffer in self.snapshot()[0].items():
            buffer.copy_(buffers[key])
        self._count_from(counters)

    def _count_from(self, counters: Mapping[str, int]) -> None:
        self.counters.update({name: counters[name] for name in self.counters})
        self.ticks = counters["ticks"]
        self._blocks.update(dict.fromkeys(self._blocks, range(0)))

    def inspect(self, lane: int) -> Frame:
        """The equations on a batch of one lane's stored data. Training goes on as if this had never been called."""
        buffers = {key: buffer[lane] for key, buffer in self.buffers.items()}
        graph = self.graphs[lane]
        models = {graph.nodes[self.program.graph.position[node]]: flat for node, flat in self.program.models.items()}
        state = StageState(buffers, self.device, graph, layout=dict(self.program.layout))
        return batch_frame(graph, models, state, f"inspect/{self.ticks}")[0]
