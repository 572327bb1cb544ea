title: C51
paper: Bellemare et al. 2017
extends: dqn
learner:
  atom_count: 51
  v_min: -100
  v_max: 100
  Q: categorical(action_values(network, atoms=atom_count), v_min, v_max)
  loss: -sum(project(Q(s)[a], G) * log_masses(Q(s)[a]))
  error: loss               # what priorities read
without:
  distributional:
    Q: action_values(network)
    error: Q(s)[a] - G
    loss: 0.5 * error ** 2
