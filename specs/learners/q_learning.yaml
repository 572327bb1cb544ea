title: Q-learning with a target network
paper: Watkins 1989; Mnih et al. 2015
description: Learns the value of the greedy policy while acting with some randomness.
define:
  hidden: [64, 64]
  activation: relu
  network: mlp(hidden, activation)
  lr: linear(1e-3, 0)
  max_norm: none            # clipping mutes the rare, large errors at the ends of long episodes
  epsilon: linear(1.0, 0.05, until=0.2)
  period: 500
  critics: none             # the size of an ensemble; overlays that replace Q read it
  Q: action_values(network)
  Q_targ: lagged(Q)
  act: epsilon_greedy(Q(s), epsilon)
  v_next: max(Q_targ(s_next))
  error: Q(s)[a] - G
  loss: 0.5 * error ** 2
  update:
    - minimize(loss, Q, adam(lr, max_norm))
    - every(period, sync(Q_targ))
without:
  target_network:
    period: 1
  annealing:
    lr: 1e-3
