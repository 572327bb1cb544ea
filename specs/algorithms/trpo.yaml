title: TRPO
paper: Schulman et al. 2015
extends: normalization
source: {use: rollout, envs: 4, length: 256}
target: {use: lambda_return, lam: 0.95}
learner: trust_region_policy
