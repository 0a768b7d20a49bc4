"""Fixtures, and the split into suites: one that needs no JVM, and one for each Java Hudi release."""

import pytest

from interop.harness.java import TABLE_VERSIONS, JavaHudi
from interop.harness.program import Program, program_path
from interop.harness.table import Kind

DEFAULT_RELEASE = "1.1.1"


def pytest_addoption(parser):
    parser.addoption(
        "--suite",
        choices=["program", *TABLE_VERSIONS],
        help=f"the tests without Spark, or those against one release (default: program and {DEFAULT_RELEASE})",
    )


def release(config):
    suite = config.getoption("suite")
    return suite if suite in TABLE_VERSIONS else DEFAULT_RELEASE


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        versions = TABLE_VERSIONS[release(metafunc.config)]
        kinds = [Kind(version, table_type) for version in versions for table_type in ("cow", "mor")]
        metafunc.parametrize("kind", kinds, ids=str, scope="module")


def pytest_collection_modifyitems(config, items):
    suite = config.getoption("suite")
    if suite is not None:
        others = [item for item in items if ("java" in item.fixturenames) == (suite == "program")]
        config.hook.pytest_deselected(items=others)
        items[:] = [item for item in items if item not in others]


@pytest.fixture(scope="session")
def newest_version(pytestconfig):
    """The table version that the release under test writes by default."""
    return max(TABLE_VERSIONS[release(pytestconfig)])


@pytest.fixture(scope="session")
def hudi():
    return Program(program_path())


@pytest.fixture(scope="session")
def java(pytestconfig, tmp_path_factory):
    java = JavaHudi(release(pytestconfig), tmp_path_factory.mktemp("exchange"))
    yield java
    java.spark.stop()
