"""Passes and analyses on `tile`."""
