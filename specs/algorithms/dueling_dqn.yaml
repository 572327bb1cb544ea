title: Duelling DQN
paper: Wang et al. 2016
extends: dqn
learner:
  hidden: [64]              # of each stream, after the shared layer
  trunk_width: 64
  trunk: features(mlp([], activation), trunk_width)
  h: activation(trunk(s))
  V: state_value(network)
  A: action_values(network)
  Q: V(h) + A(h) - mean(A(h), over=action)
without:
  dueling:
    hidden: [64, 64]
    Q: action_values(network)
