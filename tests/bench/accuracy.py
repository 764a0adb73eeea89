"""accuracy.py MEMTRACE: the share of samples on the one right instruction, beside perf record."""
import json
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import interleave, spread
from harness import ROOT, Builder, Spawner, all_samples, output_of, samples

sys.path.append(str(ROOT / "tests/e2e"))

import objdump  # noqa: E402

ROUNDS, SECONDS, RATE, FAULTS = 3, 1, 4000, 50000
RECORD = ("perf", "record", "--quiet", "--no-bpf-event", "-B", "-N")
LOOPS = {"chase": "pointer chase", "gather": "random gather", "scatter": "random scatter",
         "contend_widely": "lock add at random", "contend": "lock add on one counter",
         "divide_by_memory": "div by memory (right: 0)"}


def our_event(memtrace, *args):
    return json.loads(output_of(memtrace, "--format", "json", "-s", "symbol_iaddr",
                                *args))["events"][0]


def perf_places(data, *args):
    output_of(*RECORD, "-o", data, *args)
    return Counter(line.split()[1] for line in
                   output_of("perf", "script", "-i", data, "-F", "ip,sym,symoff").splitlines())


def judge_loop(memtrace, program, loop, pid, data):
    """Percentages of the samples in user mode. For perf, also those on the next instruction."""
    order = list(objdump.function(program, loop))
    right = [place for place, instruction in objdump.accesses(program, loop).items()
             if instruction.mnemonic not in ("push", "pop")]

    def ours():
        event = our_event(memtrace, "-e", "stall", "--freq", RATE, "-p", pid, "-d", SECONDS)
        return 100 * sum(samples(event, symbol_iaddr=place) for place in right) / \
            (all_samples(event) - event["kernel_samples"])

    def theirs():
        seen = perf_places(data, "-e", "cpu-clock:u", "-F", RATE, "-p", pid, "--", "sleep", SECONDS)
        return [100 * sum(seen[order[order.index(place) + step]] for place in right) / seen.total()
                for step in (0, 1)]

    shares = interleave(ROUNDS, ours=ours, theirs=theirs)
    return shares["ours"], *zip(*shares["theirs"])


def show(name, ours, theirs, after):
    print(f"  {name:34}{spread(ours, '%', 1):26}{spread(theirs, '%', 1):26}"
          f"{statistics.median(after):5.1f} %", flush=True)


def main(memtrace):
    print(f"\nSamples on the right instruction\n  {'':34}{'memtrace':26}{'perf':26}on the next")
    with tempfile.TemporaryDirectory() as work:
        build, spawn, data = Builder(Path(work)), Spawner(), Path(work, "perf.data")
        for compiler in "gcc", "clang":
            program = build("accuracy.c", compiler=compiler)
            for loop, name in LOOPS.items():
                try:
                    show(f"{name}, {compiler}",
                         *judge_loop(memtrace, program, loop, spawn.ready(program, loop).pid, data))
                finally:
                    spawn.kill_all()
        pages = ("--", build("pages.c"), FAULTS)
        ours = samples(our_event(memtrace, "-e", "faults", *pages), symbol_iaddr="touch+0x0")
        theirs = perf_places(data, "-m", 1024, "-e", "page-faults", "-c", 1, *pages)
        show("page faults at one store", [100 * ours / FAULTS],
             [100 * theirs["touch+0x0"] / FAULTS], [100 * theirs["touch+0x3"] / FAULTS])


if __name__ == "__main__":
    main(sys.argv[1])
