"""Real processes that are killed or that race lose no acknowledged row and double no key."""

import pytest

from interop.harness.workloads import IS_FULL_RUN, kill_writers, race

pytestmark = [pytest.mark.parametrize("table_type", ["cow", "mor"])]


@pytest.fixture(params=["on_disk", "on_s3"])
def site(request):
    return request.getfixturevalue(request.param)


def test_writers_killed_at_random_moments(site, table_type):
    outcomes = kill_writers(site, table_type, kills=100 if IS_FULL_RUN else 15, seed=len(site.url))
    print(dict(outcomes))
    assert outcomes["killed before commit"] > 0


def test_four_writers_with_shared_keys(site, table_type):
    race(site, table_type, writers=4, upserts=25 if IS_FULL_RUN else 4)
