title: Normalised observations and rewards
paper: Engstrom et al. 2020
source:
  observation: normalize(raw)
target:
  reward: scale_by_return(r, gamma)
without:
  observation_normalization:
    observation: raw
  reward_normalization:
    reward: r
