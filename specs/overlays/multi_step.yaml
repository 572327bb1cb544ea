title: Multi-step returns
paper: Watkins 1989
target: n_step
acknowledge: uncorrected-multi-step
without:
  multi_step:
    target: td
