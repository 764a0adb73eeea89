"""A flood of faults costs addresses, and never a sample or a name. Nor do shards or shared walkers
change what a run finds."""
import os

import pytest

from daemon import sql
from harness import checked_report, output_of, rows, samples
from live import FAULTS, accounted

# Past the 60,000 for which a store keeps every address.
FLOOD = 100000
AS_ON_A_WIDE_HOST = {"MEMTRACE_SHARDS": "8", "MEMTRACE_WALKERS": "1"}

pytestmark = pytest.mark.real_cpu("an emulated fault takes too long")


def addresses_in(memtrace, store):
    text = memtrace.run("report", "-i", store, "-s", "symbol,symbol_daddr", "--format", "json")
    return checked_report(text.stdout)["events"][0]


@pytest.mark.quiet("memtrace must drain while the command runs")
def test_a_store_of_a_flood_has_regions_and_a_sample_of_addresses(memtrace, build, tmp_path):
    store = tmp_path / "a.db"
    memtrace.run("record", *FAULTS, "-o", store, "--", build("pages.c"), FLOOD)
    event = addresses_in(memtrace, store)
    assert samples(event, symbol="touch") == FLOOD
    # The few faults that follow a flush are a row of their own, which keeps its addresses.
    assert samples(event, symbol="touch", granularity="region") > 0.99 * FLOOD
    assert len(rows(event, symbol="touch")) < 1000
    ((count, pages, times),) = sql(store, "SELECT count(*), count(DISTINCT address), "
                                   "count(DISTINCT time) FROM accesses")
    # The workload has 4,096 pages.
    assert 1000 < count <= 16384 and pages > 800 and times > 0.9 * count


@pytest.mark.parametrize("count, options", [(4000, ("record",)), (FLOOD, ("-s", "symbol_daddr"))])
@pytest.mark.parametrize("host", [{}, AS_ON_A_WIDE_HOST], ids=["this_host", "wide_host"])
def test_few_faults_or_a_view_of_addresses_keep_them(memtrace, build, tmp_path, count, options,
                                                     host):
    store = tmp_path / "a.db"
    memtrace.run(*options, *FAULTS, "-o", store, "--", build("pages.c"), count,
                 env=os.environ | host)
    event = addresses_in(memtrace, store)
    assert samples(event, symbol="touch", granularity=None) == count
    assert len(rows(event, symbol="touch")) == min(count, 4096)


@pytest.mark.quiet("memtrace must drain while the command runs")
@pytest.mark.parametrize("calm", [0, 0.7], ids=["at_once", "after_a_calm"])
def test_a_store_keeps_each_address_of_a_burst_under_the_limit(memtrace, build, tmp_path, calm):
    store, count = tmp_path / "a.db", 50000
    memtrace.run("record", *FAULTS, "-o", store, "--", "sh", "-c", f'sleep {calm}; exec "$@"', "-",
                 build("sweep.c"), count, 1, count, 1, 1)
    found = rows(addresses_in(memtrace, store), symbol="site_0")
    assert len(found) >= count and not any("granularity" in row for row in found)


@pytest.mark.quiet("memtrace must drain while the command runs")
def test_instructions_stay_apart_in_a_flood(memtrace, build):
    """Each of the workload's functions stores to a known share of one region's pages."""
    event = memtrace.event(*FAULTS, "-s", "symbol,variable", "--", build("pages_woven.c"), 50)
    assert {row["symbol"]: row["samples"] for row in rows(event, variable="[anon]")
            if row["symbol"].startswith("site_")} == {f"site_{n}": 50 * 100 * (n + 1)
                                                      for n in range(4)}


