"""What a daemon and its children hold, by /proc, and the rule by which that is flat."""
import ctypes
import mmap
import os
import statistics
import struct
from array import array
from collections import Counter, namedtuple
from contextlib import suppress
from pathlib import Path

# By how much the late median may be above the early one.
SLACK = {"anonymous KB": 400, "resident KB": 1000, "mappings": 10, "descriptors": 10,
         "threads": 0, "children": 0, "map KB": 0, "% of the fullest index": 5, "store KB": 500}
# The store holds the last minute, whose churn varies.
RELATIVE_SLACK = {"store KB": 0.15}
WARM_UP = 0.2
LIBBPF = ctypes.CDLL("libbpf.so.1")
# Of struct bpf_map_info: value_size, max_entries and name.
MAP_INFO = struct.Struct("12xII4x16s")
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


def maps_of(pid):
    """The bytes of each BPF map that it has open, by id."""
    maps = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            fields = dict(line.split(":", 1) for line in path.read_text().splitlines())
            if "map_id" in fields:
                maps[int(fields["map_id"])] = int(fields["memlock"])
    return maps


def index_use(map_id):
    """The percentage of a table's index that is taken, or None for another map.

    Only an index is zeroed when its table is drained: entries stay, and caches fill by design.
    It is mapped, because a look-up by system call would make the kernel skip samples.
    """
    fd, info = LIBBPF.bpf_map_get_fd_by_id(map_id), ctypes.create_string_buffer(MAP_INFO.size)
    assert fd >= 0, f"cannot open map {map_id}"
    with open(fd, "rb", 0):
        size = ctypes.c_uint(MAP_INFO.size)
        assert LIBBPF.bpf_obj_get_info_by_fd(fd, info, ctypes.byref(size)) == 0
        value_size, entries, name = MAP_INFO.unpack(info)
        if not name.rstrip(b"\0").endswith(b"_index"):
            return None
        with mmap.mmap(fd, value_size * entries, prot=mmap.PROT_READ) as memory:
            slots = array("Q", memory.read())
    return 100 * (len(slots) - slots.count(0)) // len(slots)


def map_gauges(pid):
    maps = maps_of(pid)
    return {"map KB": sum(maps.values()) // 1024,
            "% of the fullest index": max(use for use in map(index_use, maps) if use is not None)}


def read(pid, db):
    gauges = process_gauges(pid)
    # A thread or a child may end at any point of this.
    with suppress(FileNotFoundError, ProcessLookupError):
        for child in children_of(pid):
            gauges["children"] += 1
            gauges.update(process_gauges(child))
    pages, free, size = (db.execute(f"PRAGMA {name}").fetchone()[0]
                         for name in ("page_count", "freelist_count", "page_size"))
    gauges.update({**map_gauges(pid), "store KB": (pages - free) * size // 1024})
    return gauges


def early_and_late(values):
    """The first and the last third of what follows the warm-up."""
    warm = values[int(len(values) * WARM_UP):]
    third = max(len(warm) // 3, 1)
    return warm[:third], warm[-third:]


def trend(name, values):
    early, late = map(statistics.median_low, early_and_late(values))
    slack = SLACK[name] + round(RELATIVE_SLACK.get(name, 0) * early)
    return Trend(early, late, slack, max(values), late - early <= slack)
