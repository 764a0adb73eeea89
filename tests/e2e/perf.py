"""Debian's perf as the maker of recordings and as the oracle, and memtrace's side of each check."""
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from harness import TIMEOUT, checked_report

HANDLER = Path(__file__).with_name("perf_handler.py")
KERNEL = "[kernel.kallsyms]"
# Hides this machine's binaries and kernel from perf, which would fall back on them. Given
# /proc/kcore, it would also count modules as part of the kernel.
NO_NAMES = ("--symfs", Path(__file__).parent)
ADDRESSES = ("ip", "addr", "phys_addr", "data_src")
# Without it, perf record idles for a second.
RECORD = ("perf", "record", "--quiet", "--no-bpf-event")


def environment(home):
    """perf's and memtrace's only ~/.debug and ~/.perfconfig are those in `home`."""
    return os.environ | {"HOME": str(home), "DEBUGINFOD_URLS": ""}


def run(*command, home, **options):
    result = subprocess.run([str(word) for word in command], env=environment(home), timeout=TIMEOUT,
                            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def dso_name(path):
    """memtrace's name for what perf knows by this path."""
    if path in (None, "[unknown]"):
        return None
    if module := re.fullmatch(r".*/([^/]+)\.ko(\.\w+)?", path):
        return f"[{module[1].replace('-', '_')}]"
    return "[JIT]" if re.search(r"perf-\d+\.map$|^\[JIT\]", path) else os.path.basename(path)


def totals(items, *keys):
    """(samples, period, weight) of samples or rows, for each combination of the keys."""
    sums = {}
    for item in items:
        key = tuple(item[key] for key in keys)
        old = sums.get(key, (0, 0, 0))
        sums[key] = (old[0] + item.get("samples", 1), old[1] + item["period"],
                     old[2] + (item.get("weight") or 0))
    return sums


def counts(items, *keys):
    """Samples for each value of one key, or for each combination of several."""
    return {key if len(keys) > 1 else key[0]: sums[0] for key, sums in totals(items, *keys).items()}


def check_equal(found, expected, names):
    """Shows the first few items in which two large dictionaries differ."""
    wrong = [f"{key}: {found.get(key)}, but expected {expected.get(key)}"
             for key in found.keys() | expected.keys() if found.get(key) != expected.get(key)]
    assert not wrong, "\n".join([f"{len(wrong)} differences by {names}", *sorted(wrong)[:6]])


class File:
    """A perf.data, as perf and memtrace read it. Both have `home` as HOME."""

    def __init__(self, memtrace, path, home=None):
        self.memtrace, self.path, self.home = memtrace, path, home or path.parent

    def perf(self, command, *args):
        return run("perf", command, "--force", "-i", self.path, *args,
                   home=self.home).decode(errors="replace")

    def perf_samples(self, *args):
        """Each sample according to perf script, with names and unknowns spelled as in memtrace."""
        found = [json.loads(line)
                 for line in self.perf("script", "--no-itrace", "-s", HANDLER, *args).splitlines()]
        for sample in found:
            sample["dso"] = dso_name(sample["dso"])
            sample["symbol_iaddr"] = sample["symbol"] and "{symbol}+{offset:#x}".format(**sample)
            for name in "addr", "phys_addr":
                sample[name] = sample[name] or None
            if re.fullmatch(r":-?\d+", sample["comm"]):
                sample["comm"] = None
        return found

    def perf_locations(self):
        """perf report's (samples, period) by event, dso, and file offset or kernel address."""
        text = self.perf("report", "--stdio", *NO_NAMES, "--no-itrace", "--no-group",
                         "--no-children", "--no-branch-stack", "-g", "none", "-s", "dso,sym",
                         "-F", "sample,period,dso,sym", "-t", "|")
        sums = {}
        for line in text.splitlines():
            if heading := re.match(r"# Samples: .* of events? '(.*)'", line):
                event = heading[1]
            elif line and not line.startswith("#"):
                samples, period, dso, symbol = (cell.strip() for cell in line.split("|"))
                key = event, dso_name(dso), int(symbol.split()[1], 16)
                old = sums.get(key, (0, 0))
                sums[key] = old[0] + int(samples), old[1] + int(period)
        return sums

    def run(self, command, *args, **options):
        return self.memtrace.run(command, "-i", self.path, *args, env=environment(self.home),
                                 **options)

    def report(self, keys, *args):
        """The JSON report, with what was printed to stderr as `warnings`."""
        result = self.run("report", "--format", "json", "-s", keys, *args)
        return checked_report(result.stdout) | {"warnings": result.stderr}

    def rows(self, keys, *args):
        return rows_of(self.report(keys, *args))

    def counts(self, keys, *args):
        return counts(self.rows(keys, *args), *keys.split(","))

    def script(self, fields, *args):
        """Each line of memtrace script, with addresses as numbers."""
        return script_lines(self.run("script", "--format", "json", "-F", fields, *args).stdout)

    def check_report(self, expected, *key_sets):
        """The report's sums, for each event and set of keys, are those of these samples."""
        for keys in key_sets:
            names = ("event", *keys.split(","))
            check_equal(totals(self.rows(keys), *names), totals(expected, *names), names)

    def check_script(self, expected, fields):
        """memtrace script prints just these samples, in the order of their times."""
        names = ("event", "time_ns", "period", *fields.split(","))
        lines = self.script("event,time,period," + fields)
        check_equal(multiset(lines, names), multiset(expected, names), names)
        times = [line["time_ns"] for line in lines]
        assert times == sorted(times)


def rows_of(report):
    """The rows of all events, each with its event's name."""
    return [row | {"event": event["name"]} for event in report["events"] for row in event["rows"]]


def script_lines(text):
    lines = [json.loads(line) for line in text.splitlines()]
    for line in lines:
        line.update({name: int(line[name], 16) for name in ADDRESSES if line.get(name)})
        if "brstack" in line:
            line["brstack"] = [[int(entry["from"], 16), int(entry["to"], 16), entry["cycles"] or 0]
                               for entry in line["brstack"]]
    return lines


def multiset(items, names):
    return Counter(tuple(str(item[name]) for name in names) for item in items)


def record(memtrace, folder, options, *command, cache=False):
    """Records a command into `folder`, which is also HOME. `cache` fills its ~/.debug."""
    path = folder / "perf.data"
    run(*RECORD, *(() if cache else ("--no-buildid-cache",)), "-o", path, *options.split(), "--",
        *command, home=folder)
    return File(memtrace, path)
