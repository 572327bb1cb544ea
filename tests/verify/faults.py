"""Faults planted in right specs: (spec, settings, the probes that show it, words of the hint)."""

FAST = [
    ("q_learning", ["discount=gamma"], "values", "no terminal mask"),
    ("q_learning", ["discount=where(last, 0, gamma)"], "values", "truncation is taken as termination"),
    ("q_learning", ["discount=where(terminated, 0, gamma * gamma)"], "values", "wrong discount"),
    ("q_learning", ["v_next=max(Q(s))"], "values", "bootstrap from the wrong state"),
    ("q_learning", ["reward=-r"], "values", "wrong sign"),
    ("q_learning", ["v_next=min(Q(s_next))"], "on/off meter", "wrong policy"),
    ("reinforce", ["G=scan_back(reward, 1)"], "values", "Nothing reads `gamma`"),
    ("per_dqn", ["loss=0.5 * error ** 2 / weight"], "rare prize", "priority weights are ignored"),
    ("reinforce", ["advantage=-standardize(G)"], "finite MDP", "wrong sign"),
]

SLOW = [
    ("dqn", ["discount=gamma"], "no terminal mask"),
    ("sac", ["discount=gamma"], "no terminal mask"),
    ("dqn", ["discount=where(last, 0, gamma)"], "truncation is taken as termination"),
    ("ppo", ["discount=where(last, 0, gamma)"], "truncation is taken as termination"),
    ("ppo", ["discount=where(terminated, 0, 1)"], "wrong discount"),
    ("dqn", ["discount=where(terminated, 0, 0.99)"], "wrong discount"),
    ("ppo", ["v_next=V(s)"], "bootstrap from the wrong state"),
    ("nstep_dqn", ["v_next=max(Q_targ(s))"], "bootstrap from the wrong state"),
    ("dqn", ["loss=-error ** 2"], "wrong sign"),
    ("dqn", ["G=reward - discount * v_next"], "wrong sign"),
    ("ppo", ["advantage=standardize(old(V(s)) - G)"], "wrong sign"),
    ("td3", ["actor_loss=first(Q(s, mu(s)))"], "wrong sign"),
    ("sac", ["v_next=q_next + alpha * log_prob(pi(s_next), a_then)"], "entropy has the wrong sign"),
    ("per_dqn", ["priority_correction=0"], "priority weights are ignored"),
    ("dqn", ["lr=0"], "nothing is learned"),
]
