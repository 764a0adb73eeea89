"""-g in the kernel: its own frames, the table of stacks, and what happens when room runs out."""
import pytest

from actors import catch_up
from call_tree import chains, tree, under_read
from harness import EMULATED, read_line, rows, samples
from live import FAULTS, STALL, Live, accounted, go, stopped

VIEW = ("-g", "-s", "symbol,dso")


@pytest.fixture(scope="module")
def program(build):
    return build("call_tree.c")


def assert_balances(event):
    assert accounted(event) == event["expected_samples"]
    stacks = event["stacks"]
    assert stacks["complete"] + stacks["truncated"] + stacks["without_callers"] == event["samples"]


def run_unwatched(memtrace, spawn, program, arguments, *options):
    """All its faults come before memtrace has made one rule, or emptied one table."""
    target = spawn.ready(program, "-w", *arguments)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, *VIEW, *options)
    with stopped(live):
        go(target)
        read_line(target)
    return live.interrupt().event()


def test_a_fault_inside_read_has_kernel_frames_over_user_frames(memtrace, program):
    event = memtrace.event(*FAULTS, *VIEW, "--", program, "read", 700)
    assert under_read(event) == 700
    for row in rows(event, dso="[kernel.kallsyms]"):
        assert all(chain["frames"][:1] != [row["symbol"]] for chain in row["callers"])
    assert_balances(event)


def test_timer_samples_in_the_kernel_have_user_frames(memtrace, program):
    event = memtrace.event(*STALL, *VIEW, "--", program, "copy", 300)
    assert under_read(event) >= event["kernel_samples"] / 2 > 0


def test_faults_during_an_exec_have_no_frames_of_the_old_program(memtrace, program):
    event = memtrace.event(*FAULTS, *VIEW, "--", "env", program, "read", 1)
    loading = [key for key in chains(event, dso="[kernel.kallsyms]") if "load_elf_binary" in key[0]]
    assert loading
    assert all(names[-1].startswith("entry_SYSCALL_64") and not cut for names, cut in loading)


def test_thousands_of_stacks_each_have_their_own_count(memtrace, program):
    depth = 9 if EMULATED else 12
    event = memtrace.event(*FAULTS, *VIEW, "--", program, "tree", depth, 1)
    assert chains(event, symbol="fill") == tree(depth, 1)
    assert not any(event["lost"].values()) and not event["lost_addresses"]
    assert_balances(event)


@pytest.mark.parametrize("size, level", [(2, "-O2"), (64, "-O2"), (16384, "-O2"), (16384, "-O0")])
def test_warm_stacks_are_exact_in_tables_of_any_size(memtrace, build, spawn, size, level):
    """What finds no room takes the ring. In the second pass, no table is emptied."""
    target = spawn.ready(build("call_tree.c", level), "-w", "tree", 9, 2)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, *VIEW, "--table-size", size)
    go(target)
    read_line(target)
    catch_up(live)
    with stopped(live):
        go(target)
        read_line(target)
    event = live.interrupt().event()
    assert chains(event, symbol="fill") == tree(9, 4)
    assert_balances(event)


def test_no_caller_is_lost_while_rules_are_cold(memtrace, program, spawn):
    rounds = 1000 if EMULATED else 10000
    event = run_unwatched(memtrace, spawn, program, ("tree", 1, rounds))
    assert chains(event, symbol="fill") == tree(1, rounds)


@pytest.mark.real_cpu("it takes too many faults to fill the ring")
def test_with_the_ring_full_every_loss_is_a_mark(memtrace, program, spawn):
    event = run_unwatched(memtrace, spawn, program, ("tree", 3, 6000), "--table-size", 16)
    found, whole = chains(event, symbol="fill"), tree(3, 6000)
    marked = found.pop(((), "no_room"))
    assert samples(event, symbol="fill") == whole.total() == marked + found.total()
    assert found.keys() == whole.keys() and found <= whole
    assert event["stacks"]["causes"]["no_room"] >= marked
    assert_balances(event)
