"""Measuring what a fixed policy is worth."""
