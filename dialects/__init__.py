"""The `ascend`, `ascir` and `tile` dialects."""
