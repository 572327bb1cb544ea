title: Munchausen DQN
paper: Vieillard et al. 2020
extends: dqn
target:
  reward: r + 0.9 * clip(tau * log_softmax(Q_targ(s) / tau)[a], -1, 0)
learner:
  tau: 0.03
  v_next: tau * logsumexp(Q_targ(s_next) / tau)
without:
  log_policy_bonus:
    reward: r
