"""Adapters that plug other implementations into the suite."""
