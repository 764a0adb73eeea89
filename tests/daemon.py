"""Runs `memtrace daemon` on a target of the test's own, and follows its log and its store.

    from daemon import daemon_fixture  # noqa: F401

    def test_it(daemon, spawn, build):
        running = daemon("-p", spawn(build("spin.c"), 0).pid, "--listen", 0)
        running.await_windows(2)            # running.store, .url, .log(), .sql(), .report()
        running.stop()
"""
import re
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from containers import wait_until
from harness import TIMEOUT, Spawner, checked_report

# With these, no test waits long, and the rate is that of the options.
QUICK = {"--interval": "200ms", "--budget": 100}
TARGETS = {"-p", "--tid", "--cgroup", "--container", "--"}
IN_GUEST = Path("/run/vm/job").exists()


def sql(store, query, *parameters):
    with closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True, timeout=TIMEOUT)) as db:
        return db.execute(query, parameters).fetchall()


class Daemon:
    """It has begun to sample. `defaults` are options that it gets unless `args` has them."""

    def __init__(self, memtrace, spawn, store, *args, defaults=QUICK, prefix=(), **options):
        assert TARGETS & set(args) or IN_GUEST, "only a guest may sample its whole host"
        more = [word for pair in defaults.items() if pair[0] not in args for word in pair]
        if "1h" in args:
            # The test wants no window to end by itself, as one does on the hour.
            wait_until(lambda: time.time() % 3600 < 3600 - 20, "the hour had struck")
        self.memtrace = memtrace
        self.store = store
        self.log_path = store.parent.parent / f"{store.name}.{len(spawn.processes)}.log"
        with self.log_path.open("w") as log:
            self.process = spawn(*prefix, *memtrace.command("daemon", "--store", store, *more,
                                                            *args), stderr=log, **options)
        self.pid = self.process.pid
        self.await_log("sampling into ")

    def log(self):
        text = self.log_path.read_text(errors="replace")
        assert "Sanitizer" not in text and "runtime error" not in text, text
        return text

    def await_while_alive(self, condition, what):
        def holds():
            has_ended = self.process.poll() is not None
            result = condition()
            assert result or not has_ended, f"it ended before {what}:\n{self.log()}"
            return result

        return wait_until(holds, what)

    def await_log(self, pattern, count=1):
        """Waits until the log has so many matches, and returns the last."""
        return self.await_while_alive(lambda: list(re.finditer(pattern, self.log()))[count - 1:],
                                      f"it logged '{pattern}'")[-1]

    @property
    def url(self):
        """That of its server, with no slash at the end."""
        return self.await_log(r"listening on (http://[^\s,;]+)")[1].rstrip("/")

    def sql(self, query, *parameters):
        return sql(self.store, query, *parameters)

    def last_window(self):
        return self.sql("SELECT max(id) FROM windows")[0][0] or 0

    def await_windows(self, count=1):
        """Waits for so many more. After two, the store has all that happened before the call."""
        wanted = self.last_window() + count
        self.await_while_alive(lambda: self.last_window() >= wanted, f"window {wanted}")

    def report(self, *args):
        return checked_report(
            self.memtrace.run("report", "-i", self.store, "--format", "json", *args).stdout)

    def reload(self):
        """Sends SIGHUP, and returns what it logs until it has answered."""
        answer = "reloaded the settings|the old settings stay"
        before = self.log()
        self.process.send_signal(signal.SIGHUP)
        self.await_log(answer, len(re.findall(answer, before)) + 1)
        return self.log()[len(before):]

    def wait(self, status=0):
        assert self.process.wait(TIMEOUT) == status, self.log()
        return self.log()

    def stop(self, status=0):
        """Sends SIGTERM, and returns the whole log."""
        self.process.terminate()
        return self.wait(status)


@pytest.fixture(name="daemon")
def daemon_fixture(memtrace, tmp_path):
    """Starts daemons. Unless `store` says otherwise, they share one in a folder of its own."""
    spawner = Spawner()
    (tmp_path / "store").mkdir()
    yield lambda *args, store=tmp_path / "store/host.db", **options: Daemon(
        memtrace, spawner, store, *args, **options)
    spawner.kill_all()
