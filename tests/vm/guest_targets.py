"""Hardware samples of the target, all of them and no others, however its events are laid out."""
from dataclasses import replace

from harness import read_line, rows, samples
from live import Live, go
from vm.checks import CPUS, PROGRAMS, memtrace
from vm.emulated import ATOM_CPU, ON_6_1, on
from vm.reports import OP_OF, assert_ledger_holds, totals
from vm.script import Sample, Script, advance, assert_same, expected, other, store

OPTIONS = ("-e", "mem", "-c", 1024, "-s", "symbol_daddr")
MANY_THREADS = 300


def part(number):
    """Operations on every CPU, at an address that tells who played them."""
    steps = [Sample(10 + number, "scan", "table", 8 * number, 100),
             store(20 + number, "counters", 8 * number), other(1)]
    return [replace(step, cpu=cpu) for cpu in range(CPUS) for step in steps]


def bystander(pmu, spawn):
    return spawn.ready(*Script(pmu, "wait", *part(9), "wait").command)


def assert_only(pmu, report, *numbers):
    steps = [step for number in numbers for step in part(number)]
    for event in report["events"]:
        assert_same(totals(event, "symbol_daddr"),
                    expected(pmu, steps, OP_OF[event["name"]],
                             lambda sample: (sample.access().address,)))
        assert not any(event["lost"].values()), event["lost"]
    others = [event["other_samples"] for event in report["events"]]
    assert others == [len(numbers) * CPUS if pmu.is_ibs else 0, 0]
    assert_ledger_holds(*report["events"])


def follows_tasks(pmu):
    (answer,) = {request.task >= 0 for request in pmu.used()}
    return answer


def can_follow_tasks(pmu):
    return not (pmu.is_ibs and ON_6_1)


def watch_process(pmu, spawn, idle_threads):
    """A thread that was there, the main thread and a later thread count. A child does not."""
    target = spawn.ready(*Script(
        pmu, f"idle {idle_threads}", f"thread {Script(pmu, 'wait', *part(1))}", "wait", *part(2),
        f"child {Script(pmu, *part(3))}", f"thread {Script(pmu, *part(4))}").command)
    read_line(target)
    beside = bystander(pmu, spawn)
    live = Live(memtrace, spawn, "-p", target.pid, *OPTIONS)
    advance(beside)
    go(target)
    go(target)
    assert_only(pmu, live.report(), 1, 2, 4)


@on("hybrid", "ibs")
def a_process_is_its_threads(pmu, spawn):
    watch_process(pmu, spawn, 0)
    assert follows_tasks(pmu) == can_follow_tasks(pmu)


@on("hybrid")
def a_process_of_many_threads_is_filtered_in_bpf(pmu, spawn):
    watch_process(pmu, spawn, MANY_THREADS)
    assert not follows_tasks(pmu)


@on("sapphire", "ibs")
def a_thread_is_sampled_alone(pmu, spawn):
    thread = Script(pmu, "wait", f"thread {Script(pmu, *part(3))}", *part(1))
    sibling = Script(pmu, "wait", *part(2))
    target = spawn.ready(*Script(pmu, f"thread {thread}", f"thread {sibling}").command)
    # Threads get their ids in order.
    tid = min(int(target.first_line), int(read_line(target)))
    live = Live(memtrace, spawn, "--tid", tid, *OPTIONS)
    go(target)
    go(target)
    assert target.wait() == 0
    assert_only(pmu, live.report(), 1)
    assert follows_tasks(pmu) == can_follow_tasks(pmu)


@on("hybrid", "ibs")
def a_command_includes_its_descendants(pmu, spawn):
    grandchild = Script(pmu, *part(4), f"thread {Script(pmu, *part(5))}")
    command = Script(pmu, *part(1), "wait", f"child {Script(pmu, *part(2))}",
                     f"orphan {grandchild}", f"thread {Script(pmu, *part(3))}")
    beside = bystander(pmu, spawn)
    live = Live(memtrace, spawn, *OPTIONS, "--", *command.command)
    read_line(live.process)
    advance(beside)
    go(live.process)
    assert_only(pmu, live.report(), 1, 2, 3, 4, 5)
    assert follows_tasks(pmu) == can_follow_tasks(pmu)


@on("ibs", comm="*")
def a_process_that_clones_during_the_attach_is_no_descendant(pmu, spawn):
    cloning = spawn.ready(PROGRAMS / "threads", "relay", 1, 1)
    for _ in range(2):
        report = memtrace.report("-e", "mem", "-s", "pid", "--", "sleep", 0.5)
        assert not any(rows(event, pid=cloning.pid) for event in report["events"])


def watch_machine(pmu, spawn, *target):
    players = [bystander(pmu, spawn) for _ in range(2)]
    live = Live(memtrace, spawn, *target, "-c", 1024, "-s", "pid,pmu,cpu,variable")
    for player in players:
        advance(player)
    events = live.interrupt().report()["events"]
    assert_ledger_holds(*events)
    return players, *events


@on("hybrid", "ibs")
def the_whole_machine_is_sampled(pmu, spawn):
    players, loads, stores = watch_machine(pmu, spawn, "-a")
    for player in players:
        for cpu in range(CPUS):
            where = {"pid": player.pid, "cpu": cpu, "pmu": pmu.name_on(cpu)}
            assert samples(loads, variable="table", **where) == 19
            assert samples(stores, variable="counters", **where) == 29


@on("hybrid")
def a_cpu_list_opens_only_its_own_kind_of_core(pmu, spawn):
    _, loads, stores = watch_machine(pmu, spawn, "-C", ATOM_CPU)
    assert {request.pmu for request in pmu.opens()} == {"cpu_atom"}
    assert samples(loads, variable="table") == 2 * 19
    assert rows(stores, cpu=ATOM_CPU) == stores["rows"] != []
