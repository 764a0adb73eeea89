"""Which events memtrace opens on each kind of PMU, and what it says when there are none."""
import re
import subprocess
from dataclasses import replace

from harness import TIMEOUT, notes_of, samples
from live import nobody_with
from vm.checks import CPUS, memtrace, setting
from vm.emulated import on
from vm.reports import (ACCESS_KEYS, assert_complete, assert_ledger_holds, assert_rows_match,
                        by_name, events_of, report_of, totals)
from vm.script import AFTER_ACCESS, AT_ACCESS, MIX, Branch, Sample, count, other, store

MAX_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
NO_BRANCH_RECORDS = "No IPC or Cycle: no sample came with branch records."
NO_CYCLE_COUNTS = "No IPC or Cycle: this CPU's branch records have no cycle counts."
# The last two come from beyond L3. A load must take longer than ldlat, so 30 and 64 are edges.
LOADS = [Sample(3, "scan", "table", 0, 10, "L1 hit"), Sample(5, "scan", "table", 8, 30),
         Sample(2, "scan", "table", 32, 31), Sample(7, "scan", "table", 16, 64),
         Sample(11, "lookup", "table", 24, 65, "L3 hit"),
         Sample(13, "follow", "heap", 0, 150, "Local RAM hit"),
         Sample(17, "follow", "heap", 8, 600, "Local RAM hit")]
STORES = [store(19, "counters")]
OPS = [*LOADS, *STORES, other(23)]


def slower_than(latency):
    return [load for load in LOADS if load.latency > latency]


def in_use(pmu, member):
    return {getattr(request.attr, member) for request in pmu.used()}


def refusal(*args):
    message = memtrace.run(*args, "--", "true", status=1).stderr
    assert re.fullmatch(r"memtrace: .*\n", message), message
    return message


@on("classic", "ibs")
def events_come_in_a_fixed_order(pmu, spawn):
    events = by_name(report_of(pmu, MIX, "-e", "faults,stores,stall,loads", *ACCESS_KEYS))
    assert list(events) == ["stall", "loads", "stores", "faults"]
    assert_complete(pmu, MIX, events["loads"], events["stores"])
    assert events["faults"]["samples"] > 0
    assert not any(request.attr.asks_for("BRANCH_STACK") for request in pmu.opens()), "without -b"


@on("sapphire", "ibs")
def stores_come_alone(pmu, spawn):
    (stores,) = events_of(pmu, OPS, "-e", "stores", "-c", 1024, *ACCESS_KEYS)
    assert_rows_match(pmu, OPS, stores)
    assert stores["other_samples"] == (count(OPS, "load") + 23 if pmu.is_ibs else 0)
    assert len(pmu.used()) == 1 and stores["ldlat"] is None
    assert_ledger_holds(stores)


@on("nehalem", precise=2)
def a_pmu_without_stores_gives_loads(pmu, spawn):
    """The second run has -b too, with which so old a PEBS must stay exact."""
    for options in (("-e", "auto"), ("-e", "mem", "-b")):
        report = report_of(pmu, MIX, *options, *ACCESS_KEYS)
        assert list(by_name(report)) == ["loads"]
        assert_rows_match(pmu, MIX, report["events"][0])
        first, *more = report["notes"]
        assert "stores" in first and more == ([NO_BRANCH_RECORDS] if "-b" in options else [])
    assert in_use(pmu, "precise_ip") == {2}
    assert "stores" in refusal("-e", "stores")


@on("sapphire", precise=2)
@on("classic", precise=1)
def the_highest_precision_that_opens_is_used(pmu, spawn):
    precise = int(pmu.get("precise"))
    (loads,) = events_of(pmu, LOADS[-1:], "-e", "loads", "-s", "symbol_iaddr,exact_ip")
    offset = AT_ACCESS if precise == 2 else AFTER_ACCESS
    assert in_use(pmu, "precise_ip") == {precise}
    assert samples(loads, symbol_iaddr=f"follow+{offset:#x}", exact_ip=precise == 2) == 17
    assert loads["inexact_samples"] == (0 if precise == 2 else 17)


