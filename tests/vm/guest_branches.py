"""Live branch records (-b), from the script to annotate's Cycle and IPC."""
import json
import signal
from contextlib import suppress

from harness import TIMEOUT, checked_report, notes_of, read_line, reports_in, rows, samples
from vm.checks import memtrace
from vm.emulated import ATOM_CPU, on
from vm.reports import assert_ledger_holds, report_of
from vm.script import NO_BRANCHES, Branch, Sample, Script, advance, scratch_file

ANY_BRANCH = 1 << 3
# The instructions of play's search(), by offset.
INNER, OUTER_TAIL = (0x4, 0x7, 0xb, 0xe), (0x15, 0x18, 0x1c)
CALL = 0x10


def inner(cycles):
    return Branch(("search", INNER[-1]), ("search", INNER[0]), cycles)


def outer(cycles):
    return Branch(("search", OUTER_TAIL[-1]), ("search", CALL), cycles)


def back_from_call(cycles):
    return Branch(("compute", 4), ("search", OUTER_TAIL[0]), cycles)


def load(count, *branches, **fields):
    return Sample(count, "search", "table", latency=50, branches=branches, **fields)


LOADS = [
    # A full stack. Its oldest record has no start, so it counts for Cycle but not for IPC.
    load(3, inner(296), *[inner(8)] * 31),
    # A record without cycles is left out, but its target starts the next block.
    load(2, inner(0), back_from_call(0), outer(10)),
    load(1, back_from_call(3), outer(16), cpu=ATOM_CPU),
    # The newest record has no cycles, so none counts.
    load(5, inner(900), inner(900), inner(0)),
    load(7, inner(900), flags=NO_BRANCHES),
    load(4),
]
CYCLES = {INNER[-1]: (296 + 31 * 8) // 32, OUTER_TAIL[-1]: (2 * 10 + 16) // 3}
IPC = dict.fromkeys(INNER, 4 / 8) | dict.fromkeys(OUTER_TAIL, 3 / 12)


class Store(Sample):
    op = "store"


def annotated(*args):
    """For each event, the Cycle and the IPC of those lines of search() that have any."""
    functions = json.loads(memtrace.run("annotate", "--format", "json", *args).stdout)["functions"]
    return {function["event"]: tuple({line["offset"]: line[column] for line in function["lines"]
                                      if line.get(column)} for column in ("cycles", "ipc"))
            for function in functions if function["symbol"] == "search"}


def carriers(pmu):
    """The configs of the events that ran with branch records."""
    attrs = [request.attr for request in pmu.used() if request.attr.asks_for("BRANCH_STACK")]
    assert all(attr.branch_sample_type & ANY_BRANCH for attr in attrs)
    return {attr.config for attr in attrs}


@on("hybrid")
def each_event_has_its_own_cycles_and_ipc(pmu, spawn):
    """The first load is a child's, which has ended before its records are resolved."""
    stores = Store(6, "search", "table", branches=(inner(10), inner(2)))
    script = Script(pmu, f"child {Script(pmu, LOADS[0])}", *LOADS[1:], stores)
    path = scratch_file()
    memtrace.run("record", "-b", "-o", path, "--", *script.command)
    assert carriers(pmu) == {0x1cd, 0x2cd, 0x5d0, 0x6d0}
    assert annotated("-i", path, "search") == {
        "loads": (CYCLES, IPC), "stores": ({INNER[-1]: 6}, dict.fromkeys(INNER, 4 / 2))}


@on("classic", precise=0)
def a_side_event_gets_branch_records_for_a_software_source(pmu, spawn):
    script = Script(pmu, "fault", *LOADS)
    assert annotated("-b", "-e", "faults", "search", "--", *script.command) == {
        "faults": (CYCLES, IPC)}
    assert carriers(pmu) == {0x3c}


@on("classic")
def branch_records_without_room_are_counted(pmu, spawn):
    """One sample has five blocks, so no drain can make room between them."""
    steps = [load(1, inner(5), inner(5), back_from_call(5), outer(5), outer(0), outer(5))]
    report = report_of(pmu, steps, "-b", "-e", "loads", "-c", 1000, "--table-size", 2)
    (note,) = notes_of(report)
    assert note.startswith("3 of 5 timed branch records found no room")
    assert samples(report["events"][0], symbol="search") == 1
    assert_ledger_holds(*report["events"])


def next_report(top):
    text = ""
    while True:
        text += read_line(top)
        with suppress(json.JSONDecodeError):
            return checked_report(text)


@on("classic")
def top_decays_hardware_samples_and_branch_records_of_all_cpus(pmu, spawn):
    """The loads are a window older than the stores. Decay must leave their averages alone."""
    loads = load(100, *[inner(8)] * 4)
    stores = Store(6, "search", "table", branches=(inner(10), inner(2)))
    player = spawn.ready(*Script(pmu, "wait", loads, "wait", stores, "wait").command)
    path = scratch_file()
    top = spawn(*memtrace.command("top", "-a", "-e", "mem", "-b", "-c", 1000, "--format", "json",
                                  "-s", "pid,symbol,variable", "-o", path))
    next_report(top)
    advance(player)
    assert any(next_report(top)["events"][0]["samples"] for _ in range(30))
    advance(player)
    top.send_signal(signal.SIGINT)
    events = reports_in(top.communicate(timeout=TIMEOUT)[0])[-1]["events"]
    assert top.returncode == 0
    (old,), (new,) = (rows(event, pid=player.pid, symbol="search", variable="table")
                      for event in events)
    assert 0 < old["samples"] <= 100 and old["weight"] == 50 * old["samples"]
    assert 0 < new["samples"] <= 6
    assert not any(count for event in events for count in event["lost"].values())
    found = annotated("-i", path, "search")
    assert found["loads"] == ({INNER[-1]: 8}, dict.fromkeys(INNER, 4 / 8))
    assert found["stores"][1] == dict.fromkeys(INNER, 4 / 2)
