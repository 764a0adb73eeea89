"""Time and peak memory of memtrace report beside perf report, on three million samples.

Both print every row as text, from a file in the page cache, after a check that their counts agree.
"""
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Takes the place of this folder, so that `perfdata` is the writer and not this script.
sys.path[0] = str(Path(__file__).resolve().parent.parent)

from harness import Builder, output_of  # noqa: E402
from perfdata import MEMORY_FIELDS, Event, Recording  # noqa: E402

SAMPLES = 3_000_000
RUNS = 3
TIMES_FASTER, SHARE_OF_MEMORY = 5, 0.5
BUILD_ID = "5a" * 20
# L1, LFB, L2, L3, local RAM and a remote HITM, with their usual latencies.
SOURCES = [(0x10268100142, 8), (0x11868100242, 60), (0x10468100442, 20), (0x10668100842, 70),
           (0x11a50101042, 300), (0x83629808042, 500)]


def record_faults(program, path):
    output_of("perf", "record", "--quiet", "--no-bpf-event", "--no-buildid-cache", "-m", 4096,
              "-e", "page-faults:u", "-c", 1, "-d", "-o", path, "--", program, SAMPLES)
    return path


def write_loads(program, path):
    """As perf mem record would: 16 threads on a CPU each, 4,096 loads and 20,000 cache lines."""
    recording, generator = Recording(Event("loads", MEMORY_FIELDS, type=4)), random.Random(1)
    cpus, per_round, per_block, pid, code, heap = 16, 4000, 100_000, 100, 0x400000, 0x10000000
    recording.build_id(str(program), BUILD_ID)
    recording.kernel()
    recording.comm(pid, "server", exec=True)
    recording.mmap(pid, code, 0x100000, str(program))
    recording.mmap(pid, heap, 0x10000000, "[heap]", prot="rw-")
    for cpu in range(1, cpus):
        recording.fork(pid, pid, tid=pid + cpu)
    # Its code has the same address and file offset.
    first = min(int(line.split()[0], 16) for line in output_of("nm", program).splitlines()
                if " site_" in line)

    def skewed(limit):
        return generator.randrange(limit) >> generator.randrange(8)

    head, recording.records = recording.records, []
    for n in range(per_block):
        cpu, turn = divmod(n % per_round, per_round // cpus)
        data_src, latency = generator.choice(SOURCES)
        recording.sample(pid=pid, tid=pid + cpu, cpu=cpu, ip=code + first + 4 * skewed(4096),
                         addr=heap + 64 * skewed(20_000), data_src=data_src,
                         weight=latency + skewed(latency), time=turn * cpus + cpu)
    block, recording.records = recording.records, head
    for start in range(0, SAMPLES, per_round):
        data = bytearray(b"".join(block[start % per_block:][:per_round]))
        # A record is ten words, and the fifth is its time.
        words = memoryview(data).cast("Q")
        for i in range(4, len(words), 10):
            words[i] = 2 * 10**9 + (start + words[i]) * 1000
        recording.records.append(data)
        recording.round()
    return recording.write(path)


def measure(command):
    """Seconds and peak megabytes."""
    with tempfile.NamedTemporaryFile() as result:
        start = time.monotonic()
        subprocess.run(["time", "-f", "%M", "-o", result.name, *command], check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.monotonic() - start, int(result.read()) * 1024 / 1e6


def check_counts(ours, theirs, keys):
    """The tools spell most values differently, so a row is known by its function and its count."""
    (event,) = json.loads(output_of(*ours, "--format", "json"))["events"]
    our_rows = [(row["symbol"] or "", row["samples"]) for row in event["rows"]]
    their_rows = []
    for line in output_of(*theirs, "-n", "-t", "|").splitlines():
        if line and not line.startswith("#"):
            cells = dict(zip(["overhead", "samples", *keys], line.split("|")))
            their_rows.append((cells["symbol"].strip()[4:], int(cells["samples"])))

    def comparable(rows):
        """perf splits code that has no symbol by address, and memtrace by function."""
        return sorted(row for row in rows if row[0].startswith("site_"))

    assert event["samples"] == sum(count for _, count in their_rows) >= SAMPLES * 0.95
    assert comparable(our_rows) == comparable(their_rows) != []
    return len(our_rows)


def compare(memtrace, path, keys, *perf_options):
    ours = [memtrace, "report", "-i", path, "-s", keys, "--limit", "0"]
    theirs = ["perf", "report", "--stdio", "-i", path, "-s", keys, *perf_options]
    rows = check_counts(ours, theirs, keys.split(","))
    runs = [(*measure(ours), *measure(theirs)) for _ in range(RUNS)]
    seconds, megabytes, perf_seconds, perf_megabytes = map(statistics.median, zip(*runs))
    faster, share = perf_seconds / seconds, megabytes / perf_megabytes
    verdict = "met" if faster >= TIMES_FASTER and share <= SHARE_OF_MEMORY else "MISSED"
    print(f"{path.stem:7}{keys:24}{rows:6}{seconds:7.2f} s{megabytes:5.0f} MB{perf_seconds:7.2f} s"
          f"{perf_megabytes:5.0f} MB{faster:8.1f}{share:8.2f}  {verdict}", flush=True)


def main(memtrace):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ.update(HOME=name, DEBUGINFOD_URLS="")
        program = Builder(scratch)("many_sites.c", f"-Wl,--build-id=0x{BUILD_ID}")
        print(f"Median of {RUNS} runs on {SAMPLES:,} samples; targets: {TIMES_FASTER} times "
              f"faster, in {SHARE_OF_MEMORY} of the memory")
        print(f"{'file':7}{'keys':24}{'rows':>6}{'memtrace':>17}{'perf':>17}{'faster':>8}"
              f"{'memory':>8}")
        faults = record_faults(program, scratch / "faults.data")
        compare(memtrace, faults, "symbol")
        compare(memtrace, faults, "comm,dso,symbol")
        loads = write_loads(program, scratch / "loads.data")
        compare(memtrace, loads, "cpu,symbol")
        compare(memtrace, loads, "mem,snoop,tlb,symbol", "--mem-mode")
        compare(memtrace, loads, "symbol,symbol_daddr", "--mem-mode")


if __name__ == "__main__":
    main(sys.argv[1])
