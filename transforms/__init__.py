"""Pattern rewrites, analyses and lowerings."""
