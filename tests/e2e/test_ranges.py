"""--since, --until, and diff's --old and --new, on the stores of a real daemon."""
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from containers import engine_fixture  # noqa: F401
from daemon import daemon_fixture, sql  # noqa: F401
from harness import ROOT, all_samples, checked_report, rows
from live import NOBODY, public_copies

FORMAT_1 = ROOT / "tests/fixtures/format-1.db"
FOREVER = 10**9


def at(nanoseconds):
    return f"@{nanoseconds // 10**9}.{nanoseconds % 10**9:09}"


def start_of(running, window):
    return running.sql("SELECT start_time FROM windows WHERE id = ?", window)[0][0]


def await_samples(running, first, count):
    """Waits until the windows from `first` on have so many samples of user code."""
    query = "SELECT total(samples) FROM code WHERE window_id >= ? AND NOT kernel"
    running.await_while_alive(lambda: running.sql(query, first)[0][0] >= count, "it had samples")


@pytest.mark.real_cpu
def test_what_changed_with_the_deploy(memtrace, daemon, engine, build):
    within = engine.within("web")
    # Costs are compared per second, so gather must grow by more than other tests can slow it.
    old = engine.spawn(*within, build("diff_phases.c"), FOREVER, 80, 1, 0)
    new_build = build("diff_phases.c", "-DSLOTS=(1<<17)")
    running = daemon("--cgroup", engine.path("web"), "-e", "stall")
    await_samples(running, 1, 300)
    old.kill()
    old.wait()
    running.await_windows(2)
    first = running.last_window()
    new = engine.spawn(*within, new_build, FOREVER, 5, 40, 0)
    deploy = at(start_of(running, first))
    await_samples(running, first, 300)
    sides = ("diff", running.store, "--old", f"..{deploy}", "--new", f"{deploy}..")

    diff = json.loads(memtrace.run(*sides, "--format", "json").stdout)
    (gather,), (chase,) = (rows(diff["events"][0], symbol=name) for name in ("gather", "chase"))
    assert (gather["change"], diff["compared_per"]) == ("worse", "second"), gather
    assert chase["delta"] < 0
    assert gather["cost_per_second"] == pytest.approx(gather["cost"] / diff["duration"], 1e-3)
    assert diff["old_range"]["windows"] == first - 1
    text = memtrace.run(*sides, "--fail-above", 5, status=3).stdout
    assert "Old Time/s" in text and f", {first - 1} windows" in text

    after = running.report("--since", deploy, "-s", "pid")["events"][0]
    assert rows(after, pid=new.pid) and not rows(after, pid=old.pid)
    running.stop()
    parts = [running.report(*option)["events"][0]
             for option in (("--until", deploy), ("--since", deploy), ())]
    assert all_samples(parts[0]) + all_samples(parts[1]) == all_samples(parts[2])