@on("hybrid")
def a_short_period_costs_one_level_of_precision(pmu, spawn):
    assert_complete(pmu, MIX, *events_of(pmu, MIX, "-c", 100, *ACCESS_KEYS))
    assert in_use(pmu, "precise_ip") == {2}


@on("classic", one_precise_counter=1)
def stores_leave_the_most_precise_counter_to_loads(pmu, spawn):
    loads, stores = events_of(pmu, MIX, *ACCESS_KEYS)
    assert_complete(pmu, MIX, loads, stores)
    assert loads["perf_events"].endswith("/ppp") and stores["perf_events"].endswith("/pp")
    assert events_of(pmu, STORES, "-e", "stores")[0]["perf_events"].endswith("/ppp")


@on("ibs-ldlat")
def ibs_gets_a_period_that_it_takes(pmu, spawn):
    """The side event of -b changes neither that nor any count."""
    steps = [replace(step, branches=(Branch(("scan", 4), ("lookup", 0), 9),)) for step in MIX]
    report = report_of(pmu, steps, "-c", 1, "-b", *ACCESS_KEYS)
    events = report["events"]
    assert [event["sample_period"] for event in events] == [144, 144]
    assert NO_CYCLE_COUNTS in report["notes"]
    assert_complete(pmu, MIX, *events)
    assert_ledger_holds(*events)


@on("hybrid")
def intel_filters_loads_by_latency(pmu, spawn):
    """3, the value in sysfs, has bits that neither threshold has."""
    steps = [replace(load, cpu=cpu) for load in LOADS for cpu in (0, CPUS - 1)]
    for option, ldlat in (((), 30), (("--ldlat", 64), 64)):
        (loads,) = events_of(pmu, steps, "-e", "loads", *option, *ACCESS_KEYS)
        assert loads["ldlat"] == pmu.used()[-1].attr.config1 == ldlat
        assert loads["other_samples"] == 0
        assert_rows_match(pmu, [load for load in steps if load.latency > ldlat], loads)
    assert in_use(pmu, "config1") == {0, 30, 64}


@on("ibs-ldlat")
def ibs_has_no_default_latency(pmu, spawn):
    (loads,) = events_of(pmu, OPS, "-e", "loads", *ACCESS_KEYS)
    assert loads["ldlat"] is None and in_use(pmu, "config1") == {0}
    assert_rows_match(pmu, OPS, loads)
    assert loads["other_samples"] == 19 + 23


def assert_filtered_in_bpf(pmu, source, ldlat):
    events = events_of(pmu, OPS, "-e", source, "--ldlat", ldlat, "-c", 1024, *ACCESS_KEYS)
    assert in_use(pmu, "config1") == {0} and events[0]["ldlat"] == ldlat
    for event in events:
        assert_rows_match(pmu, slower_than(ldlat) + STORES, event)
    in_rows = sum(event["samples"] for event in events)
    assert events[0]["other_samples"] == sum(sample.count for sample in OPS) - in_rows
    assert_ledger_holds(*events)


@on("ibs")
def bpf_filters_by_latency_where_ibs_cannot(pmu, spawn):
    assert_filtered_in_bpf(pmu, "loads", 256)


@on("ibs-ldlat")
def bpf_filters_by_latency_where_ibs_refuses_or_would_drop_stores(pmu, spawn):
    assert_filtered_in_bpf(pmu, "loads", 64)
    assert_filtered_in_bpf(pmu, "mem", 256)


@on("ibs-ldlat")
def ibs_filters_by_latency_where_it_can(pmu, spawn):
    """512 is more than any load of memtrace's own probe takes."""
    (loads,) = events_of(pmu, OPS, "-e", "loads", "--ldlat", 512, *ACCESS_KEYS)
    assert in_use(pmu, "config1") == {512} and loads["ldlat"] == 512
    assert_rows_match(pmu, slower_than(512), loads)
    assert loads["other_samples"] == 0


