title: A2C
paper: Mnih et al. 2016
extends: normalization
source: {use: rollout, envs: 16, length: 8}
target: {use: n_step, n: 8}
learner: advantage_policy
without:
  multi_step:
    n: 1
