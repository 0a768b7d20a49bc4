"""The mark `releases`, which keeps a slow test to the releases on which it shows something new."""

from interop.tests.conftest import release


def pytest_configure(config):
    config.addinivalue_line("markers", "releases(*names): run against these Java Hudi releases only")


def pytest_collection_modifyitems(config, items):
    marks = ((item, item.get_closest_marker("releases")) for item in items)
    others = [item for item, mark in marks if mark and release(config) not in mark.args]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]
