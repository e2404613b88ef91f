"""From our dialects to `linalg`, `tensor` and `arith`."""
