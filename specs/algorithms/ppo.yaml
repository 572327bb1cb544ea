title: PPO-Clip
paper: Schulman et al. 2017
extends: normalization
source: {use: rollout, envs: 4, length: 128}
target: {use: lambda_return, lam: 0.95}
learner: proximal_policy
