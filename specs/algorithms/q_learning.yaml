title: Q-learning
paper: Watkins 1989
source: {use: rollout, envs: 1, length: 1}
target: td
learner: tabular
