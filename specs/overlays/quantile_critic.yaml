title: Quantile critic
paper: Dabney et al. 2018
learner:
  quantile_count: 25
  Q: quantiles(action_values(network, copies=critics, atoms=quantile_count))
  error: expected(Q(s, a)) - expected(G)
  pairs: atoms(G) - atoms(Q(s, a))
  loss: sum(mean(abs(levels(Q(s, a)) - (pairs < 0)) * huber(pairs), over=target_atom), over=atom)
without:
  distributional:
    Q: action_values(network, copies=critics)
    loss: 0.5 * error ** 2
    error: Q(s, a) - G