@pytest.mark.real_cpu("few emulated timer samples follow an access")
def test_every_view_takes_a_range(memtrace, daemon, spawn, build):
    running = daemon("-p", spawn(build("diff_phases.c"), FOREVER, 1).pid, "-e", "stall")
    await_samples(running, 2, 10)
    running.await_windows(1)
    running.stop()
    start = start_of(running, 2)
    local = datetime.fromtimestamp(start // 10**9, timezone(timedelta(hours=5, minutes=30)))
    chosen = ("-i", running.store, "--since", f"{local:%F %T}.{start % 10**9:09}", "--until",
              at(start_of(running, running.last_window())))
    zone = {"env": {"TZ": "IST-5:30"}}
    for command in ("report", "sharing", "annotate"):
        covered = json.loads(memtrace.run(command, *chosen, "--format", "json", **zone).stdout)
        assert covered["range"]["windows"] == running.last_window() - 2
        assert covered["range"]["start"].endswith(f".{start % 10**9:09}Z")
        text = memtrace.run(command, *chosen, **zone).stdout
        assert f"# Covers {local:%F %T}" in text and "+05:30, " in text
    lines = memtrace.run("script", *chosen, "-F", "samples", **zone).stdout.split()
    assert sum(map(int, lines)) == running.sql(
        "SELECT sum(samples) FROM code WHERE window_id BETWEEN 2 AND ?",
        running.last_window() - 1)[0][0]

    for command in ("report", "script"):
        both = (command, "-i", FORMAT_1, "-i", running.store)
        result = memtrace.run(*both, "--since", at(start))
        assert "has nothing in that range" in " ".join((result.stdout + result.stderr)
                                                       .replace("#", "").split())
        assert "nothing was sampled" in memtrace.run(*both, "--since", "now", status=1).stderr
    assert "Both runs cover" in memtrace.run("diff", running.store, running.store).stdout
    assert "both ranges have" in memtrace.run("diff", running.store, "--old", "..", "--new",
                                              f"{at(start)}..", status=1).stderr


def test_a_user_who_can_only_read_follows_a_daemon(memtrace, daemon, spawn, build):
    target = spawn(build("diff_phases.c"), FOREVER, 1).pid
    with public_copies(memtrace) as (public,):
        store = public.path.parent / "host.db"

        def windows():
            result = public.run("report", "-i", store, "--since", "1h", "--format", "json",
                                prefix=NOBODY)
            return checked_report(result.stdout)["range"]["windows"]

        for end in ("terminate", "kill"):
            running = daemon("-p", target, "-e", "stall", store=store)
            running.await_windows(1)
            for path in store.parent.glob("host.db*"):
                path.chmod(0o644)
            before = windows()
            getattr(running.process, end)()
            while running.process.poll() is None:
                assert windows() >= before
            assert windows() >= before > 0


def test_samples_that_lost_their_instruction_are_on_no_line(memtrace, tmp_path):
    store = shutil.copy(FORMAT_1, tmp_path)
    ((location, symbol, samples),) = sql(
        store, "SELECT l.id, symbol, sum(samples) FROM code_rows JOIN locations l ON l.id = "
        "location_id WHERE symbol NOT NULL AND NOT kernel GROUP BY 1 ORDER BY 3 DESC LIMIT 1")
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE locations SET version = 0xfffffffe, address = function - 1, offset = "
                   "1 << 62, instruction = NULL, bytes = x'' WHERE id = ?", (location,))
    report = memtrace.run("report", "-i", store, "-s", "symbol_iaddr", "--format", "json").stdout
    assert samples == sum(row["samples"] for event in checked_report(report)["events"]
                          for row in rows(event, symbol_iaddr=f"{symbol}+?"))
    assert " is on no line" in memtrace.run("annotate", "-i", store, symbol).stdout
    assert "N/A" in memtrace.run("script", "-i", store, "-F", "ip").stdout


def test_a_released_store_has_windows_too(memtrace):
    (first, start, duration), *_ = sql(
        FORMAT_1, "SELECT id, start_time, duration FROM windows ORDER BY start_time")
    report = ("report", "-i", FORMAT_1, "--format", "json")
    assert "range" not in json.loads(memtrace.run(*report).stdout)
    part = json.loads(memtrace.run(*report, "--until", at(start + duration // 4)).stdout)
    assert {event["name"]: event["samples"] for event in part["events"]} == dict(sql(
        FORMAT_1, "SELECT event, sum(samples) FROM code WHERE window_id = ? GROUP BY 1", first))
    assert any("Windows are read whole" in note for note in part["notes"])
    assert "covers" in memtrace.run(*report, "--until", at(start), status=1).stderr


def test_ranges_that_make_no_sense_are_wrong_usage(memtrace, tmp_path):
    perf = tmp_path / "perf.data"
    perf.write_bytes(b"PERFILE2")
    for arguments, cause in (
            (("report", "--since", "10"), "--since takes a time such as"),
            (("report", "--since", "1h", "--until", "2h"), "is not before --until"),
            (("report", perf, "--since", "1h"), "only a store has ranges"),
            (("annotate", "-i", perf, "--since", "1h"), "only a store has ranges"),
            (("script", perf, "--until", "1h"), "only a store has ranges"),
            (("sharing", "--since", "1h", "--", "true"), "not a live run"),
            (("--since", "1h", "--", "true"), "a live run takes no --since"),
            (("diff", FORMAT_1, "--old", "2h..1h"), "needs --new too"),
            (("diff", FORMAT_1, "--old", "1h..2h", "--new", "1h.."), "does not end after"),
            (("diff", FORMAT_1, "--old", "..2h", "--new", "2h..", "--since", "1h"),
             "leave nothing of --old")):
        assert cause in memtrace.run(*arguments, status=2).stderr
