"""The plain policy gradient."""
