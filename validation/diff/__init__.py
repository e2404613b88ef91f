"""Which step of a compilation changed the values, and whether it was entitled to."""
