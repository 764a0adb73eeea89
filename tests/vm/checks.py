"""What the checks that run inside QEMU share. test_guest.py boots the guests.

They do without pytest, which takes 20 s to start under emulation.
"""
import functools
import importlib
import json
import os
import shutil
import sys
import time
import traceback
from collections import namedtuple
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import Memtrace, Spawner

CPUS = 3
MARK = "memtrace.guest=1"
PROGRAMS = Path("/run/programs")
# guest_cgroups comes last, because it leaves the perf_event controller on cgroup v1.
MODULES = ("guest", "guest_pmu", "guest_perf", "guest_samples", "guest_sources",
           "guest_branches", "guest_stacks", "guest_targets", "guest_recordings", "guest_daemon",
           "guest_cgroups")

# Checks that name the same machine share a boot. A quick one does without the kernel's hardening.
Machine = namedtuple("Machine", "vendor kernel_arguments quick", defaults=("", False))
Check = namedtuple("Check", "run machine")
CHECKS = {}

memtrace = Memtrace(PROGRAMS / "memtrace")


def require_guest():
    if MARK not in Path("/proc/cmdline").read_text().split() or not Path("/run/vm/job").exists():
        sys.exit("these checks change the whole machine; run test_guest.py instead")


def register(name, function, machine):
    def guarded(spawn):
        require_guest()
        function(spawn)

    assert name not in CHECKS, name
    CHECKS[name] = Check(guarded, machine)


def all_checks():
    for module in MODULES:
        importlib.import_module(f"vm.{module}")
    return CHECKS


@contextmanager
def setting(path, value):
    require_guest()
    before = Path(path).read_text()
    Path(path).write_text(str(value))
    try:
        yield
    finally:
        Path(path).write_text(before)


def on_cpu(cpu):
    return ("taskset", "-c", cpu)


@functools.cache
def kernel_log():
    return os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)


def assert_kernel_is_content():
    """It has warned of no bug since the last look."""
    log = ""
    with suppress(BlockingIOError):
        while True:
            log += os.read(kernel_log(), 8192).decode().partition(";")[2]
    assert "WARNING: CPU" not in log and "BUG: " not in log, log


def failure_of(function):
    """None, or a traceback with the values that the check saw."""
    spawn = Spawner()
    try:
        function(spawn)
        assert_kernel_is_content()
    except Exception as error:
        trace = traceback.TracebackException.from_exception(error, capture_locals=True)
        return "".join(line[:4000] for line in trace.format())
    finally:
        spawn.kill_all()
    return None


def main(share):
    """Runs the checks that the share names, and leaves their failures there."""
    require_guest()
    share = Path(share)
    # Unlike the share, this is quick, and open to other users.
    shutil.copytree(share / "programs", PROGRAMS)
    checks, results = all_checks(), {}
    os.chdir(share)
    for name in json.loads((share / "wanted.json").read_text()):
        start = time.monotonic()
        results[name] = failure_of(checks[name].run)
        (share / "results.json").write_text(json.dumps(results))
        print(f"{time.monotonic() - start:5.1f} s  {name}", flush=True)
