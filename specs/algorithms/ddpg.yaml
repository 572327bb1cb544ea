title: DDPG
paper: Lillicrap et al. 2016
source: {use: replay, capacity: 1_000_000, batch: 128}
target: td
learner: deterministic_actor_critic
