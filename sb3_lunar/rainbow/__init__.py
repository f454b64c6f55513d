"""The off-policy value learner, its policies and its value heads."""
