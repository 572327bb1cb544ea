title: Trust-region policy improvement
paper: Schulman et al. 2015
description: The largest improving step whose mean KL divergence from the old policy stays within a limit.
define:
  hidden: [64, 64]
  activation: tanh
  init: orthogonal
  lr: 1e-3                  # of the value; the trust region sets the policy's step
  kl_limit: 0.01
  damping: 0.1
  cg_iterations: 10
  value_epochs: 5
  minibatches: 4
  pi: policy(mlp(hidden, activation, init, gain=0.01))
  V: state_value(mlp(hidden, activation, init))
  act: pi(s)
  v_next: V(s_next)
  advantage: standardize(G - old(V(s)))
  ratio: exp(log_prob(pi(s), a) - old(log_prob(pi(s), a)))
  policy_loss: -ratio * advantage
  divergence: kl(old(pi(s)), pi(s))
  error: V(s) - G
  value_loss: 0.5 * error ** 2
  update:
    - trust_region(policy_loss, pi, divergence, kl_limit, cg_iterations, damping)
    - passes(value_epochs, minibatches, minimize(value_loss, V, adam(lr)))
without:
  damping:
    damping: 0
  standardization:
    advantage: G - old(V(s))
  orthogonal_init:
    init: default
