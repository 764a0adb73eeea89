"""Stacks in a recording, in a daemon's store and in `top`; and the formats from before them."""
import gzip
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from daemon import daemon_fixture, sql  # noqa: F401
from harness import ROOT, all_samples, rows, samples
from live import FAULTS, STALL
from serving import body_of
from test_store import MANUAL, QUERIES, query, report_of

# Written by the release before -g, from a program whose touch() takes 10 and then 30 faults in
# each round. SQL then changed the dates and the boot id, and took libc's code out of the first.
# They stand for the files that users have: never regenerate them.
FORMAT_2 = ROOT / "tests/fixtures/format-2.db"
FORMAT_3 = ROOT / "tests/fixtures/format-3.db"
# Written by the first release with -g. In each round touch() takes N faults below small(), 3N below
# large(), and 5 below a recursion that is too deep. SQL then changed the dates and the boot id.
# The recording has packed tables, and the daemon's store a rolled-up window. Never regenerate them.
FORMAT_4 = ROOT / "tests/fixtures/format-4.db"
FORMAT_4_OF_DAEMON = ROOT / "tests/fixtures/format-4-daemon.db"
BY_CALLERS = {"main;parse;fill": 3000, "main;print;fill": 1000, "main" + ";descend" * 3: 400,
              "main" + ";descend" * 7: 200}
TOUCHES = """SELECT path, truncated, sum(d.samples) FROM data d JOIN data_rows USING (id)
             JOIN code_rows r ON r.id = code_row_id LEFT JOIN stacks USING (frame_id)
             WHERE d.symbol = 'touch' AND variable = '[anon]' GROUP BY 1, 2"""


@pytest.fixture(scope="module")
def program(build):
    return build("callers.c", "-g", "-O1")


def assert_has_every_stack(store):
    whole, cut = Counter(), Counter()
    for path, truncated, count in sql(store, TOUCHES):
        if truncated:
            cut[truncated, *set(path.split(";")[1:])] += count
        elif path:
            whole[path[path.index(";main;") + 1:]] += count
    assert (whole, cut) == (BY_CALLERS, {("too_deep", "descend"): 100})


def folded(memtrace, store, *args):
    text = memtrace.run("report", "-i", store, "--format", "folded", *args).stdout
    return dict(line.rsplit(" ", 1) for line in text.splitlines())


def test_a_recording_has_its_stacks_and_only_the_names_of_callers(memtrace, program, tmp_path):
    store, copy = tmp_path / "a.db", Path(shutil.copy(program, tmp_path))
    # The environment lies just above main's frame, within any copy of its stack.
    live = memtrace.run(*FAULTS, "-g", "-o", store, "--", copy,
                        env={"A_SECRET": "on the stack", **os.environ}).stdout
    copy.unlink()
    assert memtrace.run("report", "-i", store).stdout == live
    assert b"A_SECRET" not in store.read_bytes()
    assert sql(store, "PRAGMA user_version") == [(4,)]
    assert_has_every_stack(store)
    assert sql(store, """SELECT DISTINCT source_file LIKE '%/callers.c', instruction, length(bytes),
                           (SELECT count(*) FROM functions f
                            WHERE f.object_id = l.object_id AND start = l.function)
                         FROM locations l WHERE symbol = 'print' AND version IS NULL""") == \
        [(1, None, 0, 0)]
    (line,) = (line for line in MANUAL.splitlines() if line.startswith("| `stacks` "))
    assert " ".join(name for name, in sql(
        store, "SELECT name FROM pragma_table_info('stacks')")) in line


def test_a_sample_takes_under_a_hundredth_of_a_stack_copy(memtrace, build, tmp_path):
    """Each fault has an address of its own, so no two share a data row or an access."""
    store, view = tmp_path / "a.db", ("--format", "json", "-s", "symbol,caller,symbol_daddr")
    live = memtrace.run(*FAULTS, "-g", "-o", store, *view, "--", build("pages.c"), 4096).stdout
    assert memtrace.run("report", "-i", store, *view).stdout == live
    assert sql(store, "SELECT count(DISTINCT address) FROM data WHERE symbol = 'touch'") == \
        [(4096,)]
    assert store.stat().st_size < 4096 * 8192 / 100


