title: PPO with Monte Carlo returns
paper: Schulman et al. 2017
extends: ppo
source: {use: episodes, length: 256}
target: monte_carlo
learner:
  value_epochs: 4
  policy_loss: -surrogate - entropy_weight * entropy(pi(s))
  value_loss: value_weight * error ** 2
  update:
    - passes(epochs, minibatches, minimize(policy_loss, pi, adam(lr, max_norm, eps=1e-5)))
    - passes(value_epochs, minibatches, minimize(value_loss, V, adam(lr, max_norm, eps=1e-5)))
