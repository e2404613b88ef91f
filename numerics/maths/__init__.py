"""The element maths of every op."""
