"""Options, fixtures and the closing line that all test tiers share."""
import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402
import tmux  # noqa: E402

pytest_plugins = ["schedule"]


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the build directory to test")
    parser.addoption("--sanitized", action="store_true", help="it was built with SANITIZE=1")


@pytest.fixture(scope="session")
def memtrace(request):
    return harness.Memtrace(Path(request.config.getoption("--build")).resolve() / "memtrace")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles a workload; see harness.Builder."""
    if harness.EMULATED:
        # The guest caches the host's files, but not those in the share.
        return harness.Builder(Path(harness.SHARE).with_name("workloads"))
    return harness.Builder(tmp_path_factory.mktemp("workloads"), harness.ROOT / "build/workloads")


@pytest.fixture
def spawn():
    """Starts processes, and kills them when the test ends."""
    spawner = harness.Spawner()
    yield spawner
    spawner.kill_all()


@pytest.fixture
def terminal():
    """Starts programs in terminals, and kills them when the test ends; see tmux.Terminal."""
    with ExitStack() as stack:
        yield lambda *command, **options: stack.enter_context(
            closing(tmux.Terminal(*command, **options)))


def count(config, *outcomes):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    return sum(len(stats.get(outcome, [])) for outcome in outcomes)


def failures(config):
    return count(config, "failed", "error") + (count(config, "skipped") if os.getenv("CI") else 0)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--sanitized"):
        plain = [item for item in items if item.get_closest_marker("plain_build")]
        config.hook.pytest_deselected(items=plain)
        items[:] = [item for item in items if item not in plain]


def pytest_sessionfinish(session):
    if failures(session.config):
        session.exitstatus = session.exitstatus or 1


def pytest_unconfigure(config):
    if config.pluginmanager.get_plugin("terminalreporter") and count(config, "passed", "failed",
                                                                     "error", "skipped"):
        print(f"{count(config, 'passed')} passed, {failures(config)} failed")
