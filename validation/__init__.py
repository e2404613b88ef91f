"""Comparing tensors and graphs."""
