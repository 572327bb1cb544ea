"""Ablation studies, their statistics, and probes with known answers."""
