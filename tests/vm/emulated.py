"""Loads the test PMU of pmu/ for a check, and reads what it was asked for."""
import functools
import os
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from harness import TIMEOUT
from vm import abi
from vm.checks import CPUS, PROGRAMS, Machine, register, require_guest

MODULE = PROGRAMS / "memtrace_pmu.ko"
PARAMETERS = Path("/sys/module/memtrace_pmu/parameters")
DEVICES = Path("/sys/bus/event_source/devices")
SHAPES = ("classic", "sapphire", "hybrid", "ibs")
ATOM_CPU = CPUS - 1
# Here unfilled fields are stale, and IBS cannot follow a task.
ON_6_1 = os.uname().release.startswith("6.1.")


@functools.cache
def kallsyms():
    return Path("/proc/kallsyms").read_text()


@functools.cache
def kernel_address(function):
    end = kallsyms().index(f" T {function}\n")
    return int(kallsyms()[end - 16:end], 16)


def module_arguments(**parameters):
    for function in ("perf_event_overflow", "perf_event_output", "perf_callchain"):
        parameters[function] = hex(kernel_address(function))
    return [f"{name}={value}" for name, value in parameters.items()]


class Pmu(ExitStack):
    """The loaded module. Leaving it closes the events that open() made, and unloads it."""

    def __init__(self, shape, **parameters):
        super().__init__()
        require_guest()
        self.shape = shape
        self.is_ibs = shape.startswith("ibs")
        with MODULE.open("rb") as file:
            arguments = " ".join(module_arguments(shape=shape, **parameters))
            abi.syscall(abi.FINIT_MODULE, file.fileno(), arguments.encode(), 0)
        self.callback(self.unload)

    def __repr__(self):
        return self.shape

    def unload(self):
        # The kernel may release a process's last event some time after the process.
        deadline = time.monotonic() + TIMEOUT
        while int(PARAMETERS.with_name("refcnt").read_text()) and time.monotonic() < deadline:
            time.sleep(0.01)
        abi.syscall(abi.DELETE_MODULE, MODULE.stem.encode(), os.O_NONBLOCK)

    def get(self, name):
        return (PARAMETERS / name).read_text().strip()

    def set(self, **parameters):
        for name, value in parameters.items():
            (PARAMETERS / name).write_text(str(value))

    def name_on(self, cpu):
        """The PMU that samples memory on this CPU."""
        if self.shape == "hybrid":
            return "cpu_atom" if cpu == ATOM_CPU else "cpu_core"
        return "ibs_op" if self.is_ibs else "cpu"

    def open(self, name, **fields):
        event = abi.Event(type=int((DEVICES / name / "type").read_text()), **fields)
        self.callback(event.close)
        return event

    def opens(self):
        """Every request so far, with the members that pmu/opens.c prints."""
        found = []
        for line in Path("/proc/memtrace-pmu").read_text().splitlines():
            words = dict(word.split("=") for word in line.split())
            attr = abi.Attr.from_buffer_copy(bytes.fromhex(words.pop("attr")))
            found.append(SimpleNamespace(pmu=words.pop("pmu"), attr=attr,
                                         **{name: int(word, 0) for name, word in words.items()}))
        return found

    def used(self):
        """The events that were on a counter while a script played: no probe is among them."""
        return [request for request in self.opens() if request.offered]


def machine_for(shape):
    """perf chooses its memory events by the CPU's vendor."""
    return Machine("amd" if shape.startswith("ibs") else "intel", quick=True)


def on(*shapes, **parameters):
    """Makes function(pmu, spawn) a check for each shape, with these parameters of the module."""
    def decorate(function):
        for shape in shapes:
            def run(spawn, shape=shape):
                with Pmu(shape, **parameters) as pmu:
                    pmu.callback(spawn.kill_all)
                    function(pmu, spawn)

            name = "-".join([function.__name__, shape,
                             *(f"{name}={value}" for name, value in parameters.items())])
            register(name, run, machine_for(shape))
        return function

    return decorate
