"""Stacks in a recording, in a daemon's store and in `top`; and the formats from before them."""
import json
import shutil
import subprocess
from collections import Counter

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
    store = tmp_path / "a.db"
    live = memtrace.run(*FAULTS, "-g", "-o", store, "--", program).stdout
    assert memtrace.run("report", "-i", store).stdout == live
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


def test_a_daemon_continues_format_3_and_changes_it_only_for_stacks(memtrace, daemon, program,
                                                                    tmp_path):
    def run(*options):
        running = daemon(*FAULTS, *options, "--", "sh", "-c", '"$0"; exec cat', program,
                         stdin=subprocess.PIPE)
        running.await_while_alive(lambda: running.sql(
            "SELECT count(*) FROM windows WHERE NOT rolled_up AND start_time < ?",
            day_ago) == [(0,)], "it had rolled up")
        running.process.stdin.close()
        running.wait()

    store = shutil.copy(FORMAT_3, tmp_path / "store/host.db")
    (day_ago,), = sql(store, "SELECT (strftime('%s') - 86400) * 1000000000")
    schema = sql(store, "SELECT sql FROM sqlite_schema")
    # However old the fixture gets, it is within --retain.
    (shift,), = sql(store, "SELECT ? - max(start_time) FROM windows", day_ago - 10**15)
    query(store, f"UPDATE windows SET start_time = start_time + {shift}")
    run()
    assert sql(store, "PRAGMA user_version") == [(3,)]
    assert sql(store, "SELECT sql FROM sqlite_schema") == schema
    run("-g")
    assert sql(store, "PRAGMA user_version") == [(4,)]
    assert_has_every_stack(store)

    before = folded(memtrace, store)
    query(store, f"UPDATE windows SET start_time = start_time - {2 * 86400 * 10**9}")
    run()
    assert_has_every_stack(store)
    assert folded(memtrace, store, "--until", "1d") == before
    assert_has_format_3s_samples(memtrace, store, "--until", "5d")
    assert any("without -g" in note for note in report_of(memtrace, "-i", store)["notes"])
    assert sql(store, "PRAGMA foreign_key_check") == []


def test_a_setting_turns_stacks_on_and_http_serves_them(daemon, spawn, program, tmp_path):
    config = tmp_path / "daemon.conf"
    config.write_text("Call-Graph = yes\r\n")
    target = spawn.ready(program, "wait")
    running = daemon("-p", target.pid, *FAULTS, "--listen", 0, "--config", config)

    def faults_of_print():
        target.stdin.write("p")
        target.stdin.flush()
        wanted.append(1000)
        running.await_while_alive(lambda: running.sql(
            "SELECT total(samples) FROM code WHERE symbol = 'touch'")[0][0] >= sum(wanted),
            "it had the faults")

    wanted = []
    faults_of_print()
    config.write_text("call-graph = no\n")
    assert "restart" in running.reload()
    faults_of_print()
    assert ";main;print;fill;touch 2000\n" in \
        body_of(running.url, "/api/v1/report?format=folded&since=1h").decode()
    (event,) = json.loads(body_of(running.url, "/api/v1/report?sort=symbol,caller"))["events"]
    assert samples(event, symbol="touch", caller="fill") == 2000
    assert b'truncated_stacks_total{event="faults",cause="too_deep"} 0' in \
        body_of(running.url, "/metrics")
    running.await_while_alive(lambda: running.sql(
        "SELECT 1 FROM stacks WHERE symbol = 'print' AND source_line"), "callers had lines")
