"""Passes and analyses on `ascir`."""
