title: Retrace
paper: Munos et al. 2016
extends: dqn
source: {batch: 16, sequence: 8}
target: retrace
without:
  traces:
    lam: 0
