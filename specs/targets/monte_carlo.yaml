title: Monte Carlo return
description: The discounted rewards to the end of the episode, and nothing learned.
define:
  gamma: 0.99
  reward: r
  G: scan_back(reward, gamma)
