"""Parameters for tests that are too slow to run on every kind of table with every release."""

import pytest

from .table import Kind


def on(version: int, table_type: str, *releases: str) -> object:
    """Return a parameter for one kind of table, which is run against these Java Hudi releases only."""
    kind = Kind(version, table_type)
    return pytest.param(kind, marks=pytest.mark.releases(*releases), id=str(kind))
