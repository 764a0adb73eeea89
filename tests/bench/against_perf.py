"""against_perf.py MEMTRACE [added|faults|slowdown|handler]...: memtrace and perf on one workload,
event and rate. Runs are interleaved, and each figure is a median with its range."""
import ctypes
import json
import os
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measure import build, compare, descriptors_of, heading, interleave, run, spread, verdict
from harness import ROOT, Spawner, output_of
from startup import TARGET as PYTHON_DICT

ROUNDS = int(os.getenv("ROUNDS", 5))
FAULTS = 3_000_000
PAGES = 65536
STORES = (1, 100)
PERF_FAULTS = ("perf", "record", "-d", "-e", "page-faults", "-c", 1)
ON_ONE_CPU = ("taskset", "-c", max(os.sched_getaffinity(0)))
RATES = (1000, 10000)
SPIN_SECONDS = 6
HANDLER_GOAL = 500
SYS_BPF, BPF_ENABLE_STATS = 321, 32


def added_by(tool, work, sweep):
    """The machine's speed drifts by more than a tool adds. So the workload takes turns on one CPU
    with a twin that is not sampled, and this is the difference for a fault."""
    with tempfile.TemporaryDirectory(dir=work) as folder:
        there, back = Path(folder, "there"), Path(folder, "back")
        os.mkfifo(there)
        os.mkfifo(back)
        with open(there, "r+b", buffering=0) as first_turn, \
                subprocess.Popen([*map(str, sweep), back, there], stdout=subprocess.PIPE) as twin:
            first_turn.write(b"x")
            sampled = output_of(*tool, "--", *sweep, there, back)
            return (int(sampled.split()[0]) - int(twin.stdout.read().split()[0])) / FAULTS


def added(memtrace, work):
    ours = (memtrace, "-e", "faults", "-c", 1, "--report-file", os.devnull)
    tools = {"usual": ours, "whole": (*ours, "-s", "symbol_daddr"),
             "perf": (*PERF_FAULTS, "--quiet", "-o", work / "perf.data")}
    heading(f"Time added to each of {FAULTS:,} faults")
    for stores in STORES:
        sweep = (*ON_ONE_CPU, build(work, "sweep.c"), FAULTS, stores, PAGES, 1, 1)
        times = interleave(ROUNDS, **{name: partial(added_by, tool, work, sweep)
                                      for name, tool in tools.items()})
        compare(f"at {stores} instruction(s)", times["usual"], times["perf"], "ns", 1 / 3)
        compare("  keeping every address", times["whole"], times["perf"], "ns")


def flood(memtrace, work, stores):
    sweep = (build(work, "sweep.c"), FAULTS, stores, PAGES, 1, 1)
    store, data, report = work / "a.db", work / "perf.data", work / "report"
    ours = (memtrace, "-e", "faults", "-c", 1, "--report-file", report)

    def with_memtrace(*options):
        store.unlink(missing_ok=True)
        result = run(*ours, *options, "--", *sweep)
        assert re.match(r"# Samples: 3M .* 0 lost\n", report.read_text())
        assert "no data address" not in report.read_text()
        return result, store.stat().st_size if options else 0

    def with_perf():
        data.unlink(missing_ok=True)
        record = run(*PERF_FAULTS, "-o", data, "--", *sweep)
        # Or the next run would share the machine with the writing of this one's file.
        os.sync()
        return (record, run("perf", "report", "--stdio", "-i", data, keeps_output=False),
                run(memtrace, "report", "-i", data, keeps_output=False), data.stat().st_size)

    runs = interleave(ROUNDS,  live=with_memtrace,
                      stored=lambda: with_memtrace("-o", store), perf=with_perf,
                      whole=lambda: with_memtrace("-o", store, "-s", "symbol_daddr"))
    (live, _), (stored, sizes) = zip(*runs["live"]), zip(*runs["stored"])
    whole, whole_sizes = zip(*runs["whole"])
    records, perf_reports, our_reports, perf_sizes = zip(*runs["perf"])
    (event,) = json.loads(output_of(memtrace, "report", "-i", data, "--format", "json"))["events"]

    def own_cpu(results):
        return [(result.cpu - int(result.output.split()[1]) / 1e9) * 1000 for result in results]

    def megabytes(results):
        return [result.megabytes for result in results]

    perf_cpu = [cpu + each.cpu * 1000 for cpu, each in zip(own_cpu(records), perf_reports)]
    perf_memory = list(map(max, megabytes(records), megabytes(perf_reports)))
    heading(f"{FAULTS:,} faults at {stores} instruction(s); "
            f"perf kept {event['samples'] / FAULTS:.0%}")
    for label, results in ("", live), (", with -o", stored):
        compare("CPU to the report" + label, own_cpu(results), perf_cpu, "ms", 1 / 20)
        compare("peak memory" + label, megabytes(results), perf_memory, "MB", 1 / 8, 1)
    compare("file", [size / 1e6 for size in sizes], [size / 1e6 for size in perf_sizes], "MB",
            1 / 100, 2)
    compare("every address: CPU", own_cpu(whole), perf_cpu, "ms")
    compare("  peak memory", megabytes(whole), perf_memory, "MB", None, 1)
    compare("  file", *([size / 1e6 for size in each] for each in (whole_sizes, perf_sizes)), "MB",
            None, 2)
    compare("report on perf.data", *([each.seconds * 1000 for each in results]
                                     for results in (our_reports, perf_reports)), "ms", 1 / 5)
    compare("its peak memory", megabytes(our_reports), megabytes(perf_reports), "MB", 1 / 2, 1)