def test_the_manuals_query_has_the_stack_of_every_sample(memtrace, build, tmp_path):
    store = tmp_path / "a.db"
    memtrace.run("record", *STALL, "-g", "-o", store, "--", build("spin.c"), 150, 1)
    (text,) = (text for text in QUERIES if "stacks" in text)
    found = sql(store, text)
    (event,) = report_of(memtrace, "-i", store)["events"]
    assert sum(count for _, _, count in found) == all_samples(event)
    assert any(path.endswith(";spin") and path.startswith("_start;") for _, path, _ in found)
    assert sql(store, """SELECT count(*) FROM functions f WHERE NOT EXISTS (
                           SELECT 1 FROM code_rows JOIN locations l ON l.id = location_id
                           WHERE l.object_id = f.object_id AND l.function = start)""") == [(0,)]


def test_top_saves_the_stacks_that_it_shows(memtrace, program, tmp_path):
    store = tmp_path / "a.db"
    shown = memtrace.run("top", *FAULTS, "-g", "--format", "folded", "-o", store, "--",
                         program).stdout
    assert ";main;parse;" in shown
    assert memtrace.run("report", "-i", store, "--format", "folded").stdout == shown


def test_format_2_still_opens(memtrace):
    report = report_of(memtrace, "-i", FORMAT_2, "-s", "symbol,alloc_site")
    (event,) = report["events"]
    assert (report["target"], all_samples(event)) == ("sites (1619)", 92)
    assert [(row["alloc_site"], row["samples"]) for row in rows(event, symbol="touch")] == \
        [("make_large sites.c:5", 30), ("make_small sites.c:4", 10)]


def assert_has_format_3s_samples(memtrace, store, *when):
    faults, stall = report_of(memtrace, "-i", store, "-s", "symbol", *when)["events"]
    assert (all_samples(faults), samples(faults, symbol="touch")) == (244, 240)
    assert (stall["samples"], stall["other_samples"]) == (0, 53)


def test_format_3_still_opens(memtrace):
    assert_has_format_3s_samples(memtrace, FORMAT_3)
    (event,) = report_of(memtrace, "-i", FORMAT_3, "-s", "symbol",
                         "--until", "2023-11-08T12:00Z")["events"]
    assert samples(event, symbol="touch") == 120


def assert_has_format_4s_samples(memtrace, store, small, rounds, *when):
    main = "calls;_start;__libc_start_main;__libc_start_call_main;main"
    (cut, cut_count), *whole = sorted(folded(memtrace, store, *when).items())
    assert whole == [(f"{main};large;touch", str(3 * small * rounds)),
                     (f"{main};small;touch", str(small * rounds))]
    assert re.fullmatch(r"calls;\[truncated\](;descend)+;touch", cut)
    assert int(cut_count) == 5 * rounds
    (event,) = report_of(memtrace, "-i", store, "-s", "srcline,caller_srcline,dso_daddr",
                         *when)["events"]
    assert [(row["srcline"], row["caller_srcline"], row["dso_daddr"]) for row in event["rows"]] == [
        ("calls.c:10", f"calls.c:{line}", "[anon]") for line in (13, 12, 14)]
    assert event["expected_samples"] == event["samples"] == (4 * small + 5) * rounds


def test_format_4_still_opens(memtrace):
    assert_has_format_4s_samples(memtrace, FORMAT_4, 150, 1)
    (event,) = report_of(memtrace, "-i", FORMAT_4, "-s", "symbol_daddr")["events"]
    assert [row["samples"] for row in event["rows"]] == [1] * 605
    (function,) = json.loads(memtrace.run("annotate", "-i", FORMAT_4, "--format", "json",
                                          "touch").stdout)["functions"]
    assert [line["samples"] for line in function["lines"] if line["samples"]] == [605]


def test_a_daemon_continues_format_4(memtrace, daemon, spawn, tmp_path):
    store = shutil.copy(FORMAT_4_OF_DAEMON, tmp_path / "store/host.db")
    assert_has_format_4s_samples(memtrace, store, 10, 4)
    assert_has_format_4s_samples(memtrace, store, 10, 2, "--until", "2023-11-14T12:00Z")
    # Whole days, to within --retain.
    query(store, "UPDATE windows SET start_time = start_time"
                 " + (strftime('%s') - 1700400000) / 86400 * 86400000000000")
    running = daemon(*FAULTS, "-g", "-p", spawn("cat").pid)
    running.await_while_alive(lambda: running.sql(
        "SELECT rolled_up FROM windows WHERE id = 2") == [(3600,)], "it had rolled up")
    running.await_windows()
    running.stop()
    assert_has_format_4s_samples(memtrace, store, 10, 4, "--until", "1d")


