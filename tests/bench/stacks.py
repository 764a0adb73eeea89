"""stacks.py MEMTRACE [cost|programs]: -g beside `perf record --call-graph dwarf`."""
import statistics
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))

import call_stacks  # noqa: E402
from harness import WORKLOADS, output_of  # noqa: E402

RUNS = 5
FAULTS = 100000
DEPTHS = (6, 26, 96)
TIMER_HZ = 5000
SIZE = 10
PYTHON = """
import gc, json, resource, time
gc.disable()
text = json.dumps([{"id": i, "text": "x" * 400} for i in range(20000)])
kept = [json.loads(text)]
time.sleep(0.1)
faults, start = resource.getrusage(0).ru_minflt, time.perf_counter_ns()
kept += [json.loads(text) for _ in range(16)]
print((time.perf_counter_ns() - start) / (resource.getrusage(0).ru_minflt - faults))
"""


def verdict(ratio, goal):
    return f"{ratio:.3g} of perf's (goal {goal}: {'met' if ratio <= goal else 'MISSED'})"


def spread(values):
    return f"{statistics.median(values):.0f} ns ({min(values):.0f} to {max(values):.0f})"


def compare(label, memtrace, work, source, command):
    """`command` times its own events, so nothing that a tool does in its own thread counts."""
    store, data = work / "stacks.db", work / "perf.data"
    rate = ("-c", 1) if source == "faults" else ("--freq", TIMER_HZ)
    ours = (memtrace, "record", "-e", source, *rate, "-o", store)
    # perf's ring is large, since a lost sample would cost it nothing.
    theirs = (*call_stacks.perf_record(source, data, hz=TIMER_HZ), "--mmap-pages", "256M")
    tools = {"plain": (*ours, "--"), "-g": (*ours, "-g", "--"), "perf": (*theirs, "--")}
    added = {name: [] for name in tools}
    for _ in range(RUNS):
        for path in store, data:
            path.unlink(missing_ok=True)
        alone = float(output_of(*command)) if source == "faults" else 0
        for name, tool in tools.items():
            added[name].append(float(output_of(*tool, *command)) - alone)
    stacks = call_stacks.of_store(store, Path(command[0]).name)
    assert call_stacks.complete(stacks).total() >= 0.95 * stacks.total() > 0
    frames = sum(len(stack) * count for stack, count in stacks.items()) / stacks.total()
    ratio = statistics.median(added["-g"]) / statistics.median(added["perf"])
    print(f"{label}, {frames:.0f} frames: {spread(added['plain'])} without -g, "
          f"{spread(added['-g'])} with it, and {spread(added['perf'])} under perf: "
          f"{verdict(ratio, 0.5)}", flush=True)
    show_files(store, data)


def cost(memtrace, work):
    program = work / "deep_stacks"
    output_of("gcc", "-O2", "-D_GNU_SOURCE", WORKLOADS / "deep_stacks.c", "-o", program)
    for callers in "same", "changing":
        for depth in DEPTHS:
            compare(f"a fault with {callers} callers", memtrace, work, "faults",
                    (program, callers, depth, FAULTS))
    compare("a fault in python3", memtrace, work, "faults", ("/usr/bin/python3", "-c", PYTHON))
    compare("a timer sample", memtrace, work, "stall", (program, "spin", DEPTHS[1], TIMER_HZ))


def show_files(store, data):
    ours, theirs = store.stat().st_size, data.stat().st_size
    print(f"  file: {ours / 1e3:.0f} KB for {theirs / 1e6:.0f} MB, {verdict(ours / theirs, 0.01)}")


def programs(memtrace, work):
    for name in call_stacks.PROGRAMS:
        ours, theirs = call_stacks.side_by_side(memtrace, name, "stall", work, SIZE)
        whole = [call_stacks.complete(stacks) for stacks in (ours, theirs)]
        first, second = map(call_stacks.call_shares, whole)
        main = [call for call, share in (first | second).items() if share >= 0.05]
        print(f"{name}: {whole[0].total() / ours.total():.2%} of {ours.total()} stacks complete, "
              f"perf {whole[1].total() / theirs.total():.2%}; the shares of {len(main)} main calls "
              f"differ by at most {max(abs(first[call] - second[call]) for call in main):.1%}")
        store, data = work / "stacks.db", work / "perf.data"
        for tool in (memtrace, "record", "-g", "-o", store), call_stacks.perf_record("stall", data):
            call_stacks.run_under(tool, name, work, SIZE)
        show_files(store, data)
        data.unlink()


def main(memtrace, *parts):
    with tempfile.TemporaryDirectory() as work:
        for part in cost, programs:
            if not parts or part.__name__ in parts:
                part(memtrace, Path(work))


if __name__ == "__main__":
    main(*sys.argv[1:])
