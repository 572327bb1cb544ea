title: Deterministic actor-critic
paper: Silver et al. 2014; Lillicrap et al. 2016
description: An actor climbs the critic's slope in the action, and explores by adding noise.
define:
  hidden: [64, 64]
  activation: relu
  network: mlp(hidden, activation)
  lr: 1e-3
  tau: 0.005
  sigma: 0.1
  random_steps: 1_000
  critics: 1
  delay: 1
  mu: deterministic_policy(mlp(hidden, activation))
  Q: action_values(network, copies=critics)
  mu_targ: lagged(mu)
  Q_targ: lagged(Q)
  exploration: gaussian_noise(sigma)
  act: random_at_first(clip(mu(s) + exploration, -1, 1), random_steps)
  a_then: mu_targ(s_next)
  v_next: min(Q_targ(s_next, a_then))
  error: Q(s, a) - G
  loss: 0.5 * error ** 2
  actor_loss: -first(Q(s, mu(s)))
  critic_step: minimize(loss, Q, adam(lr))
  actor_step: minimize(actor_loss, mu, adam(lr))
  update:
    - critic_step
    - every(delay, actor_step, polyak([Q_targ, mu_targ], tau))
without:
  target_networks:
    tau: 1
  random_start:
    random_steps: 0
