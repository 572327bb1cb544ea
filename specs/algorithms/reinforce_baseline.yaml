title: REINFORCE with a baseline
paper: Williams 1992
source: episodes
target:
  use: monte_carlo
  reward: scale_by_return(r, gamma)
learner:
  use: advantage_policy
  entropy_weight: 0
without:
  entropy_bonus: null
  reward_normalization:
    reward: r
