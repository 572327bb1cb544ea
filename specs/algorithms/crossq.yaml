title: CrossQ
paper: Bhatt et al. 2024
extends: sac
learner:
  delay: 3
  network: mlp(hidden, activation, norm=batch_renorm)
  pi: policy(network, squash=true)
  q_next: min(together(Q(s_next, a_then), Q(s, a)))
  error: together(Q(s, a), Q(s_next, a_then)) - G
  update:
    - minimize(loss, Q, adam(lr, beta1=0.5))
    - every(delay, minimize(actor_loss + alpha_loss, [pi, log_alpha], adam(lr, beta1=0.5)))
without:
  target_network: null
  learned_temperature: null
  batch_renorm:
    network: mlp(hidden, activation)
  delay:
    delay: 1
