"""Findings on programs whose problem is known. tests/unit/test_findings.c has the thresholds."""
import random
import re
import sqlite3
from contextlib import closing

import pytest

from harness import checked_report
from live import FAULTS, STALL
from perfdata import BASIC_FIELDS, MEMORY_FIELDS, Event, Recording
from test_corpus import CORPUS, IBS, MANIFEST, PEBS

TIMER = (*STALL, "--freq", 4000)
MIB = 2**20
L1_HIT, TLB_MISS, REMOTE_RAM = 0x10268100142, 0x11a50101042, 0x13a28102042
COMMON = {"kind", "event", "text", "remedy", "overhead", "samples", "inferred", "symbol",
          "symbol_iaddr", "srcline", "variable", "typeoff", "alloc_site", "footprint",
          "footprint_bound"}


def live(test):
    test = pytest.mark.quiet("shares of CPU time, and threads that run at once")(test)
    return pytest.mark.real_cpu("an emulated CPU does not wait for memory")(test)


def by_kind(report):
    assert all(COMMON <= set(finding) for finding in report["findings"])
    return {finding["kind"]: finding for finding in report["findings"]}


def stored(memtrace, path, *view):
    return checked_report(memtrace.run("report", "-i", path, "--format", "json", *view).stdout)


def ending(text):
    """The findings of a text report, unwrapped."""
    _, _, tail = text.partition("#\n# Findings:\n")
    assert all(line.startswith("#") and len(line) <= 100 for line in tail.splitlines())
    return [line.removeprefix("# - ") for line in tail.replace("\n#  ", "").splitlines()]


@pytest.fixture
def findings(memtrace, build, tmp_path):
    """Of a live report, which reads less of the program than a store does."""
    def run(program, variant, work, source=TIMER):
        path = tmp_path / "report.json"
        memtrace.run(*source, "--format", "json", "-s", "dso", "--report-file", path,
                     "--", build(f"slow/{program}.c", "-g"), variant, work)
        return by_kind(checked_report(path.read_text()))

    return run


@live
def test_false_sharing(findings):
    found = findings("neighbours", "slow", 300)
    assert "contended_atomic" not in found
    sharing = found["false_sharing"]
    assert (sharing["variable"], sharing["symbol"], sharing["threads"]) == ("adjacent", "add_up", 2)


@live
def test_a_contended_atomic(findings):
    # Long enough for the threads to run at once, even if one is kept waiting at first.
    found = findings("atomic", "slow", 100)
    assert "false_sharing" not in found
    assert found["contended_atomic"]["variable"] == "total"
    assert found["contended_atomic"]["srcline"].startswith("atomic.c:")


@live
def test_a_list_ends_the_default_report_as_json_has_it(memtrace, build, tmp_path):
    store = tmp_path / "chase.db"
    text = memtrace.run(*TIMER, "-o", store, "--", build("slow/chase.c", "-g"), "slow", 1).stdout
    report = stored(memtrace, store)
    walk = by_kind(report)["dependent_loads"]
    assert walk["symbol"] == "walk" and walk["link"].startswith("walk+0x") and walk["inferred"]
    assert walk["typeoff"].startswith("struct node +0x") and "larger than L" in walk["text"]
    assert 64 * MIB < walk["footprint"] < 1024 * MIB
    assert ending(text) == [
        finding["text"] + (f" Remedy: {finding['remedy']}" if finding["remedy"] else "")
        for finding in report["findings"]]
    assert not ending(memtrace.run("report", "-i", store, "-s", "symbol").stdout)
    assert stored(memtrace, store, "--symbols", "nothing")["findings"] == []


@live
def test_a_gather_is_on_small_pages_and_not_dependent(findings):
    # Long enough for several looks at its pages, which can be seen only while it lives.
    found = findings("gather", "slow", 100)
    assert "dependent_loads" not in found
    pages = found["small_pages"]
    assert (pages["symbol"], pages["huge_percent"]) == ("gather", 0)
    assert "MADV_HUGEPAGE" in pages["remedy"]


@live
@pytest.mark.parametrize("source", [TIMER, FAULTS], ids=["stall", "faults"])
@pytest.mark.parametrize("program, work, cause", [("touch", 40, "first_touch"),
                                                  ("cow", 24, "copy_on_write")])
