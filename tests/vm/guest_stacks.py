"""Call stacks (-g) on an older kernel, in its own threads, and from the emulated PMU."""
import time
from pathlib import Path

from call_tree import ENTRY, chains, tree, under_read
from harness import TIMEOUT, output_of
from live import FAULTS, STALL, Live
from procfs import task_stat
from vm.checks import PROGRAMS, memtrace, setting
from vm.emulated import ON_6_1, on
from vm.guest import check

CALL_TREE = PROGRAMS / "call_tree"
VIEW = ("-g", "-s", "symbol,dso")


def module_address(function):
    text = Path("/proc/kallsyms").read_text()
    end = text.index(f" {function}\t[memtrace_pmu]") - 2
    return "0x" + text[end - 16:end]


def keep_khugepaged_busy():
    pid = int(output_of("busybox", "pidof", "khugepaged"))
    ticks, deadline = task_stat(pid).own_ticks + 20, time.monotonic() + TIMEOUT
    with setting("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs", 0):
        while task_stat(pid).own_ticks < ticks:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def ending_in_slurp(event):
    return sum(count for (names, _), count in chains(event, dso="[kernel.kallsyms]").items()
               if names[-3:] == ("slurp", *ENTRY))


@check
def stacks_of_a_whole_machine(spawn):
    """This kernel checks each copy from user memory, and may take a lock for that."""
    live = Live(memtrace, spawn, "-a", *STALL, "--freq", 250, "-g", "-s", "comm,symbol,dso")
    assert spawn(CALL_TREE, "copy", 400).wait() == 0
    keep_khugepaged_busy()
    stall = live.interrupt().event()
    assert under_read(stall) >= 10
    in_thread = chains(stall, comm="khugepaged")
    assert any("kthread" in names for names, _ in in_thread)
    assert all(names[-1].startswith("ret_from_fork") and not cut for names, cut in in_thread)


@on("classic")
def user_stacks_are_not_read_under_an_unknown_lock(pmu, spawn):
    """The kernel hides its addresses and its release. A fault's stack is safe all the same."""
    with setting("/proc/sys/kernel/kptr_restrict", 2):
        report = memtrace.report("-e", "stall,faults", "--freq", 250, *VIEW, "--", CALL_TREE,
                                 "copy", 200, prefix=("setarch", "--uname-2.6"))
    stall, faults = report["events"]
    assert any("vmap_area_lock" in note for note in report["notes"]) == ON_6_1
    assert ending_in_slurp(faults) and bool(ending_in_slurp(stall)) != ON_6_1
    assert stall["stacks"]["causes"]["unreadable"] or not ON_6_1


@on("classic")
def stacks_of_faults_are_exact(pmu, spawn):
    with setting("/proc/sys/kernel/perf_event_max_stack", 3):
        event = memtrace.event(*FAULTS, *VIEW, "--", CALL_TREE, "hooked", 4, 8)
    assert chains(event, symbol="fill") == tree(4, 8)
    in_kernel = chains(event, dso="[kernel.kallsyms]")
    assert {(len(names), cut) for names, cut in in_kernel} == {(2, "too_deep")}


@on("classic", "ibs")
def hardware_samples_have_only_their_own_callers(pmu, spawn):
    branches = () if pmu.is_ibs else ("-b",)
    event = memtrace.event("-e", "loads", *branches, *VIEW, "--", CALL_TREE, "pmu",
                           module_address("raise_record"))
    assert all(request.attr.asks_for("CALLCHAIN") for request in pmu.used())
    assert chains(event, symbol="report") == {(("report_late", *ENTRY), None): 40}
    assert chains(event, symbol="fill") == {((), "skid"): 20}
    ((names, cut), count), = chains(event, symbol="raise_record").items()
    assert (count, cut, names[-4:]) == (20, None, ("report", "report_late", *ENTRY))
    assert "vfs_write" in names and "raise_record" not in names
