"""Schedules of `ascir` graphs: making them, measuring them and checking them."""