def fallback(reason):
    """The whole reason that `auto` gives for using stall, which must include this."""
    report = memtrace.report("--", "true")
    assert list(by_name(report)) == ["stall"]
    (note,) = notes_of(report)
    assert note.startswith("Using stall: ") and reason in note
    return note.removeprefix("Using stall: ").rstrip(".")


@on("ibs", no_memory_data=1)
def stall_replaces_ibs_without_memory_data(pmu, spawn):
    assert fallback("no memory data") in refusal("-e", "mem")


@on("ibs", silent=1)
def stall_replaces_ibs_that_never_fires(pmu, spawn):
    """A short trial can be wrong, so a source that was named goes ahead."""
    fallback("no samples")
    report = memtrace.report("-e", "mem", "--", "true")
    assert list(by_name(report)) == ["loads", "stores"] and "no samples" in report["notes"][0]


@on("ibs")
def stall_replaces_ibs_that_another_profiler_holds(pmu, spawn):
    for cpu in range(CPUS):
        pmu.open("ibs_op", cpu=cpu, rate=1024, pinned=1)
    fallback("no samples")


@on("classic", precise=0)
def stall_replaces_a_pmu_without_pebs(pmu, spawn):
    assert fallback("PEBS") in refusal("-e", "mem")


@on("classic", "ibs")
def a_lowered_limit_on_the_rate_is_obeyed(pmu, spawn):
    """The kernel lowers it by itself when NMIs are slow. At 500, two samples fit in a tick."""
    with setting(MAX_RATE, 500):
        assert_complete(pmu, MIX, *events_of(pmu, MIX, *ACCESS_KEYS))
    assert in_use(pmu, "rate") == {500}


@on("hybrid", "ibs")
def two_capabilities_are_enough(pmu, spawn):
    with setting("/proc/sys/kernel/perf_event_paranoid", 2):
        loads, stores = events_of(pmu, [LOADS[-1], *STORES], "-s", "symbol,variable",
                                  prefix=nobody_with("bpf", "perfmon"))
    assert totals(loads, "symbol", "variable") == {("follow", "[heap]"): (17, 17 * 600)}
    assert totals(stores, "symbol", "variable") == {("update", "counters"): (19, 0)}


def doctor(*args):
    """Its lines by name and verdict. Emulation misleads `stall`, so that may FAIL."""
    # Kernel names, and `stall` at its full rate, would take most of the time.
    with setting("/proc/sys/kernel/kptr_restrict", 2), setting(MAX_RATE, 250):
        result = subprocess.run(memtrace.command("doctor", *args), stdout=subprocess.PIPE,
                                text=True, timeout=TIMEOUT)
    assert result.returncode == (" FAIL " in result.stdout), result.stdout
    return {(name, verdict): rest for name, verdict, rest
            in re.findall(r"^  (\w+) +(yes|no|ok|FAIL) +(.*)", result.stdout, re.M)}


@on("hybrid", "ibs")
def the_self_test_passes(pmu, spawn):
    lines = doctor("--self-test")
    assert all((name, "yes") in lines for name in ("loads", "stores", "mem", "auto")), lines
    assert all((name, "ok") in lines for name in ("loads", "stores", "faults")), lines
    assert not {("loads", "FAIL"), ("stores", "FAIL")} & set(lines), lines
    assert pmu.is_ibs or lines["loads", "ok"].endswith("on cpu_core")
    assert "loads and stores" in lines["auto", "yes"]


@on("classic", skew_address=16)
@on("ibs", skew_ip=1)
def the_self_test_notices_wrong_samples(pmu, spawn):
    lines = doctor("--self-test")
    for name in ("loads", "stores"):
        assert ("instructions" if pmu.is_ibs else "addresses") in lines[name, "FAIL"]
    assert ("faults", "ok") in lines


@on("nehalem")
def the_doctor_tells_what_is_missing(pmu, spawn):
    lines = doctor()
    assert {("loads", "yes"), ("stores", "no"), ("mem", "yes"), ("auto", "yes")} <= set(lines)
    assert "stores" not in lines["auto", "yes"] and ("branches", "yes") in lines
