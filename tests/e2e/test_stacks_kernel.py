"""-g in the kernel: its own frames, the table of stacks, and what happens when room runs out."""
import pytest

from actors import catch_up
from call_tree import ENTRY, chains, through, tree, under_read
from harness import EMULATED, ROOT, read_line, rows, samples
from live import FAULTS, STALL, Live, accounted, go, stopped

VIEW = ("-g", "-s", "symbol,dso")


@pytest.fixture(scope="module")
def program(build):
    return build("call_tree.c")


@pytest.fixture(scope="module")
def paths(build):
    return build("call_paths.c", "-iquote", str(ROOT / "include"))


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


def run_cold_and_warm(memtrace, spawn, target, *options):
    """In its second pass BPF has every rule, and no table is emptied."""
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, *VIEW, *options)
    go(target)
    read_line(target)
    catch_up(live)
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
    """What finds no room takes the ring."""
    target = spawn.ready(build("call_tree.c", level), "-w", "tree", 9, 2)
    event = run_cold_and_warm(memtrace, spawn, target, "--table-size", size)
    assert chains(event, symbol="fill") == tree(9, 4)
    assert_balances(event)


def test_stacks_with_the_same_hash_stay_apart(memtrace, paths, spawn):
    def callers(path):
        turns = ("right" if path >> i & 1 else "left" for i in range(24))
        return (*through(turns), "take_paths", "collide", *ENTRY)

    target = spawn.ready(paths, "collide")
    wanted = {(callers(int(path)), None): 100 * times
              for times, path in enumerate(target.first_line.split(), 1)}
    assert chains(run_cold_and_warm(memtrace, spawn, target), symbol="fill") == wanted


def test_the_remains_of_the_last_stack_are_not_taken_for_the_next(memtrace, paths, spawn):
    event = run_cold_and_warm(memtrace, spawn, spawn.ready(paths, "remains"))
    assert chains(event, symbol="fill") == {(("sinks", *way, "remains", *ENTRY), None): 100
                                            for way in ((), ("detour",))}


def test_a_change_far_up_the_stack_is_seen(memtrace, paths, spawn):
    event = run_cold_and_warm(memtrace, spawn, spawn.ready(paths, "tall"))
    assert chains(event, symbol="fill") == {((*["descend"] * calls, way, "tall", *ENTRY), None): 400
                                            for way in ("this_way", "that_way")
                                            for calls in (2, 101)}


def test_uretprobes_hide_no_caller(memtrace, program, spawn):
    event = run_cold_and_warm(memtrace, spawn, spawn.ready(program, "-w", "hooked", 4, 2))
    assert chains(event, symbol="fill") == tree(4, 4)


def test_no_caller_is_lost_while_rules_are_cold(memtrace, program, spawn):
    """A record has up to three chunks that have changed, by the stack's alignment: under 2 KiB."""
    rounds = 1000 if EMULATED else 4000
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


@pytest.mark.real_cpu("it takes too many faults to fill the ring")
def test_a_flood_of_cold_stacks_costs_the_timer_no_sample(memtrace, program, spawn):
    """Each timer sample needs the ring too, for its recipe."""
    target = spawn.ready(program, "-w", "tree", 3, 8000)
    live = Live(memtrace, spawn, "-p", target.pid, "-e", "stall,faults", *VIEW)
    with stopped(live):
        go(target)
        read_line(target)
    stall, faults = live.interrupt().report()["events"]
    assert samples(faults, symbol="fill") == tree(3, 8000).total()
    assert faults["stacks"]["causes"]["no_room"] and stall["stacks"]["causes"]["no_room"]
    assert stall["lost"]["ring_full"] == stall["lost"]["table_full"] == 0
