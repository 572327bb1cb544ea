title: Policy gradient
paper: Williams 1992
description: Makes each action more likely in proportion to the return that followed it.
define:
  hidden: [64, 64]
  activation: tanh
  init: orthogonal
  lr: linear(3e-3, 0)
  max_norm: 0.5
  pi: policy(mlp(hidden, activation, init, gain=0.01))
  act: pi(s)
  advantage: standardize(G)
  step_weight: 1            # `gamma ** t` makes this the exact gradient of the discounted return
  loss: -step_weight * advantage * log_prob(pi(s), a)
  update:
    - minimize(loss, pi, adam(lr, max_norm))
without:
  standardization:
    advantage: G
  orthogonal_init:
    init: default
  annealing:
    lr: 3e-3
  gradient_clipping:
    max_norm: none
