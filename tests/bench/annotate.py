"""Time and peak memory of memtrace annotate beside perf annotate, on recordings of real programs.

Both print text with source, from files in the page cache, after a check that each instruction
has the same number of samples in both.
"""
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# Takes the place of this folder, so that `perfdata` is the writer and not the benchmark.
sys.path[0] = str(Path(__file__).resolve().parent.parent)

from bench.perfdata import measure  # noqa: E402
from harness import output_of  # noqa: E402

RUNS = 5
TIMES_FASTER = 5
PERL = "my %h = map { $_ => 1 } 1..500000; for (1..6) { $n += $h{$_} for sort keys %h }"


def record(path, event, *command):
    output_of("perf", "record", "--quiet", "--no-bpf-event", "-e", event, "-F", 10000,
              "-o", path, "--", *command)
    return path


def our_functions(memtrace, data, *args):
    return json.loads(output_of(memtrace, "annotate", "-i", data, "--format", "json",
                                *args))["functions"]


def check_counts(function, command):
    text = subprocess.run([*command, "-n"], capture_output=True, text=True).stdout
    theirs = {int(address, 16): int(count)
              for count, address in re.findall(r"^ +([1-9]\d*) +: +([0-9a-f]+): ", text, re.M)}
    assert theirs == {int(line["address"], 16): line["samples"]
                      for line in function["lines"] if line["samples"]}


def compare(title, ours, theirs, runs):
    rounds = [list(map(measure, (ours, theirs))) for _ in range(runs)]
    figures = [list(map(statistics.median, zip(*own))) for own in zip(*rounds)]
    faster = figures[1][0] / figures[0][0]
    print(f"{title:52}" + "".join(f"{1000 * seconds:8,.0f} ms{megabytes:5.0f} MB"
                                  for seconds, megabytes in figures)
          + f"{faster:8.1f}{'' if faster >= TIMES_FASTER else '  MISSED'}", flush=True)


def compare_program(memtrace, name, data):
    ours = [memtrace, "annotate", "-i", data, "--dsos", name]
    theirs = ["perf", "annotate", "--stdio", "-i", data, "--dsos", name]
    functions = our_functions(memtrace, data, "--dsos", name)
    names = [function["symbol"] for function in functions]
    symbol = next(name for name in names if "+0x" not in name and names.count(name) == 1)
    hottest = functions[names.index(symbol)]
    check_counts(hottest, [*theirs, symbol])
    compare(f"{name}: {symbol}, {len(hottest['lines']):,} instructions", [*ours, symbol],
            [*theirs, symbol], RUNS)
    compare(f"{name}: all {len(functions)} functions", [*ours, "--limit", "0"], theirs, 3)


def main(memtrace):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ.update(HOME=name, DEBUGINFOD_URLS="")
        # With samples in the kernel, perf spends most of its time on the kernel's symbols.
        for event in "cpu-clock", "cpu-clock:u":
            perl = record(scratch / "perl.data", event, "perl", "-e", PERL)
            own = record(scratch / "own.data", event, "sh", "-c",
                         'for _ in $(seq 20); do "$0" annotate -i "$1" --limit 0 >/dev/null; done',
                         Path(memtrace).resolve(), perl)
            print(f"{event:52}{'memtrace':>19}{'perf':>19}{'faster':>8}")
            compare_program(memtrace, "perl", perl)
            compare_program(memtrace, "memtrace", own)


if __name__ == "__main__":
    main(sys.argv[1])