@pytest.mark.parametrize("where", ["program", "library"])
@pytest.mark.quiet("memtrace must drain while the command runs")
def test_adjacent_variables_stay_exact_in_a_flood(memtrace, build, tmp_path, where):
    program = build("pages_static.c")
    if where == "library":
        program = tmp_path / "program"
        output_of("gcc", "-o", program, build("pages_static.c", "-shared", "-fPIC",
                                              "-Wl,-Bsymbolic",
                                              "-Wl,--defsym=__executable_start=0",
                                              name="libstatic.so"))
    event = memtrace.event(*FAULTS, "-s", "symbol,variable", "--", program, 40)
    assert samples(event, symbol="touch", variable="left") == 40 * 1001
    assert samples(event, symbol="touch", variable="right") == 40 * 1501


@pytest.mark.quiet("memtrace must drain while the command runs")
def test_mappings_at_one_address_stay_apart_in_a_flood(memtrace, build, tmp_path):
    event = memtrace.event(*FAULTS, "-s", "symbol,dso_daddr", "--", build("pages_moved.c"),
                           tmp_path / "data", 60)
    assert {row["dso_daddr"]: row["samples"] for row in rows(event, symbol="touch")} == \
        {"[anon]": 60 * 1000, "data": 60 * 500}


@pytest.mark.quiet("memtrace must drain while the command runs")
def test_a_block_that_realloc_keeps_moving_stays_named_in_a_flood(memtrace, build):
    for _ in range(4):
        event = memtrace.event(*FAULTS, "-s", "symbol,variable", "--", build("pages_grown.c"), 100)
        assert {row["variable"]: row["samples"] for row in rows(event, symbol="touch")} == \
            {"[anon]": 100 * 1000}


def test_a_file_over_untouched_memory_is_named(memtrace, build, tmp_path):
    """That takes no flush of the TLBs."""
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 4):
        pytest.skip("before Linux 6.4 the kernel does not count changes of mappings")
    event = memtrace.event(*FAULTS, "-s", "symbol,dso_daddr", "--", build("pages_overlaid.c"),
                           tmp_path / "data")
    assert {row["dso_daddr"]: row["samples"] for row in rows(event, symbol="touch")} == \
        {"[anon]": 350, "data": 50}


def test_threads_and_their_names_stay_apart_in_a_flood(memtrace, build):
    on_one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    event = memtrace.event(*FAULTS, "-s", "symbol,tid,comm", "--", *on_one_cpu,
                           build("pages_turns.c"), 500)
    counts = {(row["tid"], row["comm"]): row["samples"] for row in rows(event, symbol="touch")}
    assert sorted((comm, count) for (_, comm), count in counts.items()) == \
        [("first", 500 * 20)] * 2 + [("second", 500 * 30)] * 2


def test_shards_lose_nothing(memtrace, build):
    report = memtrace.report("-e", "faults,stall", "-s", "symbol,tid,variable", "--",
                             build("pages.c"), FLOOD // 4, 4, env=os.environ | AS_ON_A_WIDE_HOST)
    stall, faults = report["events"]
    assert [row["samples"] for row in rows(faults, symbol="touch", variable="[anon]")] == \
        [FLOOD // 4] * 4
    assert faults["samples"] == faults["expected_samples"]
    assert abs(accounted(stall) - stall["expected_samples"]) <= 10


def test_a_shared_walker_gives_the_right_stack_or_none(memtrace, build, tmp_path):
    """Two threads want the one walker at once, and only one of them has main() on its stack."""
    memtrace.run("-g", *FAULTS, "-s", "symbol,pid,tid", "--format", "json", "--report-file",
                 tmp_path / "report", "--", build("sweep.c"), FLOOD, 1, 4096, 2, 1,
                 env=os.environ | AS_ON_A_WIDE_HOST)
    (event,) = checked_report((tmp_path / "report").read_text())["events"]
    assert accounted(event) == event["expected_samples"]
    assert len(rows(event, symbol="site_0")) == 2
    assert {("main" in stack["frames"]) == (row["tid"] == row["pid"])
            for row in rows(event, symbol="site_0") for stack in row["callers"]
            if not stack["truncated"]} == {True}
    assert {stack["truncated"] for row in rows(event, symbol="site_0")
            for stack in row["callers"]} <= {None, "no_room"}
