"""Checks on the addresses and the synchronisation of a compiled kernel."""
