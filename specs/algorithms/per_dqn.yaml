title: DQN with prioritised replay
paper: Schaul et al. 2016
extends: [dqn, priorities]