def test_a_fault_storm(findings, source, program, work, cause):
    storm = findings(program, "slow", work, source)["fault_storm"]
    assert storm["cause"] == cause and storm["inferred"]
    assert storm["variable"] == ("[anon]" if source == FAULTS else None)


def test_copies_are_marked_and_first_touches_are_not(memtrace, build, tmp_path):
    store, pages = tmp_path / "cow.db", 8192
    memtrace.run("record", *FAULTS, "-o", store, "--", build("slow/cow.c", "-g"), "slow", 1)
    with closing(sqlite3.connect(store)) as database:
        counts = dict(database.execute(
            "SELECT after_flush, sum(samples) FROM code_rows GROUP BY after_flush"))
    assert counts == pytest.approx({0: pages, 1: pages}, rel=0.1)


@live
def test_a_phase(findings):
    phase = findings("phase", "slow", 160)["phase"]
    assert phase["symbol"] == "audit" and 0 < phase["start"] < phase["end"]
    assert re.search(r"only from [\d.]+ s to [\d.]+ s of the [\d.]+ s run", phase["text"])


@live
@pytest.mark.parametrize("variant, work", [("small-list", 200), ("own-atomics", 50),
                                           ("stream", 400)])
def test_a_healthy_program_has_none(findings, variant, work):
    assert findings("healthy", variant, work) == {}


def test_a_short_command_has_none(memtrace):
    for source in (TIMER, FAULTS):
        assert memtrace.report(*source, "--", "true")["findings"] == []


def hardware_file(path, data_src):
    recording, generator = Recording(Event("loads", MEMORY_FIELDS, type=4)), random.Random(1)
    recording.comm(10, "server")
    recording.mmap(10, 0x400000, 0x1000, "/opt/server")
    recording.mmap(10, 2**32, 256 * MIB, "//anon", prot="rw-")
    for turn in range(1000):
        slow = turn % 2
        recording.sample(pid=10, ip=0x400010 + slow, exact_ip=True, weight=300 if slow else 100,
                         addr=2**32 + generator.randrange(256 * MIB),
                         data_src=data_src if slow else L1_HIT)
    return recording.write(path)


@pytest.mark.parametrize("data_src, kind", [(TLB_MISS, "tlb_bound"), (REMOTE_RAM, "remote_numa")])
def test_hardware_samples_in_a_perf_data(memtrace, tmp_path, data_src, kind):
    path = hardware_file(tmp_path / "perf.data", data_src)
    (finding,) = by_kind(stored(memtrace, path)).values()
    assert (finding["kind"], finding["overhead"], finding["samples"]) == (kind, 75, 500)
    assert (finding["symbol_iaddr"], finding["inferred"]) == ("server+0x11", False)
    assert (finding["remedy"] is None) == (kind == "remote_numa")
    assert ending(memtrace.run("report", "-i", path).stdout)[0].startswith(finding["text"])
    # Read for so little, the file cannot tell.
    assert stored(memtrace, path, "-s", "mem")["findings"] is None


@pytest.mark.parametrize("fields", [BASIC_FIELDS, BASIC_FIELDS + " addr"])
@pytest.mark.parametrize("period, kinds", [(100, ["fault_storm"]), (1, [])])
def test_faults_in_a_perf_data(memtrace, tmp_path, fields, period, kinds):
    recording = Recording(Event("page-faults", fields, type=1, config=2, period=period))
    recording.mmap(10, 2**32, 256 * MIB, "//anon", prot="rw-")
    for turn in range(500):
        recording.sample(pid=10, ip=0x400010, addr=2**32 + 4096 * period * turn,
                         time=2 * 10**9 + turn * 10**6)
    path = recording.write(tmp_path / "perf.data")
    assert list(by_kind(stored(memtrace, path))) == kinds
    assert len(ending(memtrace.run("report", "-i", path).stdout)) == len(kinds)


@pytest.mark.skipif(not MANIFEST, reason="MEMTRACE_CORPUS does not name a folder of recordings")
@pytest.mark.real_cpu("a guest is not given the corpus")
@pytest.mark.parametrize("name", [IBS, PEBS])
def test_a_handful_of_slow_samples_is_no_finding(memtrace, name):
    """One has three HitM samples, and the other one miss of the TLB."""
    assert stored(memtrace, CORPUS / name)["findings"] == []
