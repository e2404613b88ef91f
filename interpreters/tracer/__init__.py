"""Runs an element function on stand-ins for numpy arrays, and records it as `arith` ops."""
