"""Runs a graph on fingerprints: each element is a hash of the term that computes it.

Two graphs whose outputs have equal fingerprints give equal bits for all input values, at the sizes
that were run. Unequal fingerprints prove nothing.
"""
