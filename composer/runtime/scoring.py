"""`evaluate`: scoring a stored run's policies, and filming one."""

from pathlib import Path
from typing import Any

from composer.errors import InputError, Place
from composer.runtime.evaluation import EPISODES, cap_notice, evaluate_lanes
from composer.runtime.run import NoPolicy, Run, load_run
from composer.runtime.settings import using_threads
from composer.runtime.video import record_video

MOST_EPISODES = 10_000  # each has an environment of its own


def evaluate(
    run: Run | str | Path,
    env: Any = None,
    *,
    seed: int | None = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    video: str | Path | None = None,
) -> dict[str, Any]:
    """Scores each seed, or one, on the real environment without exploration. `video` films the first of them.

    With no other arguments it repeats the run's final evaluation.
    """
    run = run if isinstance(run, Run) else load_run(run)
    episodes = run.record.options.eval_episodes or EPISODES if episodes is None else episodes
    if not 1 <= episodes <= MOST_EPISODES:
        raise InputError(f"cannot play {episodes:,} episodes", f"give 1 to {MOST_EPISODES:,}", Place("--episodes"))
    if max_steps is not None and max_steps < 1:
        raise InputError(f"an episode cannot have {max_steps} steps", "give 1 or more", Place("--max-steps"))
    environment = run.record.load_environment(env)
    results: list[dict[str, Any]] = []
    notices, refusals = [], []
    with using_threads(1):
        for one in run.seeds if seed is None else [seed]:
            try:
                policy = run.policy(one)
            except NoPolicy as error:
                refusals.append(error)
                continue
            if video is not None and not results:
                record_video(policy, environment, Path(video).expanduser(), max_steps)
            evaluation = evaluate_lanes(policy.inference, environment, [one], episodes, max_steps)
            scores = {f"eval_{key}": value for key, value in evaluation.row(0).items()}
            results.append({"seed": one, "steps": policy.steps, **scores, "returns": evaluation.returns[0].tolist()})
            if notice := cap_notice(evaluation):
                notices.append(f"seed {one}: {notice}")
    if not results:
        raise refusals[0]
    return {"env": environment.name, "runs": results, "warnings": [*(error.cause for error in refusals), *notices]}
