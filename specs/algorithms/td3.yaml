title: TD3
paper: Fujimoto et al. 2018
extends: ddpg
learner:
  critics: 2
  delay: 2
  a_then: clip(mu_targ(s_next) + clip(gaussian_noise(0.2), -0.5, 0.5), -1, 1)
without:
  twin_critics:
    critics: 1
  delay:
    delay: 1
  smoothing:
    a_then: mu_targ(s_next)
  target_networks: null
  random_start: null
