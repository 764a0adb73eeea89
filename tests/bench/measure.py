"""What the benchmarks share: the whole cost of a profiler's run, and how figures are printed."""
import os
import re
import resource
import select
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import Builder  # noqa: E402

# A profiler's memory changes quickly only while it starts.
START_SECONDS, START_POLL, LATER_POLL = 0.3, 0.001, 0.25


class Run(NamedTuple):
    seconds: float
    cpu: float  # in seconds, of the command and its children
    megabytes: float
    output: str


def build(work, source):
    return Builder(work / Path(source).stem)(source)


def descriptors_of(pid):
    """The text of each one's fdinfo."""
    texts = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(OSError):
            texts.append(path.read_text())
    return texts


def bpf_bytes(pid):
    """Its maps and programs, as the kernel charges them."""
    objects = {found[0]: text for text in descriptors_of(pid)
               if (found := re.search(r"(map|prog)_id:\s+\d+", text)) and "memlock" in text}
    return sum(int(re.search(r"memlock:\s+(\d+)", text)[1]) for text in objects.values())


def bytes_held(pid):
    """Resident memory and BPF objects. A map that is mapped counts once."""
    objects = bpf_bytes(pid)
    mappings = re.findall(r"^[0-9a-f]+-.*?(\S*)\n(?:.*\n)*?Rss: +(\d+)",
                          Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    return objects + 1024 * sum(int(size) for name, size in mappings if "bpf-map" not in name)


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def run(*command, keeps_output=True):
    """Memory is that of the largest process, or of the command with its BPF objects if larger.

    Only a run with a program after `--` is watched for those, since the watching takes a CPU.
    It runs under GNU time, since a child of this script would start with the script's peak."""
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.NamedTemporaryFile() as peak, tempfile.TemporaryFile("w+") as output, \
            tempfile.TemporaryFile("w+") as errors:
        before, start, most = spent(), time.monotonic(), 0
        process = subprocess.Popen(["time", "-f", "%M", "-o", peak.name, *map(str, command)],
                                   stdout=output if keeps_output else subprocess.DEVNULL,
                                   stderr=errors)
        exit_fd = os.pidfd_open(process.pid)
        while "--" in command and not select.select(
                [exit_fd], [], [],
                START_POLL if time.monotonic() < start + START_SECONDS else LATER_POLL)[0]:
            with suppress(OSError, IndexError):
                most = max(most, bytes_held(children_of(process.pid)[0]))
        select.select([exit_fd], [], [])
        seconds = time.monotonic() - start
        os.close(exit_fd)
        errors.seek(0)
        assert process.wait() == 0, (command, errors.read())
        output.seek(0)
        return Run(seconds, spent() - before, max(most, 1024 * int(peak.read())) / 1e6,
                   output.read())


def interleave(rounds, **trials):
    """Calls each in turn, starting with another in each round. Returns their lists of results."""
    names, results = list(trials), {name: [] for name in trials}
    for number in range(rounds):
        for name in names[number % len(names):] + names[:number % len(names)]:
            results[name].append(trials[name]())
    return results


def spread(values, unit, digits=0):
    """The median and the range."""
    return (f"{statistics.median(values):,.{digits}f} {unit} "
            f"({min(values):,.{digits}f} to {max(values):,.{digits}f})")


def verdict(figure, goal):
    return f"goal {goal:.3g}: {'met' if figure <= goal else 'MISSED'}"


def compare(what, ours, theirs, unit, goal=None, digits=0):
    ratio = statistics.median(ours) / statistics.median(theirs)
    print(f"  {what:27}{spread(ours, unit, digits):30}{spread(theirs, unit, digits):32}"
          f"{ratio:7.3f}  {verdict(ratio, goal) if goal else ''}", flush=True)


def heading(title):
    print(f"\n{title}\n  {'':27}{'memtrace':30}{'perf':32}{'ratio':>7}", flush=True)
