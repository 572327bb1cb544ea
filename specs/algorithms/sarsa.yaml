title: Sarsa
paper: Rummery and Niranjan 1994
extends: q_learning
learner:
  v_next: Q(s_next)[a_next]
without:
  on_policy:
    v_next: max(Q(s_next))
