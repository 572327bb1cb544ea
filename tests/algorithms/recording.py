"""Records a short run, so that a plain-PyTorch version can repeat it from the same weights, data and random draws.

Only this module knows composer's state. The versions in `test_*_family.py` know their papers and nothing else.
"""

import re
from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.testing import assert_close

import composer
from composer.components.noise import generate
from tests.helpers import Logged, load, small, state_of, suited, trainer_for, where_read

GAMMA, LAM, LR, MAX_NORM, TAU, EPSILON, PERIOD = 0.9, 0.7, 0.02, 0.6, 0.1, 0.3, 2
NUMBERS = {"gamma": GAMMA, "lam": LAM, "lr": LR, "max_norm": MAX_NORM, "epsilon": EPSILON, "period": PERIOD}


def pinned(spec: str | composer.Spec, **settings: object) -> composer.Spec:
    """A shipped spec's equations, with numbers that stay put when its defaults are tuned."""
    spec = small(where_read(load(spec) if isinstance(spec, str) else spec, NUMBERS), **settings)
    is_prioritised = "priority" in spec.equations and spec.equations["priority"].text != "none"
    return spec.set({"priority_correction": 0.5}) if is_prioritised else spec


class Recording(Logged):
    def __init__(self, spec: composer.Spec, actions: str, ticks: int) -> None:
        super().__init__(trainer_for(spec, suited(spec, actions), ticks))
        self.discrete = actions == "discrete"
        self._models: dict[str, nn.Module] = {}
        self._drawn: Counter[str] = Counter()
        # Away from the first weights, no two models agree and no policy is near uniform.
        generator = torch.Generator().manual_seed(0)
        for key, buffer in self.trainer.machine.buffers.items():
            if key.startswith("parameters/") and key != "parameters/beta":
                buffer += 0.2 * torch.randn(buffer.shape, generator=generator)
        self._first = state_of(self.trainer)
        self._history = []
        batches, source = [], self.trainer.graphs[0].source
        draw = source.draw

        def watched(*arguments):
            batch = draw(*arguments)
            batches.append(batch.read("r").clone())
            return batch

        source.draw = watched
        with self.trainer:
            for _ in range(ticks):
                self.tick()
                state = state_of(self.trainer, "parameters/", "optimizer/", "statistics/", "log/")
                self._history.append((batches.copy(), state))
                batches.clear()

    def model(self, name: str, module: nn.Module) -> nn.Module:
        """Gives `module` the first weights of the model `name`. From now on the two are compared."""
        first = self._first[f"parameters/{name}"].flatten().clone()
        assert len(first) == len(parameters_to_vector(module.parameters())), f"`{name}` has another architecture"
        vector_to_parameters(first, module.parameters())
        self._models[name] = module
        return module

    def ticks(self) -> Iterator[list[SimpleNamespace]]:
        """Each step of the environments in turn."""
        self.compared = 0
        for row, (self._batches, self._state) in zip(self.log, self._history, strict=True):  # noqa: B020
            self.now = row[0].tick + 1
            yield row
        assert self.compared >= 2

    def replayed(self) -> list[list[SimpleNamespace]]:
        """For each batch that replay drew at this tick, the step at which each of its rows begins."""
        return [self.steps_with(rewards[0]) for rewards in self._batches]

    def of_episodes_ended_since(self, tick: int) -> list[SimpleNamespace]:
        ends = [step for row in self.log[tick : self.now] for step in row if step.ended]
        return [self.log[end.tick - back][end.env] for end in ends for back in range(end.t + 1)]

    def draws(self, pattern: str) -> list[Tensor]:
        """The next random numbers of each place in the equations whose name matches."""
        sites = {site: how for stage in self.trainer.program.stages for site, how in stage.interface.sites.items()}
        found = [site for site in sites if re.search(pattern, site)]
        assert found, f"nothing matches {pattern} among {list(sites)}"
        self._drawn.update(found)
        key = self.trainer.machine.buffers["seed/key"][0]
        return [generate(key, torch.tensor(self._drawn[site] - 1), site, *sites[site]) for site in found]

    def draw(self, pattern: str) -> Tensor:
        (only,) = self.draws(pattern)
        return only

    def compare(self, losses: list[Tensor], optimizers: list[torch.optim.Optimizer]) -> None:
        """Each step's latest loss, the gradients as the optimisers have averaged them, and every parameter."""
        self.compared += 1
        logged = [value for key, value in self._state.items() if key.startswith("log/")]
        assert_close(torch.stack(logged).sort()[0], torch.stack(losses).detach().sort()[0], rtol=2e-4, atol=2e-5)
        assert {f"parameters/{name}" for name in self._models} == self._first.keys()
        moments = {parameter: state for optimizer in optimizers for parameter, state in optimizer.state.items()}
        for name, module in self._models.items():
            parameters = list(module.parameters())
            ours, theirs = parameters_to_vector(parameters).detach(), self._state[f"parameters/{name}"].flatten()
            for our_name, their_name in (("exp_avg", "mean"), ("exp_avg_sq", "square"), ("square_avg", "square")):
                if our_name in moments.get(parameters[0], {}):
                    moment = torch.cat([moments[parameter][our_name].flatten() for parameter in parameters])
                    (found,) = (value for key, value in self._state.items() if key.endswith(f"/{name}/{their_name}"))
                    scale = float(moment.abs().max())
                    assert_close(found.flatten(), moment, rtol=1e-3, atol=2e-4 * scale, msg=_about(f"{name}, gradient"))
                    if their_name == "square":
                        # Where a gradient is only rounding error, dividing by its size makes a step of any direction.
                        ours = torch.where((moment > 0) & (moment < 1e-10 * scale), theirs, ours)
                        vector_to_parameters(ours.clone(), parameters)
            assert_close(theirs, ours, rtol=0, atol=2e-4, msg=_about(f"{name}, parameters"))
            if buffers := list(module.buffers()):
                statistics = self._state[f"statistics/{name}"].flatten()
                assert_close(statistics, parameters_to_vector(buffers), rtol=1e-4, atol=1e-5)


def _about(what: str):
    return lambda message: f"{what}: {message}"
