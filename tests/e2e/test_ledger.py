"""Every sample is in a row, in other_samples, or in a loss counter."""
import os
from contextlib import nullcontext
from pathlib import Path

import pytest

from harness import EMULATED, SHARE, all_samples, rows, samples
from live import FAULTS, STALL, STEADY_TIMER, Live, accounted, go, stopped, work

BY_SYMBOL = (*FAULTS, "-s", "symbol")
# Addresses fill it between two drains, even at an emulator's pace.
SMALL_TABLE = 256 if EMULATED else 1024


def per_thread(faults, threads):
    """An emulated fault takes over 30 microseconds, so guests take fewer."""
    return min(faults, 50000 // threads) if EMULATED else faults


def assert_complete(event):
    assert not any(event["lost"].values())
    assert event["samples"] == event["expected_samples"]
    assert event["other_samples"] == 0


def assert_stall_balances(event, threads):
    assert abs(accounted(event) - event["expected_samples"]) <= 2 * threads
    # "skipped" is whatever is left over, so it could hide any leak. An emulator misses many ticks.
    assert event["lost"]["skipped"] < event["expected_samples"] * (0.9 if EMULATED else 0.5)


@pytest.mark.parametrize("count, threads", [(1, 1), (12345, 1), (20000, 8), (250000, 4)])
def test_command_faults_are_exact(memtrace, build, count, threads):
    count = per_thread(count, threads)
    event = memtrace.event(*FAULTS, "--", build("pages.c"), count, threads)
    (row,) = rows(event, symbol="touch")
    assert row["samples"] == row["period"] == count * threads
    assert (row["symbol_iaddr"], row["fault"], row["variable"]) == ("touch+0x0", "minor", "[anon]")
    assert_complete(event)


@pytest.mark.parametrize("threads", [1, 6])
def test_process_faults_are_exact(memtrace, build, spawn, threads):
    count = per_thread(20000, threads)
    target = spawn.ready(build("pages.c"), "-w", count, threads)
    live = Live(memtrace, spawn, "-p", target.pid, *BY_SYMBOL)
    work(target)
    event = live.interrupt().event()
    assert samples(event, symbol="touch") == count * threads
    assert_complete(event)


@pytest.mark.parametrize("pinned", [False, True], ids=["any_cpu", "same_cpu"])
@pytest.mark.quiet("memtrace must drain while the command runs")
def test_faults_are_exact_across_drains(memtrace, build, pinned):
    """Addresses fill the small data table at once, so it is drained at every tick."""
    prefix = ("taskset", "-c", min(os.sched_getaffinity(0))) if pinned else ()
    count = per_thread(50000, 4)
    event = memtrace.event(*FAULTS, "--table-size", 1024, "-s", "symbol,symbol_daddr", "--",
                           build("pages.c"), count, 4, prefix=prefix)
    assert samples(event, symbol="touch") == 4 * count
    assert_complete(event)


def test_period_of_100_faults(memtrace, build):
    event = memtrace.event("-e", "faults", "-c", 100, "-s", "symbol", "--", build("pages.c"), 50000)
    (row,) = rows(event, symbol="touch")
    assert (row["samples"], row["period"], event["sample_period"]) == (500, 50000, 100)
    assert_complete(event)


def test_major_faults_are_told_from_minor(memtrace, build):
    # /tmp may be in memory, where no fault is major.
    file = Path(SHARE or memtrace.path.parent) / f"major-faults.{os.getpid()}"
    try:
        event = memtrace.event(*FAULTS, "-s", "symbol,fault,dso_daddr", "--",
                               build("pages_major.c"), file, 200)
    finally:
        file.unlink(missing_ok=True)
    assert samples(event, symbol="peek", fault="major", dso_daddr=file.name) == 200
    assert samples(event, symbol="touch", fault="minor", dso_daddr="[anon]") == 200
    assert samples(event, symbol="peek") == samples(event, symbol="touch") == 200
    assert_complete(event)


@pytest.mark.parametrize("size, drains", [(2, False), (2, True), (3, True), (8, True), (64, True)])
def test_tiny_tables_balance_for_faults(memtrace, build, spawn, size, drains):
    target = spawn.ready(build("pages.c"), "-w", 10000, 4)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-s", "symbol,tid,variable",
                "--table-size", size)
    with nullcontext() if drains else stopped(live):
        by_getrusage = work(target)
    event = live.interrupt().event()
    assert accounted(event) == event["expected_samples"]
    # The workload takes a few faults around its calls to getrusage.
    assert by_getrusage <= accounted(event) <= by_getrusage + 20
    assert event["lost"]["skipped"] == 0
    assert 40000 - event["lost"]["table_full"] <= samples(event, symbol="touch") <= 40000
    assert drains or event["lost"]["table_full"] > 0


def test_the_ring_takes_what_a_full_table_cannot(memtrace, build, spawn):
    target = spawn.ready(build("pages.c"), "-w", 1000, 4)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-s", "symbol,tid", "--table-size", 2)
    with stopped(live):
        work(target)
    event = live.interrupt().event()
    assert [row["samples"] for row in rows(event, symbol="touch")] == [1000] * 4
    assert_complete(event)


