title: V-trace
paper: Espeholt et al. 2018
description: Multi-step state values from a policy that lags the learner, corrected by truncated importance ratios.
define:
  gamma: 0.99
  rho_max: 1
  c_max: 1
  reward: r
  discount: where(terminated, 0, gamma)
  rho: exp(log_prob(pi(s), a) - logp_act)
  delta: reward + discount * v_next - V(s)
  G: V(s) + scan_back(minimum(rho_max, rho) * delta, discount * minimum(c_max, rho))
