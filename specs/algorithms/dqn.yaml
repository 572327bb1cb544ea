title: DQN
paper: Mnih et al. 2015
source: {use: replay, envs: 1, capacity: 100_000, batch: 64, warmup: 1_000, updates: 1}
target: {use: td, gamma: 0.99}
learner: {use: q_learning}
