title: TQC
paper: Kuznetsov et al. 2020
extends: [sac, quantile_critic]
learner:
  dropped: 2                # atoms for each critic
  q_next: drop_top(pool(Q_targ(s_next, a_then)), dropped * critics)
  q_new: mean(Q(s, a_new))
without:
  distributional: null
  truncation:
    dropped: 0
