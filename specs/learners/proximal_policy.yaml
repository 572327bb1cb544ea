title: Clipped policy improvement
paper: Schulman et al. 2017
description: Several passes over each batch, with no gain from moving an action's probability far.
define:
  hidden: [64, 64]
  activation: tanh
  init: orthogonal
  lr: linear(1e-3, 0)
  max_norm: 0.5
  clip_range: 0.2
  entropy_weight: 0.01
  value_weight: 0.5
  epochs: 4
  minibatches: 4
  pi: policy(mlp(hidden, activation, init, gain=0.01))
  V: state_value(mlp(hidden, activation, init))
  act: pi(s)
  v_next: V(s_next)
  error: V(s) - G
  advantage: standardize(G - old(V(s)))
  ratio: exp(log_prob(pi(s), a) - old(log_prob(pi(s), a)))
  surrogate: minimum(ratio * advantage, clip(ratio, 1 - clip_range, 1 + clip_range) * advantage)
  loss: value_weight * error ** 2 - surrogate - entropy_weight * entropy(pi(s))
  update:
    - passes(epochs, minibatches, minimize(loss, [pi, V], adam(lr, max_norm, eps=1e-5)))
without:
  clipping:
    surrogate: ratio * advantage
  entropy_bonus:
    entropy_weight: 0
  standardization:
    advantage: G - old(V(s))
  orthogonal_init:
    init: default
  annealing:
    lr: 1e-3
  gradient_clipping:
    max_norm: none
