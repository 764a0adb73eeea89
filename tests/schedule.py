"""Lets pytest-xdist run tests side by side, and those that need a quiet machine alone.

A test that judges time, a rate or a share of the CPU says `@pytest.mark.quiet(reason)`. When in
doubt, say it: it costs only time. Without xdist's workers, tests run one by one in their own order.
"""
import fcntl
import os
from pathlib import Path

import pytest

QUIET = "quiet"


def is_worker(config):
    return hasattr(config, "workerinput")


def is_quiet(item):
    return item.get_closest_marker("quiet") is not None


def group_of(item):
    """A group stays on one worker, so a module's fixtures are made once."""
    if is_quiet(item):
        return QUIET
    own = item.get_closest_marker("xdist_group")
    return own.args[0] if own else item.path.stem


def turn_of(item):
    """Guests take the longest, and unit tests fill the gaps before the quiet ones."""
    return is_quiet(item), ("vm", "e2e", "fuzz", "unit").index(item.path.parent.name)


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    if is_worker(config):
        for item in items:
            item.add_marker(pytest.mark.xdist_group(group_of(item)), append=False)
    yield
    if is_worker(config):
        items.sort(key=turn_of)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Workers share a lock while they run a test, and a quiet test has it to itself."""
    if not is_worker(item.config):
        yield
        return
    lock = os.open(Path(__file__).parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX if is_quiet(item) else fcntl.LOCK_SH)
    yield
    os.close(lock)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report):
    """xdist appends the group to a test's name, which pytest would then not know."""
    if hasattr(report, "node"):
        report.nodeid = report.nodeid.rpartition("@")[0] or report.nodeid
