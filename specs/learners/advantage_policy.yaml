title: Policy gradient with a state value
paper: Sutton et al. 2000; Mnih et al. 2016
description: Makes an action more likely when its return beats the learned value of its state.
define:
  hidden: [64, 64]
  activation: tanh
  init: orthogonal
  lr: linear(2e-3, 0)
  max_norm: 0.5
  entropy_weight: 0.01
  value_weight: 0.5
  optimizer: adam(lr, max_norm)
  pi: policy(mlp(hidden, activation, init, gain=0.01))
  V: state_value(mlp(hidden, activation, init))
  act: pi(s)
  v_next: V(s_next)
  error: V(s) - G
  advantage: G - old(V(s))
  loss: value_weight * error ** 2 - advantage * log_prob(pi(s), a) - entropy_weight * entropy(pi(s))
  update:
    - minimize(loss, [pi, V], optimizer)
without:
  baseline:
    advantage: G
  entropy_bonus:
    entropy_weight: 0
  orthogonal_init:
    init: default
  annealing:
    lr: 2e-3
  gradient_clipping:
    max_norm: none
