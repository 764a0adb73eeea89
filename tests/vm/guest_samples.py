"""What memtrace makes of hardware samples: their fields, their losses, and the report."""
import math
import re
from dataclasses import replace

from harness import rows, samples
from live import Live, go
from vm.checks import CPUS, memtrace
from vm.emulated import SHAPES, on
from vm.reports import (ACCESS_KEYS, OP_OF, assert_complete, assert_ledger_holds,
                        assert_rows_match, events_of, totals)
from vm.script import (AFTER_ACCESS, AT_ACCESS, BURST, BYPASS, INEXACT, KERNEL_CODE, MIX,
                       MIX_WITH_KERNEL, NO_ADDRESS, NO_DATA_SRC, NO_WEIGHT, OPS, SKIP, STATICS,
                       Sample, Script, advance, assert_same, count, expected, other, store)

PLAIN = Sample(20, "scan", "table", 8, 40)


@on(*SHAPES)
def a_fixed_period_loses_nothing_to_large_pebs(pmu, spawn):
    events = events_of(pmu, MIX, "-e", "mem", "-c", 1000, *ACCESS_KEYS)
    period = 1008 if pmu.is_ibs else 1000
    assert_complete(pmu, MIX, *events)
    assert_ledger_holds(*events)
    assert {request.attr.rate for request in pmu.used()} == {period}
    for event in events:
        assert event["sample_period"] == period and event["period"] == period * event["samples"]


@on("classic", "ibs")
def stale_fields_are_never_read(pmu, spawn):
    """IBS takes the op from data_src, so without that a sample is no access."""
    opless = [replace(PLAIN, code="follow", flags=NO_DATA_SRC),
              replace(PLAIN, code="acquire", flags=NO_ADDRESS | NO_DATA_SRC | NO_WEIGHT)]
    steps = [PLAIN, replace(PLAIN, flags=NO_ADDRESS),
             replace(PLAIN, code="lookup", flags=NO_WEIGHT), store(5, "counters", flags=NO_WEIGHT),
             store(6, "counters", flags=NO_ADDRESS | NO_WEIGHT)]
    loads, stores = events_of(pmu, [*steps, *opless, other(9)], *ACCESS_KEYS, "-F",
                              "+variable,dso_daddr,dcacheline,local_weight,p50")
    for event in (loads, stores):
        assert_rows_match(pmu, steps if pmu.is_ibs else steps + opless, event)
        for row in rows(event, symbol_daddr=None):
            assert row["variable"] is row["dso_daddr"] is row["dcacheline"] is None
        for row in rows(event, weight=0):
            assert row["local_weight"] is row["p50"] is None
    assert loads["other_samples"] == (49 if pmu.is_ibs else 0)


@on("classic")
def odd_encodings_reach_the_report(pmu, spawn):
    """Intel can say remote RAM in the old bits and L3 in the new. Bit 50 means nothing yet."""
    remote = replace(PLAIN, mem="Remote RAM (1 hop) hit").data_src(pmu) & ~(15 << 33) | 3 << 33
    sources = {"scan": remote, "lookup": PLAIN.data_src(pmu) | 1 << 50}
    lines = [f"sample 1 {code} table 0 0 {source} 40 0 0" for code, source in sources.items()]
    (loads,) = events_of(pmu, lines, "-e", "loads", "-s", "symbol,mem")
    assert samples(loads, symbol="scan", mem="Remote RAM (1 hop) hit") == 1
    assert samples(loads, symbol="lookup", mem=re.compile(f"L2 hit .*{1 << 50:#x}.*")) == 1


@on("hybrid")
def a_store_that_the_driver_calls_a_load_is_a_store(pmu, spawn):
    as_a_load = Sample(1, "scan", "table").data_src(pmu)
    step = f"sample 9 update counters 0 {OPS.index('store')} {as_a_load:#x} 0 0 0"
    (stores,) = events_of(pmu, [step], "-e", "stores", "-s", "op,mem")
    assert totals(stores, "op", "mem") == {("store", "L2 hit"): (9, 0)}


