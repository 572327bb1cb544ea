title: One-step temporal difference
paper: Sutton 1988
description: One real reward, and the learned value of what follows.
define:
  gamma: 0.99
  reward: r
  discount: where(terminated, 0, gamma)
  G: reward + discount * v_next
