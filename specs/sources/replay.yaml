title: Replay
paper: Lin 1992
description: Batches drawn at random from the most recent transitions.
define:
  envs: 1
  capacity: 100_000
  batch: 64
  warmup: 1_000             # environment steps before the first update
  updates: 1                # batches per step of the environments
  interval: 1               # steps for which those batches are saved up
  sequence: 1               # above 1, a batch is made of runs of this many steps
  burn_in: 0                # the first steps of such a run, which only warm up a network's memory
  priority: none            # an expression such as `error` makes the draws prioritised
  priority_exponent: 0.6
  priority_correction: linear(0.4, 1)
  observation: raw
  batches: replay_buffer(envs, capacity, batch, warmup, updates, interval, sequence, priority, priority_exponent, priority_correction, burn_in)
