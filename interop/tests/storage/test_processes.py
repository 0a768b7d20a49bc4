"""Real processes that are killed or that race lose no acknowledged row and double no key."""

import pytest

from interop.harness.workloads import kill_writers, race

pytestmark = [pytest.mark.parametrize("table_type", ["cow", "mor"])]


def test_writers_killed_at_random_moments(site, table_type, pytestconfig):
    outcomes = kill_writers(site, table_type, kills=100 if pytestconfig.getoption("full") else 15, seed=1)
    print(dict(outcomes))
    assert outcomes["killed before commit"] > 0


def test_four_writers_with_shared_keys(site, table_type, pytestconfig):
    race(site, table_type, writers=4, upserts=25 if pytestconfig.getoption("full") else 4)
