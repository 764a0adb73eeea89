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
# main, time_faults and the three frames of a program's start
OUTER_FRAMES = 5
SIZE = 10


def verdict(ratio, goal):
    return f"{ratio:.3g} of perf's (goal {goal}: {'met' if ratio <= goal else 'MISSED'})"


def spread(values):
    return f"{statistics.median(values):.0f} ns ({min(values):.0f} to {max(values):.0f})"


def cost(memtrace, work):
    """The target times its own faults, so nothing that perf does in its own thread counts."""
    program, store, data = work / "deep_faults", work / "stacks.db", work / "perf.data"
    output_of("gcc", "-O2", "-D_GNU_SOURCE", WORKLOADS / "deep_faults.c", "-o", program)
    ours = (memtrace, "record", "-e", "faults", "-c", 1, "-o", store)
    # The whole recording fits into perf's ring, since a lost sample would cost it nothing.
    tools = {"none": (), "plain": (*ours, "--"), "-g": (*ours, "-g", "--"),
             "perf": (*call_stacks.perf_record("faults", data), "--mmap-pages", "256M", "--")}
    for depth in DEPTHS:
        added = {name: [] for name in tools}
        for _ in range(RUNS):
            for path in store, data:
                path.unlink(missing_ok=True)
            times = {name: float(output_of(*tool, program, depth, FAULTS))
                     for name, tool in tools.items()}
            for name in tools:
                added[name].append(times[name] - times["none"])
        stacks = call_stacks.of_store(store, program.name)
        ((stack, count),) = call_stacks.complete(stacks).most_common(1)
        assert count >= FAULTS and len(stack) == depth + 1 + OUTER_FRAMES, (count, len(stack))
        ratio = statistics.median(added["-g"]) / statistics.median(added["perf"])
        print(f"{len(stack)} frames: a fault takes longer by {spread(added['plain'])} without -g, "
              f"{spread(added['-g'])} with it, and {spread(added['perf'])} under perf: "
              f"{verdict(ratio, 0.5)}")
        show_files(store, data)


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
