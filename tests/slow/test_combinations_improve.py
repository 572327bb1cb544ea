"""Every accepted combination of parts solves a problem in which the reward comes one step after the choice."""

import pytest
import torch

import composer
from composer.graph.problem import Actions, Observations, Problem
from tests.algorithms.combinations import ACTIONS, COMBINATIONS, combined, refusal
from tests.helpers import where_read

pytestmark = pytest.mark.slow

CUES, PRIZE = 4, 5.0
QUICK = {"envs": 16, "length": 2, "batch": 64, "warmup": 256, "updates": 0.5, "capacity": 1024, "random_steps": 256}
QUICK |= {"hidden": [32], "period": 5, "tau": 0.2, "epochs": 2, "value_epochs": 2, "minibatches": 1, "cg_iterations": 4}
# A critic has to learn how cue and action interact before its slope is of use, and a fast actor saturates before then.
PACE = {
    "deterministic_actor_critic": (
        200,
        {"lr": 0.03, "sigma": 0.7, "actor_step": "minimize(actor_loss, mu, adam(4e-3))"},
    ),
    "soft_actor_critic": (160, {"lr": 0.03}),
    "q_learning": (160, {"lr": 0.03}),
    "tabular": (80, {}),
}


class Doors:
    """A cue says which action leads to the room with the prize. Acting at random wins a third or a half of the time."""

    def __init__(self, actions):
        space = Actions(factors=(3,)) if actions == "discrete" else Actions(low=(-1.0,), high=(1.0,))
        self.problem = Problem(Observations("finite", (1,), (CUES + 2,)), space, time_limit=2)

    def chance(self, cue, action):
        if self.problem.actions.discrete:
            return (action == cue % 3).float()
        return (1 + (2 * (cue % 2) - 1) * action[:, 0].clamp(-1, 1)) / 2

    def reset(self, n, noise):
        return {"place": noise.integers((n,), CUES)}

    def step(self, state, action, noise):
        place = state["place"]
        room = CUES + (noise.uniform(place.shape) < self.chance(place, action))
        return {"place": room}, PRIZE * (place == CUES + 1), place >= CUES

    def observe(self, state):
        return state["place"][:, None]


@pytest.mark.parametrize("parts", COMBINATIONS, ids="-".join)
def test_an_accepted_combination_improves(parts):
    for actions in (kind for kind in ACTIONS if not refusal(parts, kind)):
        spec, env = where_read(combined(parts), QUICK), Doors(actions)
        ticks, settings = PACE.get(parts[2], (80, {"lr": 0.01}))
        with composer.Trainer(spec.set(settings), env, [0], 16 * ticks, backend="eager", device="cpu") as trainer:
            cues = torch.arange(CUES)
            chosen = trainer.run().inference().act(cues.view(1, CUES, 1))[0]
        assert env.chance(cues, chosen).mean() > 0.8, actions