@pytest.mark.parametrize("size", [2, 16])
@pytest.mark.quiet("it judges how many of the timer's ticks arrive")
def test_tiny_tables_balance_for_stall(memtrace, build, size):
    event = memtrace.event(*STALL, "--table-size", size, "-s", "symbol,tid,variable", "--",
                           build("spin.c"), 200, 4, prefix=STEADY_TIMER)
    assert_stall_balances(event, threads=4)
    assert accounted(event) >= 0.9 * 800
    assert event["lost"]["table_full"] == 0
    assert rows(event, symbol="spin")


def test_text_names_a_loss_and_its_cure(memtrace, build):
    text = memtrace.run(*FAULTS, "--table-size", 2, "--", "sh", "-c",
                        'kill -STOP $PPID; "$0" 20000; kill -CONT $PPID', build("pages.c")).stdout
    lost = text.splitlines()[0].split()[-2]
    assert int(lost) > 0
    assert f"# Lost {lost} samples: the code table was full (raise --table-size)." in text


@pytest.mark.parametrize("options", [(), ("--table-size", SMALL_TABLE)], ids=["default", "small"])
@pytest.mark.quiet("memtrace must drain while the command runs")
def test_adjacent_variables_stay_exact(memtrace, build, options):
    """So few faults cannot fill the ring, however late memtrace is scheduled."""
    event = memtrace.event(*FAULTS, *options, "-s", "symbol,variable,symbol_daddr", "--",
                           build("pages_static.c"), 3)
    assert samples(event, symbol="touch", variable="left") == 3 * 1001
    assert samples(event, symbol="touch", variable="right") == 3 * 1501
    assert not options or any("granularity" in row for row in rows(event, symbol="touch"))
    assert_complete(event)


def test_adjacent_variables_are_never_confused(memtrace, build):
    """While memtrace is stopped, the kernel side cannot learn where one ends."""
    event = memtrace.event(*FAULTS, "--table-size", 1024, "-s", "symbol,variable", "--", "sh", "-c",
                           'kill -STOP $PPID; "$0" 20; kill -CONT $PPID', build("pages_static.c"))
    left, right, unknown = (samples(event, symbol="touch", variable=name)
                            for name in ("left", "right", None))
    assert left <= 20 * 1001 and right <= 20 * 1501
    assert left + right + unknown == 20 * 2502
    assert unknown <= event["lost_addresses"]


def test_faults_are_exact_while_memtrace_is_stopped(memtrace, build, spawn):
    target = spawn.ready(build("pages.c"), "-w", 100000)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-s", "symbol,variable")
    with stopped(live):
        work(target)
    event = live.interrupt().event()
    assert samples(event, symbol="touch") == 100000
    assert samples(event, symbol="touch", variable="[anon]") + event["lost_addresses"] >= 100000
    assert_complete(event)


@pytest.mark.quiet("it judges how many of the timer's ticks arrive")
def test_stall_counts_what_it_loses_while_stopped(memtrace, build, spawn):
    """With nobody to make recipes, every sample goes to the ring, which holds about 5,000."""
    target = spawn.ready(build("spin.c"), "-w", 6000 if EMULATED else 1500)
    live = Live(memtrace, spawn, "-p", target.pid, *STALL, "-c", 100000, "-s", "symbol")
    with stopped(live):
        go(target)
        assert target.wait() == 0
    event = live.event()
    assert event["lost"]["ring_full"] > 0
    assert_stall_balances(event, threads=1)
    assert samples(event, symbol="spin") > 1000


@pytest.mark.parametrize("options, hertz", [((), 1000), (("--freq", 300), 300)])
@pytest.mark.quiet("it judges how many of the timer's ticks arrive")
def test_rate_follows_cpu_time(memtrace, build, spawn, options, hertz):
    target = spawn.ready(*STEADY_TIMER, build("spin.c"), "-w", 500, 2)
    live = Live(memtrace, spawn, "-p", target.pid, *STALL, *options)
    go(target)
    event = live.event()
    assert event["sample_period"] == pytest.approx(1e9 / hertz, rel=0.01)
    # The timer also runs while a hypervisor has the CPU, which CPU time leaves out.
    assert all_samples(event) <= 1.5 * hertz
    assert (accounted(event) if EMULATED else all_samples(event)) >= 0.8 * hertz
    assert event["period"] + event["other_period"] == all_samples(event) * event["sample_period"]
    assert event["lost"]["table_full"] == event["lost"]["ring_full"] == 0
    assert_stall_balances(event, threads=2)


@pytest.mark.quiet("it judges how many of the timer's ticks arrive")
def test_two_sources_keep_their_own_ledgers(memtrace, build):
    count = per_thread(100000, 2)
    stall, faults = memtrace.report("-e", "stall,faults", "-s", "symbol", "--", build("pages.c"),
                                    count, 2, prefix=STEADY_TIMER)["events"]
    assert (stall["name"], faults["name"]) == ("stall", "faults")
    assert stall["kernel_samples"] > 0
    assert_stall_balances(stall, threads=2)
    assert samples(faults, symbol="touch") == 2 * count
    assert_complete(faults)
