"""Scripts for workloads/play.c, and the rows that they should give."""
import functools
import os
import tempfile
from collections import Counter, namedtuple
from dataclasses import dataclass, replace
from pathlib import Path

from harness import read_line
from live import go
from vm.checks import PROGRAMS
from vm.emulated import ATOM_CPU, kernel_address

PLAY = PROGRAMS / "play"
# From pmu/record.h.
NO_ADDRESS, NO_DATA_SRC, NO_WEIGHT, INEXACT, BYPASS, SKIP, BURST, NO_BRANCHES = (
    1 << bit for bit in range(8))
OPS = ("load", "store", "other")
# Where an exact sample lies in its function, and where an inexact one does.
AT_ACCESS, AFTER_ACCESS = 1, 4
KERNEL_CODE = "vfs_read"
KERNEL_DATA = 0xffff888000123000
STATICS = ("table", "counters", "lock_word")

# The bits of data_src, by field, from the lowest on.
LEVELS = ("N/A", "hit", "miss", "L1", "LFB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)",
          "Remote RAM (2 hops)", "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached")
SNOOPS = ("N/A", "None", "Hit", "Miss", "HitM")
EXTRA_SNOOPS = ("Fwd", "Peer")
LOCKS = ("N/A", "Yes")
TLBS = ("N/A", "hit", "miss", "L1", "L2", "Walker", "Fault")
BLOCKS = ("N/A", "Data", "Addr")
LEVEL_NUMBERS = {"L1": 1, "L2": 2, "L3": 3, "L4": 4, "CXL": 9, "I/O": 10, "Cache": 11, "LFB": 12,
                 "RAM": 13, "PMEM": 14}


def parts(text):
    """'L1 or L2 hit' has L1, L2 and hit."""
    if text.endswith((" hit", " miss")):
        places, outcome = text.rsplit(" ", 1)
        return [*places.split(" or "), outcome]
    return text.split(" or ")


def bits(text, names):
    return sum(1 << names.index(part) for part in parts(text) if part in names)


def numbered_level(text):
    """The newer encoding: a level's number, and whether it is remote."""
    number = next((LEVEL_NUMBERS[word] for word in text.split() if word in LEVEL_NUMBERS), 0)
    return number | text.startswith("Remote") << 4


@dataclass(frozen=True)
class Branch:
    """Both ends are (function, offset). `cycles` have passed since the branch before."""
    source: tuple
    target: tuple
    cycles: int

    def line(self):
        ends = (f"{word_for(code)} {offset}" for code, offset in (self.source, self.target))
        return f"branch {' '.join(ends)} {self.cycles}\n"


def word_for(code):
    return hex(kernel_address(code)) if code == KERNEL_CODE else code


@dataclass(frozen=True)
class Sample:
    """COUNT equal operations. The fields of data_src are spelled as memtrace should show them."""
    count: int
    code: str
    data: str
    offset: int = 0
    latency: int = 0
    mem: str = "L2 hit"
    snoop: str = "None"
    tlb: str = "L1 or L2 hit"
    locked: str = "No"
    blocked: str = "N/A"
    flags: int = 0
    instruction_latency: int = 0
    cpu: int = 0
    branches: tuple = ()  # oldest first

    @property
    def op(self):
        return op_at(self.code)

    def data_src(self, pmu):
        old = bits(self.mem, LEVELS)
        # Intel gives both encodings. The IBS of Linux 6.1 gives the new one where it has to.
        new = 0 if pmu.is_ibs and old >> 3 else numbered_level(self.mem)
        return ({"load": 2, "store": 4, "other": 1}[self.op] | old << 5
                | bits(self.snoop, SNOOPS) << 19 | bits(self.locked, LOCKS) << 24
                | bits(self.tlb, TLBS) << 26 | new << 33 | bits(self.snoop, EXTRA_SNOOPS) << 38
                | bits(self.blocked, BLOCKS) << 40)

    def lines(self, pmu):
        code, branches = word_for(self.code), "".join(map(Branch.line, self.branches))
        data = hex(KERNEL_DATA) if self.data == "kernel" else self.data
        return (f"cpu {self.cpu}\n{branches}sample {self.count} {code} {data} {self.offset} "
                f"{OPS.index(self.op)} {self.data_src(pmu):#x} {self.latency} "
                f"{self.instruction_latency} {self.flags}")

    def weight(self, pmu):
        """IBS times only loads that miss L1."""
        untimed = pmu.is_ibs and (self.op != "load" or "L1" in parts(self.mem))
        return 0 if untimed or self.flags & NO_WEIGHT else self.latency

    def access(self):
        address = None if self.flags & NO_ADDRESS else f"{self.data}+{self.offset:#x}"
        fields = (self.mem, self.snoop, self.tlb, self.locked, self.blocked)
        return Access(self.code, address, *(("N/A",) * 5 if self.flags & NO_DATA_SRC else fields))


def op_at(code):
    """Each of play's functions does one thing."""
    return {"update": "store", "compute": "other"}.get(code, "load")


def store(count, data, offset=0, mem="L1 hit", **fields):
    return Sample(count, "update", data, offset, mem=mem, snoop="N/A", tlb="N/A", locked="N/A",
                  **fields)


def other(count, **fields):
    return Sample(count, "compute", "0", **fields)


