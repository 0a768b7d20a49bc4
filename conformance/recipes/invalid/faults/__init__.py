"""The faults, one module per layer."""
