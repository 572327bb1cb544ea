title: Expected Sarsa
paper: van Seijen et al. 2009
extends: sarsa
learner:
  v_next: expectation(Q(s_next), act(s_next))
without:
  expectation:
    v_next: Q(s_next)[a_next]
