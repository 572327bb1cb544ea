title: TD3's three ideas, in every combination
paper: Fujimoto et al. 2018
spec: td3
env: Pendulum-v1
steps: 10_000
factorial: [twin_critics, delay, smoothing]
