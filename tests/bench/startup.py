"""Attach time, report time and memory for one process, beside perf in the same run.

attach: from exec until sampling runs.
report: from the end of `-d` until memtrace has printed the report and exited.
"""
import os
import pty
import statistics
import subprocess
import sys
import tempfile
import time

RUNS = 9
SECONDS = 2
TARGET = """
import random
table = {i * 7919: i for i in range(1_000_000)}
keys = list(table)
random.shuffle(keys)
print(flush=True)
while True:
    sum(table[key] for key in keys)
"""


class Measured(subprocess.Popen):
    """Runs under GNU time, since a child of this script would start with its peak memory."""

    def __init__(self, command, **options):
        self.result = tempfile.NamedTemporaryFile()
        super().__init__(["time", "-f", "%M", "-o", self.result.name, *command], **options)

    def peak_megabytes(self):
        assert self.wait() == 0, self.args
        return int(self.result.read()) * 1024 / 1e6


def time_memtrace(memtrace, pid, seconds):
    """On a terminal, memtrace's first progress line comes once it samples."""
    terminal, its_end = pty.openpty()
    start = time.monotonic()
    process = Measured([memtrace, "-p", str(pid), "-d", str(seconds)], stdout=subprocess.PIPE,
                       stderr=its_end)
    assert b"Sampling" in os.read(terminal, 100)
    attached = time.monotonic()
    assert b"# Samples" in process.stdout.read()
    reported = time.monotonic()
    megabytes = process.peak_megabytes()
    os.close(terminal)
    os.close(its_end)
    return (attached - start) * 1000, (reported - attached - seconds) * 1000, megabytes


def time_perf(pid, seconds, data):
    """All that perf record and perf report take beyond the sampling itself."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.monotonic()
    record = Measured(["perf", "record", "-e", "cpu-clock", "-F", "997", "-p", str(pid), "-o", data,
                       "--no-buildid-cache", "--", "sleep", str(seconds)], **quiet).peak_megabytes()
    report = Measured(["perf", "report", "--stdio", "-i", data], **quiet).peak_megabytes()
    return (time.monotonic() - start - seconds) * 1000, max(record, report)


def time_large_program(memtrace):
    """clang runs thousands of functions from 160 MB of libraries."""
    source = "".join(f"int f{i}(int *p, int n) {{ int s = 0; while (n--) s += p[n] * {i}; "
                     "return s; }\n" for i in range(20000))
    target = subprocess.Popen(["clang", "-fintegrated-cc1", "-O2", "-xc", "-c", "-o", os.devnull,
                               "-"], stdin=subprocess.PIPE)
    try:
        target.stdin.write(source.encode())
        target.stdin.close()
        result = time_memtrace(memtrace, target.pid, 10)
        assert target.poll() is None, "clang ended before the run did"
        return result
    finally:
        target.kill()


def show(name, values, unit, target=None):
    verdict = ""
    if target:
        verdict = f"  target {target}: {'met' if statistics.median(values) <= target else 'MISSED'}"
    print(f"{name:28}{statistics.median(values):7.1f} {unit}"
          f"  ({min(values):.1f} to {max(values):.1f}){verdict}")


def main(memtrace):
    target = subprocess.Popen([sys.executable, "-c", TARGET], stdout=subprocess.PIPE)
    ours, theirs = [], []
    try:
        target.stdout.readline()
        with tempfile.TemporaryDirectory() as scratch:
            for _ in range(RUNS):
                ours.append(time_memtrace(memtrace, target.pid, SECONDS))
                theirs.append(time_perf(target.pid, SECONDS, f"{scratch}/perf.data"))
        ten_seconds = time_memtrace(memtrace, target.pid, 10)
    finally:
        target.kill()
    large = time_large_program(memtrace)
    attach, report, memory = zip(*ours)
    perf_time, perf_memory = zip(*theirs)
    print(f"Median (range) of {RUNS} runs of {SECONDS} s on a python3 process")
    show("attach", attach, "ms", 150)
    show("report", report, "ms", 100)
    show("peak resident", memory, "MB", 24)
    show("report, -d 10", ten_seconds[1:2], "ms", 100)
    show("peak resident, -d 10", ten_seconds[2:], "MB", 24)
    show("report, clang", large[1:2], "ms", 100)
    show("peak resident, clang", large[2:], "MB", 24)
    show("perf record + report", perf_time, "ms")
    show("perf peak resident", perf_memory, "MB")
    median = statistics.median
    print(f"memtrace / perf: time {(median(attach) + median(report)) / median(perf_time):.2f}, "
          f"memory {median(memory) / median(perf_memory):.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
