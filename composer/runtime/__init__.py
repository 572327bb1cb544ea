"""The training loop, run directories, evaluation and export."""
