"""A real daemon's windows, before and after it has rolled them up."""
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

from daemon import daemon_fixture, sql  # noqa: F401
from harness import checked_report

FAULTS = 20000
SUMS = "SELECT comm, dso, op, sum(samples) FROM code GROUP BY 1, 2, 3"


def test_an_exact_run_is_whole_and_its_rollup_is_no_change(memtrace, daemon, build, tmp_path):
    """With -c, no instruction is folded until the window is old."""
    command = ("-e", "faults", "-c", 1, "--interval", "1h")
    running = daemon(*command, "--", build("many_sites.c"), FAULTS)
    running.wait()
    store, fresh = running.store, tmp_path / "fresh.db"
    assert sql(store, "PRAGMA user_version") == [(3,)]
    assert sql(store, "SELECT count(*) FROM locations WHERE version = 4294967294") == [(0,)]

    shutil.copy(store, fresh)
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE windows SET start_time = start_time - 2 * 86400000000000")
    running = daemon(*command, "--max-size", "500M", "--", "cat", stdin=subprocess.PIPE)
    running.await_while_alive(
        lambda: running.sql("SELECT min(rolled_up) FROM windows") == [(3600,)], "it rolled up")
    assert running.sql(SUMS) == sql(fresh, SUMS)
    running.process.stdin.close()
    running.wait()

    for key in ("symbol", "symbol_iaddr"):
        view = ("-s", key, "--format", "json", "--limit", 0)
        report = checked_report(memtrace.run("report", "-i", store, "--until", "1d", *view).stdout)
        names = [row[key] or "" for row in report["events"][0]["rows"]]
        assert "[rare code]" in names[1:] and not any("ffffffff" in name for name in names)
        diff = memtrace.run("diff", store, fresh, "--old", "..1d", "--new", "..", *view).stdout
        assert not any(row["change"] for row in json.loads(diff)["events"][0]["rows"])
