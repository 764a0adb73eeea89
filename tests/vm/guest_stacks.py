"""Call stacks (-g) on an older kernel, in its own threads, and from the emulated PMU."""
from pathlib import Path

from call_tree import ENTRY, chains, tree, under_read
from live import FAULTS, Live
from vm.checks import PROGRAMS, memtrace, setting
from vm.emulated import on
from vm.guest import check

CALL_TREE = PROGRAMS / "call_tree"
VIEW = ("-g", "-s", "symbol,dso")


def module_address(function):
    text = Path("/proc/kallsyms").read_text()
    end = text.index(f" {function}\t[memtrace_pmu]") - 2
    return "0x" + text[end - 16:end]


@check
def stacks_of_a_whole_machine(spawn):
    """This kernel checks each copy from user memory, and may take a lock for that."""
    live = Live(memtrace, spawn, "-a", "-e", "stall,faults", "--freq", 250, *VIEW)
    assert spawn(CALL_TREE, "copy", 600).wait() == 0
    stall, _ = live.interrupt().report()["events"]
    assert under_read(stall) >= 10
    in_threads = [key for key in chains(stall) if "kthread" in key[0]]
    assert all(names[-1].startswith("ret_from_fork") and not cut for names, cut in in_threads)


@on("classic")
def stacks_of_faults_are_exact(pmu, spawn):
    with setting("/proc/sys/kernel/perf_event_max_stack", 3):
        event = memtrace.event(*FAULTS, *VIEW, "--", CALL_TREE, "tree", 6, 8)
    assert chains(event, symbol="fill") == tree(6, 8)
    in_kernel = chains(event, dso="[kernel.kallsyms]")
    assert {(len(names), cut) for names, cut in in_kernel} == {(2, "too_deep")}


@on("classic", "ibs")
def hardware_samples_have_only_their_own_callers(pmu, spawn):
    branches = () if pmu.is_ibs else ("-b",)
    event = memtrace.event("-e", "loads", *branches, *VIEW, "--", CALL_TREE, "pmu",
                           module_address("raise_record"))
    assert all(request.attr.asks_for("CALLCHAIN") for request in pmu.used())
    assert chains(event, symbol="report") == {(("report_late", *ENTRY), None): 20}
    assert chains(event, symbol="fill") == {((), "skid"): 20}
    ((names, cut), count), = chains(event, symbol="raise_record").items()
    assert (count, cut, names[-4:]) == (20, None, ("report", "report_late", *ENTRY))
    assert "vfs_write" in names and "raise_record" not in names
