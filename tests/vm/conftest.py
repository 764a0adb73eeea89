"""A sanitized build is too slow to emulate, so it leaves out the tests of this folder."""
from pathlib import Path


def pytest_collection_modifyitems(config, items):
    if config.getoption("--sanitized"):
        here = [item for item in items if item.path.parent == Path(__file__).parent]
        config.hook.pytest_deselected(items=here)
        items[:] = [item for item in items if item not in here]
