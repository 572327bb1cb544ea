title: Noisy DQN
paper: Fortunato et al. 2018
extends: dqn
learner:
  network: mlp(hidden, activation, noise=0.5)
  act: argmax(Q(s))
without:
  noise:
    network: mlp(hidden, activation)
    act: epsilon_greedy(Q(s), epsilon)
