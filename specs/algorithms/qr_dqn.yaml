title: QR-DQN
paper: Dabney et al. 2018
extends: [dqn, quantile_critic]
