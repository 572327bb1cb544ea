title: Retrace
paper: Munos et al. 2016
description: Multi-step action values from any behaviour, with each trace cut by a truncated importance ratio.
define:
  gamma: 0.99
  lam: 0.95
  reward: r
  discount: where(terminated, 0, gamma)
  rho: exp(log_prob(act, a) - logp_act)
  delta: reward + discount * expectation(Q_targ(s_next), act(s_next)) - Q_targ(s, a)
  G: Q_targ(s, a) + scan_back(delta, discount * lam * next(minimum(1, rho)))
