"""The implementations that are timed."""
