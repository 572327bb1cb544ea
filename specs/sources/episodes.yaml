title: Whole episodes
description: Fresh episodes, each learned from once, after it has ended.
define:
  envs: 4
  length: 256               # steps of each environment between updates
  horizon: 0                # the longest episode that is kept whole; 0 takes the time limit, or 1,000
  observation: raw
  batches: finished_episodes(envs, length, horizon)
