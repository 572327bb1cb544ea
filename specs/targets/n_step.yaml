title: n-step return
paper: Watkins 1989
description: Up to n real rewards, and then the learned value, discounted by the steps really taken.
define:
  gamma: 0.99
  n: 3
  reward: r
  discount: where(terminated, 0, gamma)
  G: window(reward, discount, n) + window_product(discount, n) * window_end(v_next, n)
