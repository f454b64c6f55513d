"""RL Zoo hyperparameter files, one for each algorithm name."""