@on("sapphire")
def only_the_low_half_of_the_weight_counts(pmu, spawn):
    steps = [PLAIN, replace(PLAIN, offset=16, instruction_latency=500),
             replace(PLAIN, offset=24, latency=2**32 - 1)]
    (loads,) = events_of(pmu, steps, "-e", "loads", *ACCESS_KEYS)
    assert_rows_match(pmu, steps, loads)
    assert all(request.attr.asks_for("WEIGHT_STRUCT") for request in pmu.used())


@on("sapphire", "ibs", no_weight_struct=1)
def a_plain_weight_does_as_well(pmu, spawn):
    assert_complete(pmu, MIX, *events_of(pmu, MIX, *ACCESS_KEYS))


@on("classic", "ibs")
def inexact_samples_are_counted_and_marked(pmu, spawn):
    steps = [PLAIN, replace(PLAIN, count=7, flags=INEXACT), store(3, "counters", flags=INEXACT)]
    loads, stores = events_of(pmu, steps, "-s", "symbol_iaddr,exact_ip,variable")
    assert totals(loads, "symbol_iaddr", "exact_ip", "variable") == {
        (f"scan+{AT_ACCESS:#x}", True, "table"): (20, 800),
        (f"scan+{AFTER_ACCESS:#x}", False, "table"): (7, 280)}
    assert (loads["inexact_samples"], stores["inexact_samples"]) == (7, 3)


@on("classic", "ibs")
def samples_that_bpf_never_saw_are_in_the_ledger(pmu, spawn):
    """Which op such a sample of IBS was is not known, so the first event has them all."""
    seen = [PLAIN, store(8, "counters")]
    steps = [*seen, replace(PLAIN, count=5, flags=BYPASS), replace(PLAIN, count=3, flags=SKIP),
             store(2, "counters", flags=BYPASS, cpu=1), store(4, "counters", flags=SKIP, cpu=1)]
    events = events_of(pmu, steps, "-c", 1024, *ACCESS_KEYS)
    lost = [(event["lost"]["bypassed"], event["lost"]["skipped"]) for event in events]
    assert lost == ([(7, 7), (0, 0)] if pmu.is_ibs else [(5, 3), (2, 4)])
    assert_ledger_holds(*events)
    for event in events:
        assert_rows_match(pmu, seen, event)


@on("classic", "ibs")
def throttling_is_counted(pmu, spawn):
    steps = [PLAIN, replace(PLAIN, count=2, code="lookup", flags=BURST), PLAIN]
    (loads,) = events_of(pmu, steps, "-e", "loads", "-c", 1024, "-s", "symbol")
    assert loads["throttles"] == 2
    assert samples(loads, symbol="scan") == 40 and samples(loads, symbol="lookup") > 200
    assert_ledger_holds(loads)


@on("classic", busy=1)
def time_without_a_counter_shows(pmu, spawn):
    (loads,) = events_of(pmu, [PLAIN], "-e", "loads")
    assert loads["running_share"] == loads["samples"] == 0

    target = spawn.ready(*Script(pmu, "wait", PLAIN, "wait", replace(PLAIN, cpu=1)).command)
    live = Live(memtrace, spawn, "-e", "loads", "-p", target.pid)
    advance(target)
    pmu.set(busy=0)
    go(target)
    loads = live.event()
    assert 0 < loads["running_share"] < 1 and loads["samples"] == PLAIN.count


@on("classic")
def a_full_table_loses_nothing_in_nmi(pmu, spawn):
    steps = [replace(sample, count=40) for sample in MIX]
    events = events_of(pmu, steps, "-c", 1000, "--table-size", 2, "-s", "symbol")
    assert [event["samples"] for event in events] == [count(steps, "load"), count(steps, "store")]
    assert_ledger_holds(*events)


@on("hybrid", "ibs")
def a_long_run_from_every_cpu_is_exact(pmu, spawn):
    """The threads meet in the same rows, while memtrace drains them."""
    parts = [[replace(sample, count=sample.count * 15, cpu=cpu) for sample in MIX]
             for cpu in range(CPUS)]
    events = events_of(pmu, [f"thread {Script(pmu, *part)}" for part in parts], "-c", 1024,
                       *ACCESS_KEYS)
    assert_complete(pmu, sum(parts, []), *events)
    assert_ledger_holds(*events)


