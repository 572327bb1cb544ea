"""Which runs train together.

The number of lanes is part of the compiled code and can change its rounding. So batches depend on the study alone,
never on the executor or the number of cores.
"""

from collections.abc import Collection, Sequence

from composer.study.directory import Lane
from composer.study.plan import Arm, Plan

# A core gains nothing from more lanes than this, and further batches can go to other cores.
LANES = {"cpu": 20, "cuda": 256}


def arms_by_key(plan: Plan) -> dict[str, Arm]:
    """Variants that compute the same share their runs."""
    found: dict[str, Arm] = {}
    for arms in plan.arms.values():
        for arm in arms:
            found.setdefault(arm.key, arm)
    return found


def make_batches(
    plan: Plan, device: str, done: Collection[Lane] = (), begun: Sequence[list[Lane]] = ()
) -> list[list[Lane]]:
    """All that is left to train, the largest first. Batches of an interrupted study stay as they were."""
    arms, limit = arms_by_key(plan), plan.file.batch or LANES[device]
    waiting = {(key, seed): arm for key, arm in arms.items() for seed in plan.seeds if (key, seed) not in done}
    batches = []
    for lanes in begun:
        if 0 < len(lanes) <= limit and all(lane in waiting for lane in lanes):
            batches.append(lanes)
            for lane in lanes:
                del waiting[lane]
    groups: dict[object, list[Lane]] = {}
    for lane, arm in waiting.items():
        graph = arm.checked.graph
        alone = graph.source.workers > 0 or (
            arm.task.environment.vectorized and not callable(arm.task.environment.source)
        )
        groups.setdefault(lane if alone else (arm.task.name, graph.structure), []).append(lane)
    for lanes in groups.values():
        pieces = -(-len(lanes) // limit)
        batches += [lanes[len(lanes) * i // pieces : len(lanes) * (i + 1) // pieces] for i in range(pieces)]
    return sorted(batches, key=lambda lanes: -len(lanes) * arms[lanes[0][0]].task.steps)