def on_atom(sample):
    return replace(sample, cpu=ATOM_CPU)


# Every level and every value of the other fields, on each CPU, with rows that differ in only one.
MIX = (
    Sample(70, "scan", "table", 0x8, 35, "L1 hit"),
    Sample(23, "scan", "table", 0x8, 48, "L1 hit", instruction_latency=9),
    Sample(17, "scan", "table", 0x8, 52, "L1 hit", blocked="Data"),
    Sample(6, "scan", "table", 0x10, 41, "L1 hit", blocked="Addr"),
    Sample(31, "scan", "table", 0x48, 90, "LFB hit"),
    Sample(29, "lookup", "table", 0x48, 44, "L2 hit", cpu=1),
    Sample(19, "lookup", "table", 0x1000, 75, "L3 hit", "Miss", cpu=1),
    Sample(13, "lookup", "table", 0x1000, 110, "L3 hit", "Hit", "Walker hit", cpu=1),
    Sample(3, "lookup", "table", 0x2000, 130, "L3 miss", "N/A", "L2 miss"),
    Sample(41, "follow", "heap", 0x40, 310, "Local RAM hit", "Miss", "L2 miss"),
    Sample(11, "follow", "heap", 0x1040, 520, "Remote RAM (1 hop) hit", "Hit"),
    Sample(5, "follow", "heap", 0x2040, 780, "Remote RAM (2 hops) hit", "Hit"),
    Sample(7, "follow", "heap", 0x80, 900, "Remote CXL hit", "N/A"),
    Sample(2, "follow", "heap", 0xc0, 1500, "PMEM hit", "N/A"),
    Sample(14, "acquire", "lock_word", 0, 420, "Remote Cache (1 hop) hit", "HitM", locked="Yes"),
    Sample(4, "acquire", "lock_word", 0, 610, "Remote Cache (2 hops) hit", "Fwd", locked="Yes"),
    Sample(8, "acquire", "lock_word", 0, 150, "L3 hit", "Peer", locked="Yes", cpu=1),
    Sample(1, "lookup", "heap", 0x3000, 9000, "I/O hit", "N/A"),
    Sample(9, "lookup", "heap", 0x3008, 700, "Uncached hit", "N/A"),
    store(37, "counters", 0x10),
    store(12, "counters", 0x10, "L1 miss", cpu=1),
    store(16, "heap", 0x40),
    other(25),
    on_atom(Sample(21, "scan", "table", 0x8, 39, "L1 hit")),
    on_atom(Sample(15, "follow", "heap", 0x100, 350, "Local RAM hit")),
    on_atom(store(10, "counters", 0x18)),
    on_atom(other(18)),
)
# Apart, because naming kernel code takes seconds under emulation.
MIX_WITH_KERNEL = (*MIX, Sample(26, KERNEL_CODE, "kernel", 0x18, 240, "Local RAM hit"))

# What perf's report and memtrace's both tell. `address` is like table+0x8 or heap+0x40.
Access = namedtuple("Access", "symbol address mem snoop tlb locked blocked")
Totals = namedtuple("Totals", "samples weight")


def count(script, op):
    return sum(sample.count for sample in script if sample.op == op)


def summed(pairs):
    """Adds up the (key, Totals) that have the same key."""
    samples, weights = Counter(), Counter()
    for key, totals in pairs:
        samples[key] += totals.samples
        weights[key] += totals.weight
    return {key: Totals(samples[key], weights[key]) for key in samples}


def expected(pmu, script, op, key=Sample.access):
    return summed((key(sample), Totals(sample.count, sample.count * sample.weight(pmu)))
                  for sample in script if sample.op == op)


def assert_same(got, wanted):
    """Shows only what differs, for dictionaries too long to compare by eye."""
    differences = [f"{key}: {got.get(key)}, not {wanted.get(key)}" for key in {**got, **wanted}
                   if got.get(key) != wanted.get(key)]
    assert not differences, "\n".join(differences)


def advance(player):
    """Lets it play from one `wait` to the next."""
    go(player)
    read_line(player)


def scratch_file():
    descriptor, path = tempfile.mkstemp()
    os.close(descriptor)
    os.chmod(path, 0o666)
    return Path(path)


class Script:
    """A file for play. A step is a Sample, or any other line."""

    def __init__(self, pmu, *steps):
        self.path, self.places_path = scratch_file(), scratch_file()
        lines = [step.lines(pmu) if isinstance(step, Sample) else step for step in steps]
        self.path.write_text("\n".join([f"places {self.places_path}", *lines]))
        self.command = (PLAY, self.path)

    def __str__(self):
        return str(self.path)

    @functools.cached_property
    def places(self):
        """The address of each name, once it has run."""
        listed = map(str.split, self.places_path.read_text().splitlines())
        return {name: int(address, 16) for name, address in listed} | {
            "kernel": KERNEL_DATA, KERNEL_CODE: kernel_address(KERNEL_CODE)}

    def name_of(self, address):
        """Turns a bare address into an offset from its place, which is the same in every run."""
        if not address or not address.startswith("0"):
            return address
        number, places = int(address, 16), self.places
        if number == 0:
            return None
        place = "kernel" if number >= KERNEL_DATA else "heap"
        return f"{place}+{number - places[place]:#x}"
