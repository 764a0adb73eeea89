"""Runs actor.c, whose builds differ only in their names, and checks whose names memtrace gave."""
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from containers import wait_until
from harness import WORKLOADS, checked_report, read_line, rows, user_rows
from live import FAULTS, STALL, Live, go, needs_sys_admin

# As in refault.h.
FAULTS_EACH = 50
SYS_PPOLL = 271
# Of 10 ms each: more than the longest time between two drains.
TURNS_TO_DRAIN = 30
KEYS = ("-s", "pid,symbol,dso,variable")
SOURCES = {"faults": FAULTS, "stalls": (*STALL, "--freq", 2000)}
FEW_DESCRIPTORS = ("prlimit", f"--nofile={56 + 3 * os.cpu_count()}")
PRIVILEGES = pytest.mark.parametrize("privileged", [True, False], ids=["root", "no map_files"])
UNSTEPPED = pytest.mark.real_cpu("emulation has too few breakpoints to step through several builds")
STEPS = ["faults", pytest.param("stalls", marks=UNSTEPPED)]
NO_MAP_FILES = ("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore,-dac_read_search")


def actor(build, prefix, *flags):
    """Not position-independent, so that all of them have their code at one address.

    Without DWARF, GNU ld would give them one build id too.
    """
    return build("actor.c", WORKLOADS / "statics.c", f"-DPREFIX={prefix}", "-no-pie",
                 *(flags or ["-g"]), name="app")


def library(build, prefix, *flags):
    return build("statics.c", "-shared", "-fPIC", f"-DPREFIX={prefix}", *flags,
                 name=f"lib{prefix}.so")


def prefix_for(privileged):
    """Unless privileged, one under which neither map_files nor a file handle can be opened."""
    return () if privileged or needs_sys_admin() else NO_MAP_FILES


def rounds(event, **wanted):
    """How often each build took the `faults` step with every function and variable named."""
    counts = Counter()
    for row in rows(event, **wanted):
        prefix, _, section = (row["symbol"] or "").partition("_touch_")
        if section and row["variable"] == f"{prefix}_{section}":
            counts[prefix] += row["samples"]
    return {prefix: count / (3 * FAULTS_EACH) for prefix, count in counts.items()}


def counters(event, **wanted):
    """The builds that have a `stalls` step to their name. Each must have its own variable."""
    found = {(row["symbol"], row["variable"]) for row in user_rows(event, **wanted)
             if (row["symbol"] or "").endswith("_count")}
    assert all(variable == symbol.replace("_count", "_bss") for symbol, variable in found), found
    return {symbol.removesuffix("_count") for symbol, _ in found}


def watch(memtrace, spawn, *target, **options):
    return Live(memtrace, spawn, *FAULTS, *KEYS, *target, **options)


def stored_event(memtrace, store):
    text = memtrace.run("report", "-i", store, "--format", "json", *KEYS).stdout
    (event,) = checked_report(text)["events"]
    return event


def advance(process):
    """Takes it from a `wait` step to the next `ready`."""
    go(process)
    assert read_line(process) == "ready"


def open_files(live):
    """The (device, inode) of each of memtrace's descriptors."""
    found = set()
    for link in Path(f"/proc/{live.pid}/fd").iterdir():
        try:
            found.add(identity(link))
        except FileNotFoundError:
            pass
    return found


def identity(path):
    status = os.stat(path)
    return status.st_dev, status.st_ino


def sleeps_in_loop(task):
    with suppress(FileNotFoundError, ProcessLookupError):
        return (task / "syscall").read_text().startswith(f"{SYS_PPOLL} ")
    return False


def wait_until_held(live, *paths):
    wanted = set(map(identity, paths))
    wait_until(lambda: wanted <= open_files(live), f"memtrace held {paths}")
    # It has read, and perhaps copied, what it opened once it is back in its loop.
    wait_until(lambda: any(map(sleeps_in_loop, Path(f"/proc/{live.pid}/task").iterdir())),
               f"memtrace had read {paths}")


def catch_up(live, turns=3):
    """Waits until memtrace has slept in its loop so often. Each turn reads the records so far."""
    sleeps = set()

    def has_slept():
        status = Path(f"/proc/{live.pid}/status").read_text()
        if sleeps_in_loop(Path(f"/proc/{live.pid}")):
            sleeps.add(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[1])
        return len(sleeps) >= turns

    wait_until(has_slept, "memtrace caught up")
