title: Advantage-weighted regression
paper: Peng et al. 2019
source: {use: replay, capacity: 50_000, batch: 8, sequence: 32, updates: 0.25, observation: normalize(raw)}
target: lambda_return
learner:
  use: advantage_policy
  beta: 1
  max_weight: 20
  advantage: standardize(G - old(V(s)))
  preference: minimum(exp(advantage / beta), max_weight)
  loss: 0.5 * error ** 2
  actor_loss: -preference * log_prob(pi(s), a)
  update: ["minimize(loss, V, optimizer)", "minimize(actor_loss, pi, optimizer)"]
without:
  baseline: {advantage: standardize(G)}
  weight_clipping: {preference: exp(advantage / beta)}
  entropy_bonus: null
acknowledge: [uncorrected-multi-step, uncorrected-policy-gradient, stale-state-value]