def faults(memtrace, work):
    for stores in STORES:
        flood(memtrace, work, stores)


def slowdown(memtrace, work):
    """The loops of one round share a CPU, so the machine's drift is the same for all of them."""
    output_of("gcc", "-O2", ROOT / "tests/bench/lost_time.c", "-o", work / "lost_time")
    spin = (*ON_ONE_CPU, work / "lost_time", SPIN_SECONDS)

    def added_by_each(tools):
        loops = [subprocess.Popen(list(map(str, (*tool, *spin))), stdout=subprocess.PIPE)
                 for tool in ((), *tools)]
        alone, *sampled = (float(loop.communicate()[0]) for loop in loops)
        return [100 * (share - alone) for share in sampled]

    heading("The share of its time that a loop of loads loses to the timer")
    for rate in RATES:
        tools = ((memtrace, "-e", "stall", "--freq", rate, "--report-file", os.devnull, "--"),
                 ("perf", "record", "--quiet", "--no-bpf-event", "-N", "-e", "cpu-clock",
                  "-F", rate, "-o", work / "perf.data", "--"))
        compare(f"at {rate:,} Hz", *zip(*(added_by_each(tools) for _ in range(ROUNDS))), "%", 1, 2)


@contextmanager
def timing_programs():
    """The kernel times BPF programs while this descriptor is open."""
    fd = ctypes.CDLL(None).syscall(SYS_BPF, BPF_ENABLE_STATS, struct.pack("I", 0), 4)
    assert fd >= 0, "the kernel will not time BPF programs"
    try:
        yield
    finally:
        os.close(fd)


def program_times(pid):
    text = "".join(descriptors_of(pid))
    return [sum(map(int, re.findall(name + r":\s+(\d+)", text)))
            for name in ("run_time_ns", "run_cnt")]


def handler_times(memtrace, spawn, target, rate):
    """The mean in each of some seconds, after one in which recipes are made."""
    ours = spawn(memtrace, "-e", "stall", "--freq", rate, "-p", target.pid, "--report-file",
                 os.devnull)
    readings = []
    for _ in range(ROUNDS + 1):
        time.sleep(1)
        readings.append(program_times(ours.pid))
    ours.terminate()
    ours.wait()
    return [(after[0] - before[0]) / (after[1] - before[1])
            for before, after in zip(readings, readings[1:])]


def handler(memtrace, work):
    program, spawn = build(work, "accuracy.c"), Spawner()
    print("\nThe BPF handler of stall, as the kernel times it")
    for name, command in {"a loop in registers": (program, "registers"),
                          "a contended counter": (program, "contend"),
                          "a chase over 256 MiB": (program, "chase"),
                          "python3's dict": (sys.executable, "-c", PYTHON_DICT)}.items():
        try:
            target = spawn.ready(*command)
            for rate in RATES:
                with timing_programs():
                    times = handler_times(memtrace, spawn, target, rate)
                print(f"  {name:22}{rate:7,} Hz  {spread(times, 'ns'):30}"
                      f"{verdict(statistics.median(times), HANDLER_GOAL)}", flush=True)
        finally:
            spawn.kill_all()


def main(memtrace, *parts):
    for part in added, faults, slowdown, handler:
        with tempfile.TemporaryDirectory() as work:
            os.environ.update(HOME=work, DEBUGINFOD_URLS="")
            if not parts or part.__name__ in parts:
                part(memtrace, Path(work))


if __name__ == "__main__":
    main(*sys.argv[1:])
