"""Real processes that are killed or that race lose no acknowledged row and double no key."""

import pytest

from interop.harness.workloads import kill_writers, race

pytestmark = pytest.mark.parametrize("table_type", ["cow", "mor"])


def test_writers_killed_at_random_moments(site, table_type, count):
    outcomes = kill_writers(site, table_type, kills=count(10, full=100), seed=1)
    print(dict(outcomes))
    assert outcomes["killed before commit"] > 0


def test_four_writers_with_shared_keys(site, table_type, count):
    race(site, table_type, writers=4, upserts=count(3, full=25))
