"""stacks.py MEMTRACE [cost|programs]: -g beside `perf record --call-graph dwarf`."""
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))

import call_stacks  # noqa: E402
from harness import WORKLOADS, output_of  # noqa: E402

RUNS = 5
BURSTS = 100
DEPTHS = (6, 26, 96)
TIMER_HZ = 5000
SIZE = 10
# Prints what deep_stacks.c does.
PYTHON = """
import gc, json, resource, sys, time
gc.disable()
text = json.dumps([{"id": i, "text": "x" * 400} for i in range(5000)])
kept, faults, spent = [json.loads(text)], 0, 0
time.sleep(0.1)
for _ in range(int(sys.argv[1])):
    before, start = resource.getrusage(0).ru_minflt, time.perf_counter_ns()
    kept.append(json.loads(text))
    spent += time.perf_counter_ns() - start
    faults += resource.getrusage(0).ru_minflt - before
    time.sleep(0.01)
print(spent // faults, faults, time.process_time_ns())
"""


def verdict(ratio, goal):
    return f"{ratio:.3g} of perf's (goal {goal}: {'met' if ratio <= goal else 'MISSED'})"


def spread(values):
    return f"{statistics.median(values):.0f} ns ({min(values):.0f} to {max(values):.0f})"


def run(tool, command, bursts):
    """The nanoseconds of an event, how many there were, and the CPU time of the tool alone."""
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) * 1e9

    start = spent()
    printed = subprocess.run(list(map(str, (*tool, *command, bursts))), capture_output=True,
                             check=True).stdout
    each, events, own = map(int, printed.split())
    return each, events, spent() - start - own


def samples_in(data):
    return int(re.search(r"SAMPLE events: +(\d+)",
                         output_of("perf", "report", "--stats", "-i", data))[1])


def compare(label, memtrace, work, source, command, bursts=BURSTS):
    """`command` times its own events. A tool's own time for an event is what a long run takes
    beyond a short one, which leaves out its start."""
    store, data = work / "stacks.db", work / "perf.data"
    rate = ("-c", 1) if source == "faults" else ("--freq", TIMER_HZ)
    ours = (memtrace, "record", "-e", source, *rate, "-o", store)
    tools = {"memtrace": (*ours, "--"), "memtrace -g": (*ours, "-g", "--"),
             "perf": (*call_stacks.perf_record(source, data, hz=TIMER_HZ), "--")}
    in_target, all_told = ({name: [] for name in tools} for _ in range(2))
    kept = 1
    for _ in range(RUNS):
        for name, tool in tools.items():
            alone = run((), command, bursts)[0] if source == "faults" else 0
            runs = []
            for length in 1, bursts:
                (data if name == "perf" else store).unlink(missing_ok=True)
                runs.append(run(tool, command, length))
            (_, few, start), (each, events, whole) = runs
            in_target[name].append(each - alone)
            all_told[name].append(each - alone + (whole - start) / (events - few))
        # A lost sample would cost perf nothing.
        kept = min(kept, samples_in(data) / events)
    stacks = call_stacks.of_store(store, Path(command[0]).name)
    assert call_stacks.complete(stacks).total() >= 0.95 * stacks.total() > 0
    frames = sum(len(stack) * count for stack, count in stacks.items()) / stacks.total()
    print(f"{label}, {frames:.0f} frames; perf kept at least {kept:.0%} of its samples")
    for what, added in ("in the target", in_target), ("all told", all_told):
        ratio = statistics.median(added["memtrace -g"]) / statistics.median(added["perf"])
        print(f"  {what}:", *(f"{name} {spread(added[name])}," for name in tools),
              verdict(ratio, 0.5))
    show_files(store, data)


def cost(memtrace, work):
    program = work / "deep_stacks"
    output_of("gcc", "-O2", "-D_GNU_SOURCE", WORKLOADS / "deep_stacks.c", "-o", program)
    for callers in "same", "changing":
        for depth in DEPTHS:
            compare(f"a fault with {callers} callers", memtrace, work, "faults",
                    (program, callers, depth))
    compare("a fault in python3", memtrace, work, "faults", ("/usr/bin/python3", "-c", PYTHON))
    compare("a timer sample", memtrace, work, "stall", (program, "spin", DEPTHS[1]), bursts=10)


def show_files(store, data):
    ours, theirs = store.stat().st_size, data.stat().st_size
    print(f"  file: {ours / 1e3:.0f} KB for {theirs / 1e6:.0f} MB, {verdict(ours / theirs, 0.01)}",
          flush=True)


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
