title: Policy and value with memory
paper: Mnih et al. 2016
learner:
  memory_size: 32
  span: 8                   # steps that gradients flow back through
  hidden: [64]
  pi: policy(gru(memory_size, hidden, activation, init, gain=0.01, span=span))
  V: state_value(gru(memory_size, hidden, activation, init, span=span))
without:
  memory:
    hidden: [64, 64]
    pi: policy(mlp(hidden, activation, init, gain=0.01))
    V: state_value(mlp(hidden, activation, init))
