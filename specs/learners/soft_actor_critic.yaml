title: Soft actor-critic
paper: Haarnoja et al. 2018
description: Maximises return plus entropy, with a temperature that is learned to hold the entropy at a goal.
define:
  hidden: [64, 64]
  activation: relu
  network: mlp(hidden, activation)
  lr: 1e-3
  tau: 0.005
  critics: 2
  entropy_goal: -action_size
  pi: policy(mlp(hidden, activation), squash=true)
  Q: action_values(network, copies=critics)
  Q_targ: lagged(Q)
  log_alpha: parameter(0)
  alpha: stop_grad(exp(log_alpha))
  act: pi(s)
  a_then: sample(pi(s_next))
  q_next: min(Q_targ(s_next, a_then))
  v_next: q_next - alpha * log_prob(pi(s_next), a_then)
  error: Q(s, a) - G
  loss: 0.5 * error ** 2
  a_new: sample(pi(s))
  q_new: min(expected(Q(s, a_new)))
  actor_loss: alpha * log_prob(pi(s), a_new) - q_new
  alpha_loss: -log_alpha * stop_grad(log_prob(pi(s), a_new) + entropy_goal)
  critic_step: minimize(loss, Q, adam(lr))
  actor_step: minimize(actor_loss + alpha_loss, [pi, log_alpha], adam(lr))
  update:
    - critic_step
    - actor_step
    - polyak(Q_targ, tau)
without:
  twin_critics:
    critics: 1
  learned_temperature:
    alpha: 0.2
    actor_step: minimize(actor_loss, pi, adam(lr))
  target_network:
    tau: 1
