"""Everything that knows about the lander. Nothing here imports torch."""
