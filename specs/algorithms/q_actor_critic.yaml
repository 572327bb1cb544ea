title: One-step actor-critic with a Q critic
paper: Sutton et al. 2000
extends: actor_critic
learner:
  Q: action_values(mlp(hidden, activation, init))
  v_next: Q(s_next, a_next)
  error: Q(s, a) - G
  advantage: old(Q(s, a) - mean(Q(s, sample(pi(s), 4))))
  update:
    - minimize(loss, [pi, Q], optimizer)
without:
  baseline:
    advantage: old(Q(s, a))
