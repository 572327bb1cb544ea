title: PPO-Penalty
paper: Schulman et al. 2017
extends: ppo
learner:
  kl_goal: 0.01
  beta: variable(1)
  divergence: kl(old(pi(s)), pi(s))
  surrogate: ratio * advantage - beta * divergence
  mean_kl: batch_mean(divergence)
  factor: where(mean_kl > 1.5 * kl_goal, 2, where(mean_kl < kl_goal / 1.5, 0.5, 1))
  update:
    - passes(epochs, minibatches, minimize(loss, [pi, V], adam(lr, max_norm, eps=1e-5)))
    - assign(beta, clip(factor * beta, 1e-4, 1e4))
without:
  clipping: null
  adaptation:
    factor: 1
