title: Monte Carlo control
paper: Sutton and Barto 2018
source: {use: episodes, envs: 4, length: 64}
target: monte_carlo
learner:
  use: tabular
  lr: geometric(0.1, 0.002)
without:
  annealing:
    lr: 0.1
