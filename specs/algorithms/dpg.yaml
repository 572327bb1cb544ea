title: DPG
paper: Silver et al. 2014
source: {use: rollout, envs: 32, length: 1}
target: {use: td, gamma: 0.95}
learner:
  use: deterministic_actor_critic
  lr: linear(2e-3, 0)
  sigma: 0.7                # with no replay, only wide noise shows the critic other actions
  mu_targ: mu
  Q_targ: Q
  actor_step: minimize(actor_loss, mu, adam(0.3 * lr))
  update: [critic_step, actor_step]
without:
  target_networks: null
  annealing:
    lr: 2e-3
