"""Groups the tests for pytest-xdist, and orders the groups so that no core is idle at the end of a run."""

from collections import defaultdict

import pytest

_SERVER_FIXTURES = {"kafka_server", "postgresql_server", "start_redis", "chromium_path"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a costly fixture stay in one process."""
    groups = defaultdict(list)
    for item in items:
        name = "summarisers" if "summary_files" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(name))
        groups[name].append(item)
    if hasattr(config, "workerinput"):  # a single process keeps pytest's order
        ordered_names = sorted(groups, key=lambda name: _get_priority(name, groups[name]), reverse=True)
        items[:] = [item for name in ordered_names for item in groups[name]]


def _get_priority(name, group):
    """Tests that wait come first, then long computations. A broker with few topics restarts faster."""
    fixtures = {fixture for item in group for fixture in item.fixturenames}
    return "scenario" in fixtures, bool(fixtures & _SERVER_FIXTURES), name.endswith("training")
