"""A grid of training runs, their scores, and a report."""
