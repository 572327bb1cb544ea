title: DroQ
paper: Hiraoka et al. 2022
extends: redq
learner:
  critics: 2
  dropout: 0.01
  norm: layer
  network: mlp(hidden, activation, norm=norm, dropout=dropout)
  q_next: min(Q_targ(s_next, a_then))
without:
  ensemble: null
  dropout:
    dropout: 0
  layer_norm:
    norm: plain
