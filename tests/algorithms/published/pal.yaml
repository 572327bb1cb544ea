title: Persistent advantage learning
paper: Bellemare et al. 2016
extends: dqn
target:
  G: reward + discount * v_next - alpha * gap
learner:
  alpha: 0.9
  gap_now: max(Q_targ(s)) - Q_targ(s)[a]
  gap_next: max(Q_targ(s_next)) - Q_targ(s_next)[a]
  gap: minimum(gap_now, gap_next)
without:
  persistence: {gap: gap_now}
  action_gap: {alpha: 0}
