title: Action values with memory
paper: Kapturowski et al. 2019
source:
  batch: 16
  sequence: 10
  burn_in: 2
learner:
  memory_size: 32
  hidden: [64]
  network: gru(memory_size, hidden, activation)
without:
  memory:
    hidden: [64, 64]
    network: mlp(hidden, activation)
  burn_in:
    burn_in: 0
