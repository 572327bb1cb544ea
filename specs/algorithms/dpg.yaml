title: DPG
paper: Silver et al. 2014
source: {use: rollout, envs: 32, length: 1}
target: {use: td, gamma: 0.95}
learner:
  use: deterministic_actor_critic
  sigma: 0.3
  mu_targ: mu
  Q_targ: Q
  actor_step: minimize(actor_loss, mu, adam(0.1 * lr))
  update: [critic_step, actor_step]
without:
  target_networks: null
