title: Rollouts
description: A fixed number of fresh steps from each environment, learned from once and then dropped.
define:
  envs: 4
  length: 128
  workers: 0                # above 0, that many processes learn asynchronously on shared parameters
  observation: raw
  batches: rollouts(envs, length, workers)
