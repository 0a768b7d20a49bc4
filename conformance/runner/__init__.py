"""Runs the cases against an adapter. Needs only the standard library."""
