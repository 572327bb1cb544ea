title: Table of action values
paper: Watkins 1989
description: One entry for each state and action, moved toward the return at every visit.
define:
  lr: linear(0.5, 0.01)
  epsilon: linear(1.0, 0.1, until=0.5)
  Q: action_values(table())
  act: epsilon_greedy(Q(s), epsilon)
  v_next: max(Q(s_next))
  error: Q(s)[a] - G
  loss: 0.5 * error ** 2
  update:
    - minimize(loss, Q, sgd(lr))
without:
  epsilon_decay:
    epsilon: 0.1
  annealing:
    lr: 0.5
