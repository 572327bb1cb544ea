title: DDPG with Ornstein-Uhlenbeck noise
paper: Lillicrap et al. 2016
extends: ddpg
learner:
  theta: 0.15
  sigma: 0.2
  exploration: ou_noise(theta, sigma)
without:
  correlated_noise:
    exploration: gaussian_noise(sigma)
