"""A user's files, with the text and the constructions that no shipped spec has."""

import json

TITLE = '<b id="x">粗体</b> & "q" *s* _u_ [l](x.md) `c` $`m`$ | \\e {{ 1 }} 5% #2 ~t^ --> </script>'
_QUOTED = json.dumps(TITLE, ensure_ascii=False)

OWN_FILES = {
    "marked.yaml": f"""
title: {_QUOTED}
paper: {_QUOTED}
description: {_QUOTED}
extends: [dqn, patch.yaml]
target: {{use: my target.yaml}}
learner:
  温度: 0.5
  v_next: 温度 * logsumexp(Q_targ(s_next) / 温度)
without:
  {_QUOTED}: {{温度: 1}}
  impossible: {{target: monte_carlo}}
""",
    "my target.yaml": f"""
title: {_QUOTED}
description: {_QUOTED}
extends: td
define:
  reward: squash(r)
""",
    "patch.yaml": f"title: {_QUOTED}\nlearner:\n  loss: huber(error)\n",
    "dqn.yaml": "extends: double_dqn\ntarget: {reward: 'clip(r, -1, 1)'}\n",
    "parent.yaml": "extends: [ppo, recurrent_policy]\n",
    "child.yaml": "extends: parent.yaml\nlearner: {span: 4}\n",
    "inline.yaml": """
source: {observation: raw, batches: 'replay_buffer(2, 1000, 8, 0, 0.25)'}
target: {G: 'r + where(terminated or not r > -1, 0, 0.9) * minimum(max(A_lag(s_next)), max(B_lag(s_next)))'}
learner:
  A: action_values(mlp([8], relu))
  B: action_values(mlp([8], relu))
  A_lag: lagged(A)
  B_lag: lagged(B)
  act: boltzmann(A(s) + B(s))
  update:
    - minimize((A(s, a) - G) ** 2, A, sgd(0.1))
    - minimize((B(s, a) - G) ** 2, B, sgd(0.1))
    - every(1, polyak([A_lag, B_lag], 0.1))
""",
}
