"""wide_host.py MEMTRACE [CPUS]: maps, rings and descriptors in a QEMU guest with many CPUs.

Emulation is too slow for a usual rate, for any time to count, and for 255 CPUs to boot.
"""
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import bpf_bytes, build
from harness import ROOT, samples

RATE = ("--freq", "1")
FAULTS = 200
RUNS = {"-a": ("-a", "-e", "stall", *RATE), "-a -g": ("-a", "-e", "stall", *RATE, "-g"),
        "-a -e faults": ("-a", "-e", "faults"), "daemon": ("daemon", "--store", "/run/host.db")}


def count_events(pid):
    return sum("perf_event" in os.path.realpath(path) for path in Path(f"/proc/{pid}/fd").iterdir())


def ring_bytes(pid):
    return sum(int(end, 16) - int(start, 16) for start, end in re.findall(
        r"^(\w+)-(\w+) .*\[perf_event\]", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE))


def await_events(process):
    before = None
    while (count := count_events(process.pid)) < 2 * os.cpu_count() or count != before:
        assert process.poll() is None
        before = count
        time.sleep(5)


def in_guest(memtrace, pages):
    print(f"{os.cpu_count()} CPUs\n  {'':14}{'BPF':>10}{'perf rings':>13}{'heap':>10}"
          f"{'descriptors':>13}", flush=True)
    for name, options in RUNS.items():
        view = () if name == "daemon" else ("-s", "symbol", "--format", "json")
        process = subprocess.Popen([memtrace, *options, *view], stdout=subprocess.PIPE)
        await_events(process)
        pid = process.pid
        heap = int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        print(f"  {name:14}{bpf_bytes(pid) / 1e6:7.1f} MB{ring_bytes(pid) / 1e6:10.1f} MB"
              f"{heap * 1024e-6:7.1f} MB{len(os.listdir(f'/proc/{pid}/fd')):13}", flush=True)
        # One in each shard, and the last.
        cpus = [*range(8), os.cpu_count() - 1] if "faults" in options else []
        for cpu in cpus:
            subprocess.run(["taskset", "-c", str(cpu), pages, str(FAULTS)], check=True)
        process.terminate()
        report = process.communicate()[0]
        if cpus:
            (event,) = json.loads(report)["events"]
            assert samples(event, symbol="touch") == FAULTS * len(cpus), event


def main(memtrace, cpus="40"):
    with tempfile.TemporaryDirectory() as work:
        subprocess.run([ROOT / "tests/vm/run.sh", "--cpus", cpus, "--timeout", "3000", "--share",
                        work, "--", sys.executable, "-B", __file__, "--in-guest",
                        Path(memtrace).resolve(), build(Path(work), "pages.c")], check=True)


if __name__ == "__main__":
    if sys.argv[1] == "--in-guest":
        in_guest(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
