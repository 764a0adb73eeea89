"""record, report -i, and the file between them. tests/unit/test_store.c has the rarer failures."""
import os
import re
import shutil
import sqlite3
import stat
import subprocess
from collections import Counter
from contextlib import closing

import pytest

from daemon import daemon_fixture  # noqa: F401
from harness import ROOT, all_samples, checked_report, output_of, rows, samples
from live import FAULTS, NOBODY, STALL, public_copies
from test_hardware import PEBS, machine_with  # noqa: F401

# Recorded from pages_mix, with page faults standing in for the loads as in test_hardware.py. The
# latencies, the callers and a second window (a copy, and a made-up stall event) were added by SQL.
# It stands for the files that users have: never regenerate it.
FIXTURE = ROOT / "tests/fixtures/format-1.db"
MANUAL = (ROOT / "docs/store.md").read_text()
QUERIES = re.findall(r"```sql\n(.*?)```", MANUAL, re.S)
IN_PRIVATE_MOUNTS = ("unshare", "--mount", "--propagation", "private", "sh", "-ec")


def report_of(memtrace, *args, **options):
    return checked_report(memtrace.run("report", "--format", "json", *args, **options).stdout)


def touches(memtrace, *paths):
    """How many faults of `pages` the stores hold."""
    inputs = [word for path in paths for word in ("-i", path)]
    (event,) = report_of(memtrace, *inputs, "-s", "symbol")["events"]
    return samples(event, symbol="touch")


def query(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql).fetchall()


@pytest.fixture
def record(memtrace, build):
    def run(path, pages, **options):
        return memtrace.run("record", *FAULTS, "-o", path, "--", build("pages.c"), pages, **options)
    return run


@pytest.mark.parametrize("source, view", [
    ("stall", ()),
    ("stall", ("--format", "json", "-s", "tid,cpu,symbol_iaddr,insn,symbol_daddr")),
    ("faults", ("--limit", 0, "-s", "pid,dso,symbol,fault,dso_daddr,dcacheline")),
    ("faults", ("--format", "json")),
    ("mem", ()),
    ("mem", ("--format", "json", "-F", "+pmu,exact_ip,p99")),
])
def test_a_report_equals_the_live_one(memtrace, build, machine_with, tmp_path,  # noqa: F811
                                      source, view):
    store = tmp_path / "a.db"
    if source == "stall":
        run = (*STALL, "--", build("spin.c"), 100, 2)
    else:
        run = ("-e", source, "-c", 1, "--", build("pages.c"), 300, 2)
    live = memtrace.run("-o", store, *view, *run,
                        prefix=machine_with(PEBS) if source == "mem" else ()).stdout
    assert ("spin" if source == "stall" else "touch") in live
    assert memtrace.run("report", "-i", store, *view).stdout == live


