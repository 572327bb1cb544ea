title: PQN
paper: Gallici et al. 2025
source: {use: rollout, envs: 16, length: 32}
target: {use: lambda_return, lam: 0.65}
learner:
  use: q_learning
  network: mlp(hidden, activation, norm=layer)
  v_next: max(Q(s_next))
  epochs: 4
  minibatches: 8
  update:
    - passes(epochs, minibatches, minimize(loss, Q, adam(lr, max_norm)))
acknowledge: uncorrected-multi-step
without:
  target_network: null
  layer_norm:
    network: mlp(hidden, activation)
  traces:
    lam: 0
