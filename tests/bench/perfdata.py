"""Time and peak memory of memtrace report beside perf report, on three million samples.

Both print text, from a file in the page cache, after a check that their counts agree. perf always
prints every row, and so does memtrace unless the line says "top".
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

from harness import ROOT, Builder, output_of  # noqa: E402
from perfdata import MEMORY_FIELDS, Event, Recording  # noqa: E402

SAMPLES = 3_000_000
RUNS = 5
TIMES_FASTER, SHARE_OF_MEMORY = 5, 0.5
BUILD_ID = "5a" * 20
# L1, LFB, L2, L3, local RAM and a remote HITM, with their usual latencies.
SOURCES = [(0x10268100142, 8), (0x11868100242, 60), (0x10468100442, 20), (0x10668100842, 70),
           (0x11a50101042, 300), (0x83629808042, 500)]


def record_faults(program, path):
    output_of("perf", "record", "--quiet", "--no-bpf-event", "--no-buildid-cache", "-m", 4096,
              "-e", "page-faults:u", "-c", 1, "-d", "-o", path, "--", program, SAMPLES)
    return path


def record_compiles(path):
    """Many processes of a large program: over 250,000 distinct instructions."""
    compile_once = (f"clang -O2 -D_GNU_SOURCE -I{ROOT}/user -I{ROOT}/include -c -o /dev/null "
                    f"{ROOT}/user/hist/hist.c")
    # A sample takes 32 bytes.
    until_full = f"until (($(stat -c %s {path}) > {SAMPLES * 32})); do {compile_once}; done"
    output_of("perf", "record", "--quiet", "--no-bpf-event", "--no-buildid-cache", "-m", 512,
              "-e", "cpu-clock", "-c", 40_000, "-o", path, "--", "bash", "-c",
              f"{until_full} & {until_full}; wait")
    return path


def write_loads(program, path, scattered=False):
    """As perf mem record would: 16 threads on a CPU each, 4,096 loads and 20,000 cache lines.

    If `scattered`, nearly every sample has an address of its own.
    """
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
            if scattered:
                words[i + 1] = heap + 8 * generator.getrandbits(25)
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
    our_rows = [(row.get("symbol") or "", row["samples"]) for row in event["rows"]]
    their_rows = []
    for line in output_of(*theirs, "-n", "-t", "|").splitlines():
        if line and not line.startswith("#"):
            cells = dict(zip(["overhead", "samples", *keys], line.split("|")))
            their_rows.append((cells.get("symbol", "").strip()[4:], int(cells["samples"])))

    def comparable(rows):
        """perf splits code that has no symbol by address, and memtrace by function."""
        return sorted(row for row in rows
                      if "symbol" not in keys or row[0].startswith(("site_", "do_user_addr")))

    assert event["samples"] == sum(count for _, count in their_rows) >= SAMPLES * 0.95
    assert comparable(our_rows) == comparable(their_rows) != []
    return len(our_rows)


def compare(memtrace, path, keys, *perf_options, runs=RUNS, limits=(0,)):
    ours = [memtrace, "report", "-i", path, "-s", keys]
    theirs = ["perf", "report", "--stdio", "-i", path, "-s", keys, *perf_options]
    rows = check_counts(ours, theirs, keys.split(","))
    commands = [theirs, *([*ours, "--limit", str(limit)] for limit in limits)]
    rounds = [[measure(command) for command in commands] for _ in range(runs)]
    (perf_seconds, perf_megabytes), *our_figures = (
        map(statistics.median, zip(*figures)) for figures in zip(*rounds))
    for limit, (seconds, megabytes) in zip(limits, our_figures):
        faster, share = perf_seconds / seconds, megabytes / perf_megabytes
        verdict = "met" if faster >= TIMES_FASTER and share <= SHARE_OF_MEMORY else "MISSED"
        print(f"{path.stem:10}{keys:22}{f'top {limit}' if limit else rows:>8}{seconds:7.2f} s"
              f"{megabytes:5.0f} MB{perf_seconds:7.2f} s{perf_megabytes:5.0f} MB{faster:8.1f}"
              f"{share:8.2f}  {verdict}", flush=True)


def main(memtrace):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ.update(HOME=name, DEBUGINFOD_URLS="")
        program = Builder(scratch)("many_sites.c", f"-Wl,--build-id=0x{BUILD_ID}")
        print(f"Median of {RUNS} runs on {SAMPLES:,} samples; targets: {TIMES_FASTER} times "
              f"faster, in {SHARE_OF_MEMORY} of the memory")
        print(f"{'file':10}{'keys':22}{'rows':>8}{'memtrace':>17}{'perf':>17}{'faster':>8}"
              f"{'memory':>8}")
        faults = record_faults(program, scratch / "faults.data")
        compare(memtrace, faults, "symbol")
        compare(memtrace, faults, "comm,dso,symbol")
        compiles = record_compiles(scratch / "compiles.data")
        compare(memtrace, compiles, "symbol")
        compare(memtrace, compiles, "comm,dso")
        loads = write_loads(program, scratch / "loads.data")
        compare(memtrace, loads, "cpu,symbol")
        compare(memtrace, loads, "mem,snoop,tlb,symbol", "--mem-mode")
        compare(memtrace, loads, "symbol,symbol_daddr", "--mem-mode")
        scattered = write_loads(program, scratch / "scattered.data", scattered=True)
        compare(memtrace, scattered, "symbol,symbol_daddr", "--mem-mode", runs=1, limits=(20, 0))


if __name__ == "__main__":
    main(sys.argv[1])
