title: REINFORCE
paper: Williams 1992
source: episodes
target: monte_carlo
learner: policy_gradient
