"""From `linalg`, `tensor` and `arith` to `ascir`."""
