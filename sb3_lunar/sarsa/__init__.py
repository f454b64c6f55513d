"""On-policy value control, with a network or a table."""
