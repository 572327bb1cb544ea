title: A3C
paper: Mnih et al. 2016
extends: a2c
source: {envs: 4, workers: 2}
learner:
  lr: linear(7e-4, 0)
  optimizer: rmsprop(lr, max_norm)
without:
  asynchrony:
    workers: 0
  annealing:
    lr: 7e-4