def fault(running, target, *letters):
    """A daemon's ring is small, so only the second burst of a letter is sure to have its stacks."""
    def touches():
        return running.sql("""SELECT total(samples) FROM data
                              WHERE symbol = 'touch' AND variable = '[anon]'""")[0][0]

    for letter in letters:
        total = touches() + {"p": 1000, "d": 1500}[letter]
        target.stdin.write(letter)
        target.stdin.flush()
        running.await_while_alive(lambda: touches() == total, "it had the faults")


def end_of(running):
    return running.sql("""SELECT strftime('%Y-%m-%dT%H:%M:%fZ', max(start_time + duration) / 1e9,
                                          'unixepoch') FROM windows""")[0][0]


def test_a_daemon_continues_format_3_and_changes_it_only_for_stacks(memtrace, daemon, spawn,
                                                                    program, tmp_path):
    def start(*options):
        running = daemon(*FAULTS, *options, "-p", target.pid)
        running.await_while_alive(lambda: running.sql(
            "SELECT count(*) FROM windows WHERE NOT rolled_up AND start_time < ?",
            day_ago) == [(0,)], "it had rolled up")
        return running

    target = spawn.ready(program, "wait")
    store = shutil.copy(FORMAT_3, tmp_path / "store/host.db")
    (day_ago,), = sql(store, "SELECT (strftime('%s') - 86400) * 1000000000")
    schema = sql(store, "SELECT sql FROM sqlite_schema")
    # However old the fixture gets, it is within --retain.
    (shift,), = sql(store, "SELECT ? - max(start_time) FROM windows", day_ago - 10**15)
    query(store, f"UPDATE windows SET start_time = start_time + {shift}")
    running = start()
    fault(running, target, "d")
    running.stop()
    assert sql(store, "PRAGMA user_version") == [(3,)]
    assert sql(store, "SELECT sql FROM sqlite_schema") == schema
    running = start("-g")
    fault(running, target, "p")
    since = end_of(running)
    fault(running, target, "p")
    running.stop()
    assert sql(store, "PRAGMA user_version") == [(4,)]
    ((stack, count),) = folded(memtrace, store, "--since", since, "--symbols", "touch").items()
    assert stack.endswith(";main;print;fill;touch") and count == "1000"

    before = folded(memtrace, store)
    query(store, f"UPDATE windows SET start_time = start_time - {2 * 86400 * 10**9}")
    start().stop()
    assert folded(memtrace, store, "--until", "1d") == before
    assert_has_format_3s_samples(memtrace, store, "--until", "5d")
    assert any("without -g" in note for note in report_of(memtrace, "-i", store)["notes"])
    assert sql(store, "PRAGMA foreign_key_check") == []


def test_a_setting_turns_stacks_on_and_http_serves_those_of_a_range(daemon, spawn, program,
                                                                    tmp_path):
    def get(path):
        return body_of(running.url, path.replace("RANGE", f"since={since}"))

    config = tmp_path / "daemon.conf"
    config.write_text("Call-Graph = yes\r\n")
    target = spawn.ready(program, "wait")
    running = daemon("-p", target.pid, *FAULTS, "--listen", 0, "--config", config)
    fault(running, target, "p", "d")
    warm = end_of(running)
    fault(running, target, "d")
    since = end_of(running)
    config.write_text("call-graph = no\n")
    assert "'call-graph' takes a restart" in running.reload()
    fault(running, target, "p")

    (line,) = get("/api/v1/report?format=folded&symbols=touch&RANGE").splitlines()
    assert line.endswith(b";main;print;fill;touch 1000")
    text = get("/api/v1/report?format=text&symbols=touch&RANGE")
    assert b"fill < print" in text and b"descend" not in text
    profile, page = gzip.decompress(get("/debug/pprof/profile?RANGE")), get("/?RANGE")
    assert b"\5print" in profile and b"descend" not in profile
    assert b'"print"' in page and b'"descend"' not in page and b'"descend"' in get("/")
    for less in "call-graph=none", "max-stack=1":
        assert b"fill < print" not in get(f"/api/v1/report?format=text&{less}")
    under = get(f"/api/v1/report?sort=symbol,caller&under=descend&since={warm}")
    (event,) = json.loads(under)["events"]
    assert (event["samples"], samples(event, symbol="touch", caller="descend")) == (1500, 1500)
    assert b'truncated_stacks_total{event="faults",cause="too_deep"} 0' in get("/metrics")
    running.await_while_alive(lambda: running.sql(
        "SELECT 1 FROM stacks WHERE symbol = 'print' AND source_line"), "callers had lines")
