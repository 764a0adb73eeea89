"""Choosing and attaching hardware sources, on any kernel.

A private sysfs lists software events under the hardware's names: a "load" is a minor page fault,
so its count is known. tests/vm checks the memory fields, which only a PMU driver fills.
"""
import re

import pytest

from harness import notes_of, rows, samples
from live import Live, accounted, go

CLOCK, MINOR_FAULTS, MAJOR_FAULTS, DUMMY, NO_SUCH_EVENT = 0, 5, 6, 9, 99
LOADS_ONLY = {"cpu/type": 1, "cpu/format/event": "config:0-7", "cpu/format/ldlat": "config1:0-15",
              "cpu/events/mem-loads": f"event={MINOR_FAULTS},ldlat=3"}
PEBS = {**LOADS_ONLY, "cpu/events/mem-stores": f"event={MAJOR_FAULTS}",
        "cpu/events/mem-loads-aux": f"event={DUMMY}"}
LBR = {"cpu/caps/branches": 32, "cpu/events/cpu-cycles": f"event={CLOCK}"}
# Its config 0 is the CPU clock, whose samples are as blank as those of IBS on Linux 5.15.
BLANK_IBS = {"ibs_op/type": 1}


@pytest.fixture
def machine_with(tmp_path):
    """A prefix under which these files are all the PMUs that there are."""
    def prefix(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return ("unshare", "--mount", "--propagation", "private", "sh", "-c",
                'mount --bind "$0" /sys/bus/event_source/devices && exec "$@"', tmp_path)
    return prefix


def names(report):
    return [event["name"] for event in report["events"]]


@pytest.mark.parametrize("sources, expected", [
    ("auto", ["loads", "stores"]),
    ("MEM", ["loads", "stores"]),
    ("stores", ["stores"]),
    ("faults,auto", ["loads", "stores", "faults"]),
    ("faults,mem,loads,stall", ["stall", "loads", "stores", "faults"]),
])
def test_sources_become_events(memtrace, machine_with, sources, expected):
    report = memtrace.report("-e", sources, "--", "true", prefix=machine_with(PEBS))
    assert names(report) == expected and notes_of(report) == []


def test_every_load_of_a_command_is_in_a_row(memtrace, machine_with, build):
    event = memtrace.event("-e", "loads", "-c", 1, "--ldlat", 64, "--", build("pages.c"), 3000,
                           prefix=machine_with(PEBS))
    assert samples(event, symbol="touch", op="load", variable="[anon]", mem=None,
                   local_weight=None) == 3000
    assert accounted(event) == event["expected_samples"] == event["inexact_samples"]
    assert event["perf_events"] == "{cpu/config=0x9/ppp,cpu/config=0x5,config1=0x40/ppp}"
    assert event["ldlat"] == 64 and event["running_share"] > 0.9


def test_default_rows_keep_the_members_of_stall_rows(memtrace, machine_with):
    row = memtrace.report("--", "true", prefix=machine_with(PEBS))["events"][0]["rows"][0]
    stall_keys = {"dso", "symbol", "symbol_iaddr", "op", "insn", "variable"}
    assert stall_keys | {"local_weight", "mem", "symbol_daddr", "snoop", "tlb"} <= set(row)


def test_scattered_rows_are_summed_by_instruction(memtrace, machine_with, build):
    text = memtrace.run("-e", "loads", "-c", 1, "--", build("pages.c"), 3000,
                        prefix=machine_with(PEBS)).stdout
    assert re.search(r"by instruction.*\n.*\n.*\n# +9\d\.\d+% +3000 +\[\.\] touch\+0x", text), text


@pytest.mark.parametrize("attempt", range(3))
@pytest.mark.parametrize("pace", ["relay", "stroll"])
def test_groups_reach_threads_born_while_attaching(memtrace, machine_with, build, spawn, pace,
                                                   attempt):
    target = spawn.ready(build("threads.c"), pace, 500, 10)
    live = Live(memtrace, spawn, "-p", target.pid, "-e", "loads", "-c", 1, "-s", "symbol",
                prefix=machine_with(PEBS))
    go(target)
    assert samples(live.event(), symbol="touch") == 5000


def test_a_pmu_with_loads_only(memtrace, machine_with):
    machine = machine_with(LOADS_ONLY)
    report = memtrace.report("-e", "mem", "--", "true", prefix=machine)
    assert names(report) == ["loads"]
    assert notes_of(report) == ["No stores: cpu has no mem-stores event."]
    refusal = memtrace.run("-e", "loads,stores", "--", "echo", "ran", prefix=machine, status=1)
    assert "'stores': cpu has no mem-stores event" in refusal.stderr and not refusal.stdout


def test_auto_prefers_stall_to_stores_alone(memtrace, machine_with):
    machine = machine_with({**PEBS, "cpu/events/mem-loads": f"event={NO_SUCH_EVENT}"})
    assert names(memtrace.report("--", "true", prefix=machine)) == ["stall"]
    assert names(memtrace.report("-e", "mem", "--", "true", prefix=machine)) == ["stores"]


def test_auto_says_what_a_period_counts(memtrace, machine_with):
    (note,) = notes_of(memtrace.report("-c", 100000, "--", "true", prefix=machine_with(PEBS)))
    assert "-c counts hardware events" in note


def test_cpus_whose_pmu_lacks_the_event_are_named(memtrace, machine_with, build):
    hybrid = {name.replace("cpu/", "cpu_core/"): text for name, text in PEBS.items()}
    hybrid.update({"cpu_core/cpus": "0", "cpu_atom/cpus": "1-8191", "cpu_atom/type": 1})
    report = memtrace.report("-e", "loads", "-c", 1, "-s", "symbol,pmu", "--", "sh", "-c",
                             'taskset -c 0 "$0" 700; taskset -c 1 "$0" 500', build("pages.c"),
                             prefix=machine_with(hybrid))
    assert [(row["pmu"], row["samples"]) for row in rows(report["events"][0], symbol="touch")] == \
        [("cpu_core", 700)]
    assert re.fullmatch(r"No loads on \d+ of the \d+ CPUs: cpu_atom has no mem-loads event\.",
                        *notes_of(report))


@pytest.mark.parametrize("files, cause", [
    ({}, "Intel PEBS"),
    ({"cpu/type": 4, "cpu/events/cpu-cycles": "event=0x3c"}, "Intel PEBS"),
    (BLANK_IBS, "no memory data"),
    ({**LOADS_ONLY, "cpu/events/mem-loads": f"event={NO_SUCH_EVENT}"}, "refuses the event of cpu"),
    ({**LOADS_ONLY, "cpu/events/mem-loads": "event=5,novel=1"}, "'novel'"),
])
def test_auto_falls_back_and_mem_fails_for_the_same_cause(memtrace, machine_with, files, cause):
    machine = machine_with(files)
    report = memtrace.report("--", "true", prefix=machine)
    (note,) = [note for note in report["notes"] if note.startswith("Using stall: ")]
    assert names(report) == ["stall"] and cause in note
    assert f"# {note}" in memtrace.run("--", "true", prefix=machine).stdout.splitlines()
    for source in ("mem", "loads", "stall,mem"):
        refusal = memtrace.run("-e", source, "--", "echo", "ran", prefix=machine, status=1)
        assert re.fullmatch(rf"memtrace: .*{cause}.*-e stall.*\n", refusal.stderr)
        assert not refusal.stdout


def test_options_for_loads_when_auto_falls_back(memtrace, machine_with):
    machine = machine_with({})
    notes = notes_of(memtrace.report("--ldlat", 50, "--", "true", prefix=machine))
    assert notes[0].startswith("Using stall, without --ldlat: ")
    assert "nanoseconds" in memtrace.run("-c", 1, "--", "true", prefix=machine, status=2).stderr


@pytest.mark.parametrize("files, source, cause", [
    ({}, "auto", "no LBR"),
    (PEBS, "mem", "no LBR"),
    # The kernel gives software events no branch records.
    ({**PEBS, **LBR}, "mem", "refuses the event of cpu: Operation not supported"),
    ({**PEBS, **LBR}, "stall", "refuses the event of cpu: Operation not supported"),
])
def test_branch_records_are_refused_before_the_command_runs(memtrace, machine_with, files, source,
                                                            cause):
    refusal = memtrace.run("-b", "-e", source, "--", "echo", "ran", prefix=machine_with(files),
                           status=1)
    assert re.fullmatch(rf"memtrace: cannot keep branch records: .*{cause}.*leave out -b.*\n",
                        refusal.stderr)
    assert not refusal.stdout


def test_doctor_says_what_is_missing(memtrace, machine_with):
    text = memtrace.run("doctor", prefix=machine_with({})).stdout
    for line in ("loads +no .*-e stall", "stores +no .*-e stall", "mem +no ",
                 "auto +yes +uses stall", "branches +no .*no LBR"):
        assert re.search(f"^  {line}", text, re.M), text


@pytest.mark.real_cpu("it judges which instruction stall blames")
@pytest.mark.quiet("the self-test needs enough samples in a fixed time")
def test_self_test_passes(memtrace, machine_with):
    text = memtrace.run("doctor", "--self-test", prefix=machine_with({})).stdout
    assert re.findall(r"^  (\w+) +(ok|FAIL) ", text, re.M) == [("stall", "ok"), ("faults", "ok")]


@pytest.mark.quiet("the self-test needs enough samples in a fixed time")
def test_self_test_catches_a_source_that_is_wrong(memtrace, machine_with):
    timer_as_loads = machine_with({**LOADS_ONLY, "cpu/events/mem-loads": f"event={CLOCK}"})
    text = memtrace.run("doctor", "--self-test", prefix=timer_as_loads, status=1).stdout
    assert re.search(r"^  loads +FAIL wrong .* address 0%", text, re.M), text
    assert re.search(r"^  faults +ok ", text, re.M), text
