"""What workloads/call_tree.c must give, on this machine or in a guest."""
from collections import Counter
from itertools import product

from harness import rows

ENTRY = ("main", "_start")


def chains(event, **wanted):
    """Samples by callers and cause of truncation. Names in libc depend on its debug files."""
    found = Counter()
    for row in rows(event, **wanted):
        for chain in row["callers"]:
            names = tuple(name for name in chain["frames"]
                          if name and not name.startswith("__libc_start"))
            found[names, chain["truncated"]] += chain["samples"]
    return found


def through(turns):
    return ("branch", *(name for turn in turns for name in (turn, "branch")))


def tree(depth, rounds):
    """The chains of fill()."""
    return Counter({((*through(turns), *ENTRY), None): rounds * (1 + turns.count("right"))
                    for turns in product(("left", "right"), repeat=depth)})


def under_read(event):
    """The samples in the kernel that have its frames from vfs_read() on, and then the program's."""
    return sum(count for (names, cut), count in chains(event, dso="[kernel.kallsyms]").items()
               if not cut and "vfs_read" in names and names[-3:] == ("slurp", *ENTRY)
               and names[-4].endswith("read") and names[-5].startswith("entry_SYSCALL_64"))
