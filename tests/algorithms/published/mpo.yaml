title: MPO
paper: Abdolmaleki et al. 2018
extends: sac
learner:
  critics: none
  pi: policy(network, log_std=-0.5)
  pi_targ: lagged(pi)
  log_eta: parameter(0)
  v_next: mean(Q_targ(s_next, sample(pi_targ(s_next), 20)))
  a_new: sample(pi_targ(s), 20)
  score: Q_targ(s, a_new) / exp(log_eta)
  divergence: kl(pi_targ(s), pi(s))
  actor_loss: alpha * divergence - sum(stop_grad(softmax(score)) * log_prob(pi(s), a_new))
  eta_loss: exp(log_eta) * (0.1 + logsumexp(score) - log(20))
  alpha_loss: exp(log_alpha) * (0.01 - stop_grad(divergence))
  duals: [log_eta, log_alpha]
  update: [critic_step, "minimize(actor_loss, pi, adam(lr))", "minimize(eta_loss + alpha_loss, duals, adam(1e-2))", "every(100, sync([Q_targ, pi_targ]))"]
without: {kl_constraint: {alpha: 0}, learned_temperature: {duals: log_alpha, log_eta: 0}, twin_critics: null, target_network: null}
