"""allocs.py MEMTRACE: what --allocs adds to a program's run, beside what memtrace says it adds."""
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3
WORKLOAD = Path(__file__).resolve().parent.parent / "workloads/allocs.c"
PAIRS = 300000
CASES = {
    "nothing": ((), ()),
    "a list of a million nodes": ((), ("list=1000000",)),
    "50 million times malloc and free": ((), ("churn=50000000",)),
    "half a million times, with no budget": (("--alloc-budget", "100"), ("churn=500000",)),
}


def measure(memtrace, flags, command):
    """Medians of the command's seconds, memtrace's, the stated cost, and memtrace's peak in MB."""
    runs = []
    for _ in range(RUNS):
        start = time.monotonic()
        result = subprocess.run(
            ["/usr/bin/time", "-f", "%M", memtrace, "--format", "json", *flags, "--", *command],
            capture_output=True, text=True, check=True)
        whole = time.monotonic() - start
        report = json.loads(result.stdout)
        runs.append((report["duration"], whole,
                     report.get("allocs", {}).get("cost", 0),
                     int(result.stderr.split()[-1]) / 1e3))
    return [statistics.median(column) for column in zip(*runs)]


def compiled(source, work):
    program = f"{work}/{source.stem}"
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", source, "-o", program], check=True)
    return program


def measure_walks(memtrace, program):
    for flags, wrappers in (((), 2), (("-g",), 0), (("-g",), 2), (("-g",), 10)):
        run, _, stated, peak = measure(memtrace, ("--allocs", "--alloc-budget", "100", *flags),
                                       (program, "churn", str(PAIRS), str(wrappers)))
        print(f"{' '.join(('--allocs', *flags))}, malloc and free through {wrappers} wrappers: "
              f"{run / PAIRS * 1e6:.2f} us, of which {stated / PAIRS * 1e6:.2f} us are stated; "
              f"memtrace takes {peak:.0f} MB")


def main(memtrace):
    with tempfile.TemporaryDirectory() as work:
        measure_walks(memtrace, compiled(WORKLOAD.with_name("wrapped.c"), work))
        program = compiled(WORKLOAD, work)
        for name, (flags, steps) in CASES.items():
            plain = measure(memtrace, (), (program, *steps))
            probed = measure(memtrace, ("--allocs", *flags), (program, *steps))
            print(f"--allocs, {name}: runs {probed[0]:.2f} s for {plain[0]:.2f} s, of which "
                  f"{probed[2]:.2f} s are stated; memtrace takes {probed[1]:.2f} s for "
                  f"{plain[1]:.2f} s, and {probed[3]:.0f} MB for {plain[3]:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
