"""A recording of workloads/browsed.S, whose every sample is known."""
import functools
from pathlib import Path

import objdump
from harness import SHARE
from perfdata import Event, Recording

PID, CODE = 10, 0x400000
PERIOD = 1003
BUILD_ID = "b5" * 20
SOURCE = ["if (!table) goto out;", "do sum *= table->a; while (--n);", "delegate();",
          "/* 日本語 cafe\u0301 \x1b[31m\x07 */ idling();", "out: return 0;", "swapped();",
          "identify();", "count_up();"]
# Of main's 1,000 samples, three lines are hot, one is warm and one is neither.
SAMPLES = {"main+0xd": 600, "main+0x8c": 300, "main+0xa": 79, "main+0x11": 20, "main+0x0": 1,
           "busy+0x3": 50, "huge+0x186a0": 5}


@functools.cache
def program(build):
    # A guest can write only to its share.
    source = Path(SHARE or build.directory) / "story.c"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("".join(line + "\n" for line in SOURCE), encoding="utf-8")
    return build("browsed.S", f'-DSOURCE="{source}"', f"-Wl,--build-id=0x{BUILD_ID}")


def address(build, place):
    name, offset = objdump.split(place)
    return objdump.symbol(program(build), name).address + offset


@functools.cache
def code_bias(path):
    return objdump.code_bias(path)


def recording(build, samples=SAMPLES, path=None):
    """`path` is where the program is said to be."""
    result = Recording(Event(period=PERIOD))
    result.comm(PID, "browsed")
    result.mmap(PID, CODE, 0x100000, str(path or program(build)), build_id=BUILD_ID)
    for place, count in samples.items():
        result.sample(pid=PID, ip=CODE + address(build, place) - code_bias(program(build)))
        result.records += result.records[-1:] * (count - 1)
    return result


def body(screen):
    """The lines between the column names and the status line."""
    return screen.lines[2:-1]


def selected(*texts):
    """For Terminal.wait(): the selected line has all these."""
    def met(screen):
        lines = [screen.reversed_in(row) for row in range(1, len(screen.lines) - 1)]
        return any(all(text in f" {line}" for text in texts) for line in lines if line)

    met.__qualname__ = f"selected{texts}"
    return met
