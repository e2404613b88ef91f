"""Number formats, rounding and each op's element maths, as numpy functions."""
