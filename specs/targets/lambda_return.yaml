title: Lambda return
paper: Sutton 1988; Schulman et al. 2016
description: A geometric mixture of all n-step returns. Less a state value, it is the generalised advantage estimate.
define:
  gamma: 0.99
  lam: 0.95
  reward: r
  discount: where(terminated, 0, gamma)
  trace: where(last, 0, lam)
  G: scan_back(reward + discount * (1 - trace) * v_next, discount * trace)
