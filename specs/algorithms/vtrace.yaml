title: V-trace actor-critic
paper: Espeholt et al. 2018
extends: a2c
target: vtrace
learner:
  period: 4
  pi_actor: lagged(pi)
  act: pi_actor(s)
  advantage: old(minimum(rho_max, rho) * (reward + discount * where(last, v_next, next(G)) - V(s)))
  update:
    - minimize(loss, [pi, V], optimizer)
    - every(period, sync(pi_actor))
without:
  multi_step:
    c_max: 0
  baseline: null
  lag:
    period: 1
