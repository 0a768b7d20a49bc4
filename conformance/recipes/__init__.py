"""Programs that make the cases."""