def variable_of(sample):
    return sample.data if sample.data in STATICS else f"[{sample.data}]"


@on("hybrid", "ibs")
def every_key_has_the_scripts_value(pmu, spawn):
    keys = {
        "pmu": lambda sample: pmu.name_on(sample.cpu),
        "cpu": lambda sample: sample.cpu,
        "op": lambda sample: "lock" if sample.locked == "Yes" else sample.op,
        "symbol_iaddr": lambda sample: f"{sample.code}+{AT_ACCESS:#x}",
        "dso": lambda sample: "[kernel.kallsyms]" if sample.code == KERNEL_CODE else "play",
        "exact_ip": lambda sample: True,
        "variable": variable_of,
        "dso_daddr": lambda sample: "play" if sample.data in STATICS else variable_of(sample),
        "dcacheline": lambda sample: f"{sample.data}+{sample.offset & -64:#x}",
    }
    for event in events_of(pmu, MIX_WITH_KERNEL, "-s", ",".join(keys)):
        for row in event["rows"]:
            row["dcacheline"] = event["script"].name_of(row["dcacheline"])
        assert_same(totals(event, *keys),
                    expected(pmu, MIX_WITH_KERNEL, OP_OF[event["name"]],
                             lambda sample: tuple(value(sample) for value in keys.values())))


def assert_percentiles(row, weights):
    for percent in (50, 99):
        true = sorted(weights)[math.ceil(len(weights) * percent / 100) - 1]
        shown = row[f"p{percent}"]
        if true == 0:
            assert shown is None, row
        else:
            assert abs(shown - true) <= (true / 8 if true > 7 else 0), (row, true)


@on("classic", "ibs")
def percentiles_are_within_their_bound(pmu, spawn):
    """One instruction reads several variables, and each has its own spread."""
    steps = [*(Sample(1, "scan", "table", 8 * step, int(1.17 ** step) + 3) for step in range(70)),
             *(Sample(3, "scan", "counters", 0, latency) for latency in range(4, 8)),
             Sample(99, "scan", "heap", 0, 300), Sample(1, "scan", "heap", 64, 90000),
             Sample(6, "lookup", "lock_word", 0, 50, flags=NO_WEIGHT),
             Sample(5, "lookup", "lock_word", 0, 700, "Local RAM hit")]
    for key, value in (("variable", variable_of), ("symbol", lambda sample: sample.code)):
        (loads,) = events_of(pmu, steps, "-e", "loads", *([] if pmu.is_ibs else ["--ldlat", 1]),
                             "-s", key, "-F", "+p50,p99")
        assert {row[key] for row in loads["rows"]} == set(map(value, steps))
        for row in loads["rows"]:
            assert_percentiles(row, [sample.weight(pmu) for sample in steps
                                     if value(sample) == row[key] for _ in range(sample.count)])


@on("classic")
def the_text_report_sums_up_the_levels(pmu, spawn):
    steps = [Sample(75, "scan", "table", 8, 40, "L1 hit"), store(5, "counters"),
             Sample(25, "follow", "counters", 16, 280, "Local RAM hit", "Miss", "L2 miss")]
    text = memtrace.run("--", *Script(pmu, *steps).command).stdout
    wanted = (r"^#.* Local RAM hit +25\.0% +70\.0%", r"^#.* L1 hit +75\.0% +30\.0%",
              r"^ *70\.00% +25 +280(\.0)? +Local RAM hit +\[\.\] follow.* counters\+0x10",
              r"^ *30\.00% +75 +40(\.0)? +L1 hit +\[\.\] scan.* table\+0x8",
              r"^ *100\.00% +5 .*L1 hit +\[\.\] update.* counters\+0x0")
    assert re.search(r"(?s:.*)".join(wanted), text, re.M), text


@on("classic")
def hardware_samples_have_allocation_sites(pmu, spawn):
    (loads,) = events_of(pmu, [PLAIN, Sample(30, "follow", "heap", 0x40, 300)], "--allocs", "-e",
                         "loads", "-s", "symbol,alloc_site")
    assert samples(loads, symbol="follow", alloc_site=re.compile(r"main\b.*"), weight=9000) == 30
    assert samples(loads, symbol="scan", alloc_site=None) == PLAIN.count
