title: REDQ
paper: Chen et al. 2021
extends: sac
learner:
  critics: 10
  critic_steps: 20
  q_next: min(subset(Q_targ(s_next, a_then), 2))
  q_new: mean(Q(s, a_new))
  update:
    - repeat(critic_steps, critic_step, polyak(Q_targ, tau))
    - actor_step
without:
  twin_critics: null
  ensemble:
    critics: 2
  many_steps:
    critic_steps: 1
