title: Discrete SAC
paper: Christodoulou 2019
extends: sac
source: {capacity: 100_000, batch: 64}
learner:
  entropy_goal: 0.5 * log(action_size)
  log_alpha: parameter(-2)
  v_next: expectation(min(Q_targ(s_next), over=copy), pi(s_next)) + alpha * entropy(pi(s_next))
  actor_loss: -expectation(min(Q(s), over=copy), pi(s)) - alpha * entropy(pi(s))
  alpha_loss: log_alpha * stop_grad(entropy(pi(s)) - entropy_goal)
