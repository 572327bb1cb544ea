title: One-step actor-critic
paper: Barto et al. 1983
extends: normalization
source: {use: rollout, envs: 16, length: 1}
target: td
learner:
  use: advantage_policy
  lr: linear(1e-3, 0)
without:
  annealing:
    lr: 1e-3
