"""What a daemon and its children hold, by /proc, and the rule by which that is flat."""
import os
import statistics
from collections import Counter, namedtuple
from contextlib import suppress
from pathlib import Path

# By how much the late median may be above the early one.
SLACK = {"anonymous KB": 400, "resident KB": 1000, "mappings": 10, "descriptors": 10,
         "threads": 0, "children": 0, "map KB": 0, "map KB in use": 100, "store KB": 500}
# The store holds the last minute, whose churn varies.
RELATIVE_SLACK = {"store KB": 0.15}
WARM_UP = 0.2
PAGE = 4096
Trend = namedtuple("Trend", "early late slack most is_flat")


def children_of(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()]


def process_gauges(pid):
    """Resident memory is without BPF's maps, which are counted apart."""
    gauges = Counter({"descriptors": len(os.listdir(f"/proc/{pid}/fd")),
                      "threads": len(os.listdir(f"/proc/{pid}/task"))})
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        key, *values = line.split()
        if not key.endswith(":"):
            is_map = "bpf-map" in line
            gauges["mappings"] += 1
        elif not is_map:
            for name, keys in (("resident KB", "Rss: Swap:"), ("anonymous KB", "Anonymous: Swap:")):
                gauges[name] += int(values[0]) if key in keys.split() else 0
    return gauges


def map_kilobytes(pid):
    locked = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            fields = dict(line.split(":", 1) for line in path.read_text().splitlines())
            if "map_id" in fields:
                locked[fields["map_id"]] = int(fields["memlock"])
    return sum(locked.values()) // 1024


def used_map_kilobytes(pid):
    """The maps are arrays of a fixed size, so their use is what is not zero, in cache lines."""
    used = 0
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights = line.split()[:2]
            # A ring's data is mapped only for reading, and is all written sooner or later.
            if "bpf-map" not in line or rights[1] != "w":
                continue
            start, end = (int(address, 16) for address in span.split("-"))
            for address in range(start, end, PAGE):
                if (page := os.pread(memory.fileno(), PAGE, address)) != bytes(PAGE):
                    used += sum(page[at:at + 64] != bytes(64) for at in range(0, PAGE, 64))
    return used * 64 // 1024


def read(pid, db):
    gauges = process_gauges(pid)
    # A thread or a child may end at any point of this.
    with suppress(FileNotFoundError, ProcessLookupError):
        for child in children_of(pid):
            gauges["children"] += 1
            gauges.update(process_gauges(child))
    pages, free, size = (db.execute(f"PRAGMA {name}").fetchone()[0]
                         for name in ("page_count", "freelist_count", "page_size"))
    gauges.update({"map KB": map_kilobytes(pid), "map KB in use": used_map_kilobytes(pid),
                   "store KB": (pages - free) * size // 1024})
    return gauges


def trend(name, values):
    """After the warm-up, the median of the last third against that of the first."""
    warm = values[int(len(values) * WARM_UP):]
    third = max(len(warm) // 3, 1)
    early, late = statistics.median_low(warm[:third]), statistics.median_low(warm[-third:])
    slack = SLACK[name] + round(RELATIVE_SLACK.get(name, 0) * early)
    return Trend(early, late, slack, max(values), late - early <= slack)
