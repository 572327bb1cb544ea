title: Double DQN
paper: van Hasselt et al. 2016
extends: dqn
learner:
  v_next: Q_targ(s_next)[argmax(Q(s_next))]
without:
  double:
    v_next: max(Q_targ(s_next))
