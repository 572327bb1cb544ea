title: n-step DQN
paper: Hessel et al. 2018
extends: [dqn, multi_step]
