"""Pieces that the algorithms share: targets, layers, the optimizer and replay."""
