"""Runs `perf mem`, and reads its output as values: the spelling changes between versions."""
import re
import subprocess
from collections import Counter, namedtuple

from harness import TIMEOUT, output_of
from vm.emulated import ON_6_1, kernel_address
from vm.script import KERNEL_CODE, Access, Totals, op_at, scratch_file

SORT = "sym,symbol_daddr,mem,snoop,tlb,locked,blocked,local_weight"
LEVEL = re.compile(r"Remote (?:RAM|Cache) \(\d hops?\)|Local RAM|(?:Remote )?(?:CXL|PMEM)|L[1-4]"
                   r"|LFB|I/O|Uncached")

# `cost` is the row's overhead times its event's total, give or take `rounding`.
Row = namedtuple("Row", "event access totals cost rounding")
Event = namedtuple("Event", "cpu ip address data_src weight")


def level_of(text):
    """perf 6.1 prints both encodings, as in 'Remote Remote RAM (1 hop) or RAM hit'."""
    places = " or ".join(dict.fromkeys(LEVEL.findall(text))) or "N/A"
    return " ".join([places, *re.findall(r"\b(?:hit|miss)$", text)])


class Recording:
    """One `perf mem record` of a script."""

    def __init__(self, pmu, script):
        self.script, self.path = script, scratch_file()
        # Where IBS cannot follow a task, perf needs to be told to take the whole machine.
        scope = ["-a"] if pmu.is_ibs and ON_6_1 else []
        quick = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--synth=no"]
        result = subprocess.run(["perf", "mem", "record", "-vv", *scope, *quick, "--sample-cpu",
                                 "-o", self.path, "--", *script.command],
                                capture_output=True, text=True, timeout=TIMEOUT)
        assert result.returncode == 0, result.stderr[-2000:]
        self.verbose = result.stderr
        self.used = pmu.used()
        # Reading every kernel symbol would take perf most of its time.
        kallsyms = scratch_file()
        kallsyms.write_text("".join(f"{kernel_address(name):x} T {name}\n"
                                    for name in ("_text", KERNEL_CODE, "_etext")))
        self.input = ("-i", self.path, f"--kallsyms={kallsyms}")

    def printed_attrs(self):
        """The numbers of each perf_event_attr that -vv shows. It leaves out those that are 0."""
        return [{name: int(value, 0) for name, value in
                 re.findall(r"^  (?:\{.* )?(\w+)(?: \})? +(0x\w+|\d+)$", block, re.M)}
                for block in re.findall(r"^perf_event_attr:\n((?:  .*\n)+)", self.verbose, re.M)]

    def events(self):
        """How often `perf script` shows each sample."""
        text = output_of("perf", "script", *self.input, "-F", "cpu,ip,addr,data_src,weight")
        pattern = re.compile(r" *\[(\d+)\] +(\w+) +(\w+) \|.* (\d+) +(\w+) *")
        found = Counter()
        for line, times in Counter(text.splitlines()).items():
            cpu, address, data_src, weight, ip = pattern.fullmatch(line).groups()
            found[Event(int(cpu), int(ip, 16), int(address, 16), int(data_src, 16),
                        int(weight))] += times
        return found

    def rows(self):
        """Those of `perf mem report`, which has one for each latency."""
        text = output_of("perf", "mem", "report", *self.input, "--stdio", "--show-nr-samples",
                         "--field-separator=|", f"--sort={SORT}")
        return [self.row(event, int(total), line)
                for event, total, table in re.findall(
                    r"of event '(.*)'\n# Total weight : (\d+)\n(?:#.*\n)*((?:[^#\n].*\n)*)", text)
                for line in table.splitlines()]

    def row(self, event, total, line):
        overhead, samples, symbol, address, mem, *others, latency = (
            cell.strip() for cell in line.split("|")[:10])
        access = Access(symbol[4:], self.script.name_of(address[4:]), level_of(mem), *others)
        return Row(event, access, Totals(int(samples), int(samples) * int(latency)),
                   float(overhead.rstrip("%")) / 100 * total, 0.00005 * total)


def rows_for(rows, op):
    return [row for row in rows if op_at(row.access.symbol) == op]
