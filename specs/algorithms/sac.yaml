title: SAC
paper: Haarnoja et al. 2018
source: {use: replay, capacity: 1_000_000, batch: 128}
target: td
learner: soft_actor_critic
