title: Rainbow's six ideas, each added to DQN and each taken from Rainbow
paper: Hessel et al. 2018
spec: rainbow
env: [CartPole-v1, Acrobot-v1]
steps: 50_000
metric: auc                 # on tasks this small, most variants end at the same score
evaluations: 10             # training returns would charge epsilon-greedy for exploring, but not noisy networks
leave_one_out: &ideas [double, dueling, priorities, multi_step, noise, distributional]
add_one: *ideas
