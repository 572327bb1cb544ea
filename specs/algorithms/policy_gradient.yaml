title: Policy gradient
paper: Williams 1992
description: Every action of an episode is credited with the whole episode's return.
extends: reinforce
target:
  gamma: 1
  G: episode_sum(gamma ** t * reward)
