"""Conversions between dtypes, and the formats and bit steps that they are built from.

`rules`, `pairs` and `float_formats` hold facts, and do not import numpy.
"""
