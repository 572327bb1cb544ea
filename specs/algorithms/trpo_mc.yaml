title: TRPO with Monte Carlo returns
paper: Schulman et al. 2015
extends: trpo
source: episodes
target: monte_carlo