def test_nobody_reports_from_a_read_only_disk_after_the_program_is_gone(memtrace, build):
    with public_copies(memtrace, build("pages_mix.c")) as (public, program):
        folder, store = program.parent, program.parent / "a.db"
        view = ("-s", "symbol_iaddr,insn,variable")
        live = public.run(*FAULTS, "-o", store, *view, "--", program,
                          env={**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65533"}).stdout
        assert re.search(r" 2000 +\[\.\] touch\+0x0 +movb? \$(0x)?1,\(%rdi\) +table", live), live
        status = store.stat()
        assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (65534, 65533, 0o600)
        program.unlink()
        read_only = (*IN_PRIVATE_MOUNTS, 'mount --bind -o ro "$0" "$0"; exec "$@"', folder)
        for mode in ("DELETE", "WAL"):
            query(store, f"PRAGMA journal_mode = {mode}")
            for prefix in (NOBODY, (*read_only, *NOBODY)):
                assert public.run("report", "-i", store, *view, prefix=prefix).stdout == live
            assert sorted(os.listdir(folder)) == ["a.db", "memtrace"]


def test_a_store_keeps_threads_and_addresses_and_on_request_cpus(memtrace, build, tmp_path):
    run = (*FAULTS, "--", "taskset", "-c", 0, build("pages.c"), 100, 3)
    memtrace.run("record", *run, cwd=tmp_path)
    (event,) = report_of(memtrace, "-s", "symbol,tid,symbol_daddr", cwd=tmp_path)["events"]
    faults = rows(event, symbol="touch", granularity=None, samples=1)
    assert list(Counter(row["tid"] for row in faults).values()) == [100] * 3
    assert "--sample-cpu" in memtrace.run("report", "-s", "cpu", cwd=tmp_path, status=1).stderr
    memtrace.run("record", "--sample-cpu", *run, cwd=tmp_path)
    (event,) = report_of(memtrace, "-s", "symbol,cpu", cwd=tmp_path)["events"]
    assert samples(event, symbol="touch", cpu=0) == 300


def test_stores_merge(memtrace, record, tmp_path):
    record(tmp_path / "a", 100)
    record(tmp_path / "b", 250)
    a, b, both = (report_of(memtrace, *inputs, "-s", "symbol,pid", cwd=tmp_path) for inputs in
                  (("-i", "a"), ("-i", "b"), ("-i", "a", "-i", "b", "-i", "a")))
    (event,) = both["events"]
    assert [row["samples"] for row in rows(event, symbol="touch")] == [250, 200]
    assert all_samples(event) == 2 * all_samples(*a["events"]) + all_samples(*b["events"])
    assert both["duration"] == pytest.approx(2 * a["duration"] + b["duration"])
    (event,) = report_of(memtrace, "-i", "a", "-i", "b", "-s", "symbol_iaddr",
                         cwd=tmp_path)["events"]
    assert [row["samples"] for row in rows(event, symbol_iaddr="touch+0x0")] == [350]


def test_a_merged_event_has_only_its_own_time(memtrace, record, tmp_path):
    record(tmp_path / "faults", 100)
    memtrace.run("record", "-e", "stall", "-o", tmp_path / "stall", "--", "sleep", "0.2")
    alone, merged = (memtrace.run("report", *inputs, cwd=tmp_path).stdout.splitlines()[0]
                     for inputs in (["faults"], ["faults", "stall"]))
    assert alone.split(", ")[-2:] == merged.split(", ")[-2:]


def test_the_earlier_recording_is_kept(memtrace, record, tmp_path):
    for pages in (10, 20, 30):
        record("file:a?b#%41", pages, cwd=tmp_path)
    memtrace.run("record", "-o", "file:a?b#%41", "--", "/no/such/program", cwd=tmp_path, status=1)
    assert {path.name: touches(memtrace, path) for path in tmp_path.iterdir()} == \
        {"file:a?b#%41": 30, "file:a?b#%41.old": 20}


def test_a_kill_while_sampling_leaves_no_trace(memtrace, tmp_path):
    shutil.copy(FIXTURE, tmp_path / "a")
    memtrace.run("record", *FAULTS, "-o", "a", "--", "sh", "-c", "kill -9 $PPID", cwd=tmp_path,
                 status=-9)
    assert os.listdir(tmp_path) == ["a"] and (tmp_path / "a").read_bytes() == FIXTURE.read_bytes()


def test_a_command_inherits_no_descriptor(memtrace, tmp_path):
    command = ("ls", "/proc/self/fd")
    assert memtrace.run("record", *FAULTS, "--", *command, cwd=tmp_path).stdout == \
        output_of(*command)


@pytest.mark.parametrize("free, output", [(0, ""), (16384, "ran\n")])
def test_a_full_disk_costs_no_recording(memtrace, tmp_path, free, output):
    script = f"""mount -t tmpfs -o size=8k,huge=never none "$0"
                 cd "$0"; echo 2 >a; echo 1 >a.old; mount -o remount,size={8192 + free} "$0"
                 "$@" || echo status $?; ls -A; cat a a.old"""
    result = memtrace.run("record", *FAULTS, "-o", "a", "--", "echo", "ran",
                          prefix=(*IN_PRIVATE_MOUNTS, script, tmp_path))
    assert result.stdout == output + "status 1\na\na.old\n2\n1\n"
    assert re.fullmatch(r"memtrace: cannot write a: No space left .*free some.*\n", result.stderr)


@pytest.mark.parametrize("name, cause", [
    ("missing/a", "No such file"),
    (".", "it is a directory"),
    ("null", "it is not a regular file"),
])
def test_a_bad_path_costs_no_run(memtrace, tmp_path, name, cause):
    os.mknod(tmp_path / "null", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    result = memtrace.run("record", "-o", name, "--", "echo", "ran", cwd=tmp_path, status=1)
    assert re.fullmatch(rf"memtrace: cannot write {name}: {cause}.* -o\)\n", result.stderr)
    assert not result.stdout and (tmp_path / "null").is_char_device()


@pytest.mark.parametrize("change, sentence", [
    ("PRAGMA user_version = 5", r"is a store of format 5, .* \(use a newer memtrace\)"),
    ("PRAGMA application_id = 0", r"is another program's SQLite database, .*record makes one\)"),
    ("UPDATE code_rows SET location_id = 9999", r"is damaged: .* bad location_id \(.* again\)"),
    (lambda data: data[:-1], r"is damaged: it is cut short after \d+ of \d+ bytes \(.* again\)"),
    (lambda data: data[:50], r"is damaged: it is cut short after 50 bytes \(.* again\)"),
    (lambda data: data[:100].ljust(len(data), b"x"), r"is damaged: .*malformed \(.* again\)"),
])
def test_refusals(memtrace, tmp_path, change, sentence):
    store = tmp_path / "a.db"
    store.write_bytes(change(FIXTURE.read_bytes()) if callable(change) else FIXTURE.read_bytes())
    if not callable(change):
        query(store, change)
    result = memtrace.run("report", "-i", "a.db", cwd=tmp_path, status=1)
    assert re.fullmatch(rf"memtrace: a\.db {sentence}\n", result.stderr) and not result.stdout


def test_format_1_still_opens(memtrace):
    def figures(event, *keys):
        return [tuple(row[key] for key in keys) for row in event["rows"]]

    report = report_of(memtrace, "-i", FIXTURE, "-s", "symbol_iaddr,variable,mem,insn,tid,cpu",
                       "-F", "+p50,fault,exact_ip")
    assert (report["target"], report["duration"], report["lost_mapping_records"],
            report["notes"]) == ("pages_mix (5436)", 0.08, 1, ["A note."])
    loads, faults, stall = report["events"]
    assert figures(loads, "symbol_iaddr", "variable", "mem", "weight", "p50", "exact_ip") == [
        ("touch+0x0", "table", "Local RAM hit", 12000, 288, True),
        ("pair+0x3", "[anon]", "L1 hit", 4800, 44, True),
        ("pair+0x0", "[anon]", "L1 hit", 800, 44, False)]
    assert (loads["facility"], loads["ldlat"], loads["expected_samples"]) == ("Intel PEBS", 30, 180)
    assert figures(faults, "insn", "samples", "period", "fault", "tid", "cpu") == [
        ("movb $0x2,(%rsi)", 120, 12000, "minor", 5436, 1),
        ("movb $0x1,(%rdi)", 40, 4000, "minor", 5436, 1),
        ("movb $0x1,(%rdi)", 20, 2000, "minor", 5436, 1)]
    assert figures(stall, "symbol_iaddr", "variable", "samples") == [
        ("clear_page+0x7", None, 12), ("0x7f0000001000", "[heap]", 7),
        ("0x7f0000001000", "[stack]", 6), ("0x7f0000001000", "pages_mix", 5)]
    assert stall["lost"] == {"table_full": 1, "ring_full": 2, "skipped": 3}
    assert (stall["other_samples"], stall["kernel_samples"], stall["cases"]["inferred"]) == \
        (4, 12, 7)

    stall = report_of(memtrace, "-i", FIXTURE, "-s", "symbol_daddr")["events"][2]
    assert figures(stall, "symbol_daddr", "granularity") == [
        (None, "region"), ("0x555500001040", "line"), ("0x7ffd00002000", "page")]
    folded = memtrace.run("report", "-i", FIXTURE, "--format", "folded").stdout
    assert "faults;pages_mix;main;pair 140" in folded.splitlines()


@pytest.fixture(scope="module")
def recorded(memtrace, build, tmp_path_factory):
    store = tmp_path_factory.mktemp("store") / "a.db"
    memtrace.run("record", "-e", "stall,faults", "-o", store, "--", "sh", "-c", '"$0"; "$1" 50 2',
                 build("pages_mix.c"), build("spin.c"))
    return store


def test_the_queries_of_the_manual(memtrace, recorded):
    def answer(sql):
        text = subprocess.run(["sqlite3", "-readonly", "-init", "/dev/null", "-tabs", recorded],
                              input=sql, check=True, capture_output=True, text=True).stdout
        return [line.split("\t") for line in text.splitlines()]

    def reported(*keys):
        sums = Counter()
        for event in report_of(memtrace, "-i", recorded, "-s", ",".join(keys))["events"]:
            for row in event["rows"]:
                sums[(event["name"], *(row[key] for key in keys))] += row["samples"]
        return sums

    def named(symbol):
        """The report calls a function with no name dso+offset; the store has NULL."""
        return symbol is not None and "+0x" not in symbol

    hottest, touched, threads = map(answer, QUERIES[:3])
    instructions = [(event, place, count) for (event, _, symbol, place), count
                    in reported("dso", "symbol", "symbol_iaddr").items() if named(symbol)]
    assert sorted((event, place, int(count)) for event, place, count in hottest) == sorted(
        (event, place, count) for event, place, count in instructions
        if sum(other == event and more > count for other, _, more in instructions) < 10)

    assert {tuple(key): int(count) for *key, count in touched} == {
        key: count for key, count in reported("symbol", "variable").items()
        if named(key[1]) and key[2]}
    assert ["faults", "touch", "table"] in [row[:3] for row in touched]

    assert {(event, int(tid)): int(user) + int(kernel) for event, tid, user, kernel in threads} == \
        reported("tid")
    for event in report_of(memtrace, "-i", recorded)["events"]:
        assert sum(int(row[3]) for row in threads if row[0] == event["name"]) == \
            event["kernel_samples"]


def test_a_daemon_rolls_up_old_windows_and_reports_keep_their_sums(daemon, memtrace, build, spawn,
                                                                   recorded):
    def sums():
        return {(event["name"], row["comm"], row["symbol"], row["op"]):
                (row["samples"], row["period"]) for event in report_of(
                    memtrace, "-i", store, "-s", "comm,symbol,op", "--until", "20h")["events"]
                for row in event["rows"]}

    def columns(path):
        return set(query(path, "SELECT t.name, c.name FROM sqlite_schema t,"
                               " pragma_table_info(t.name) c WHERE t.type = 'table'"))

    target = ("-e", "stall", "--freq", 1000, "-p", spawn(build("spin.c"), 0).pid)
    first = daemon(*target)
    first.await_windows(3)
    first.stop()
    store = first.store
    query(store, f"UPDATE windows SET start_time = start_time - {24 * 3600 * 10**9}")
    before, ((appended,),) = sums(), query(store, "SELECT count(*) FROM windows")
    assert any(symbol == "spin" for _, _, symbol, _ in before)
    second = daemon(*target)
    second.await_while_alive(lambda: second.sql(
        "SELECT sum(parts) FROM windows WHERE rolled_up = 3600") == [(appended,)], "the roll-up")
    assert re.search(rf"daemon \(pid {second.pid}\) has it open",
                     memtrace.run("record", "-o", store, "--", "true", status=1).stderr)
    second.await_windows()
    second.stop()
    assert sums() == before
    assert "spin" in [row[1] for row in query(store, QUERIES[-1])]
    assert query(store, "PRAGMA foreign_key_check") == []
    section = MANUAL[MANUAL.index("## A daemon's store"):]
    for table, column in columns(store) - columns(recorded):
        assert re.search(rf"^\| `{table}` .*`{column}`", section, re.M), (table, column)


def test_the_manual_names_every_column(recorded):
    for (table,) in query(recorded, "SELECT name FROM sqlite_schema WHERE type = 'table'"):
        line = re.search(rf"^\| `{table}` .*", MANUAL, re.M)[0]
        line = line.replace("totals", "`samples` `period` `weight` `weighed`")
        for (column,) in query(recorded, f"SELECT name FROM pragma_table_info('{table}')"):
            assert column in ("id", "l2_bytes") or f"`{column}`" in line or \
                f"`{column.split('_')[0]}_*`" in line, (table, column)
    assert query(recorded, "PRAGMA integrity_check") == [("ok",)]
    assert query(recorded, "PRAGMA foreign_key_check") == []
