"""pytest's side of suite.py. They talk through files in the folder that --suite names.

collected  written by --collect-only: each test, with whether it needs a real CPU
wanted     the tests to run
results    a line for each test that has ended, so that a guest's death loses none
"""
import json
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--suite", type=Path, help="the folder shared with suite.py")


def pytest_configure(config):
    role = Lister if config.getoption("--collect-only") else Runner
    config.pluginmanager.register(role(config))


class Lister:
    def __init__(self, config):
        self.folder = config.getoption("--suite")

    def pytest_collection_finish(self, session):
        tests = {item.nodeid: bool(item.get_closest_marker("real_cpu")) for item in session.items}
        (self.folder / "collected").write_text(json.dumps(tests))


class Runner:
    def __init__(self, config):
        self.config = config
        self.folder = config.getoption("--suite")
        self.outcome = "passed"

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        wanted = set(json.loads((self.folder / "wanted").read_text()))
        items[:] = [item for item in items if item.nodeid in wanted]

    def pytest_runtest_logreport(self, report):
        if not report.passed and self.outcome != "failed":
            self.outcome = report.outcome
        if report.failed:
            # Now, because a guest may not live to pytest's summary.
            terminal = self.config.pluginmanager.get_plugin("terminalreporter")
            terminal.write(f"\nFAILED {report.nodeid}\n{report.longreprtext}\n"
                           f"{report.capstderr}", flush=True)

    def pytest_sessionfinish(self):
        self.config.option.tbstyle = "no"

    def pytest_runtest_logfinish(self, nodeid):
        with (self.folder / "results").open("a") as results:
            results.write(json.dumps([nodeid, self.outcome]) + "\n")
        self.outcome = "passed"
