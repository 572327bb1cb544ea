title: Rainbow
paper: Hessel et al. 2018
extends: [double_dqn, dueling_dqn, noisy_dqn, c51, priorities, multi_step]
learner:                    # duelling and the distribution both shape Q, so here they meet
  V: state_value(network, atoms=atom_count)
  A: action_values(network, atoms=atom_count)
  scores: V(h) + A(h) - mean(A(h), over=action)
  Q: categorical(scores, v_min, v_max)
without:
  dueling:
    hidden: [64, 64]
    scores: action_values(network, atoms=atom_count)
  distributional:
    atom_count: 0
    Q: scores
    error: Q(s)[a] - G
    loss: 0.5 * error ** 2
