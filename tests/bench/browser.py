"""How soon the browser answers each kind of key, on a profile of a million displayed rows.

The real binary runs on tmux's pty, whose screen is polled, so the times include tmux's own. The
first answer is the first change of the screen; the final screen is the one that the key asks for.
"""
import random
import re
import statistics
import struct
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

# Takes the place of this folder, so that `perfdata` is the writer and not the benchmark.
sys.path[0] = str(Path(__file__).resolve().parent.parent)

from harness import Builder, output_of  # noqa: E402
from perfdata import MEMORY_FIELDS, Event, Recording  # noqa: E402
from tmux import Terminal  # noqa: E402

SITES, PROCESSES = 4000, 250
ROWS = SITES * PROCESSES
RUNS = 5
TARGET_MS = 50
BUILD_ID = "5a" * 20
# L1, LFB, L2, L3 and local RAM, with their usual latencies.
SOURCES = [(0x10268100142, 8), (0x11868100242, 60), (0x10468100442, 20), (0x10668100842, 70),
           (0x11a50101042, 300)]
ALL = f"row 1 of {ROWS}"


def write_loads(program, path):
    """Each process has one sample at each instruction, so each is a row of the default view."""
    event, generator = Event("loads", MEMORY_FIELDS, type=4), random.Random(1)
    recording, code, heap = Recording(event), 0x400000, 0x10000000
    recording.build_id(str(program), BUILD_ID)
    # Its code has the same address and file offset.
    first = code + min(int(line.split()[0], 16) for line in output_of("nm", program).splitlines()
                       if " site_" in line)
    for pid in range(100, 100 + PROCESSES):
        recording.comm(pid, "server", exec=True)
        recording.mmap(pid, code, 0x100000, str(program))
        recording.mmap(pid, heap, 0x10000000, "[heap]", prot="rw-")
        recording.sample(pid=pid)
        # Recording.sample() would take ten times as long.
        start = recording.records.pop()[:16]
        for site in range(SITES):
            data_src, latency = generator.choice(SOURCES)
            recording.records.append(start + struct.pack(
                "QIIQQQQQQ", first + 4 * site, pid, pid, recording.tick(), heap + 64 * site, 0,
                event.period, latency + generator.randrange(latency), data_src))
        recording.round()
    return recording.write(path)


class Stopwatch:
    def __init__(self, terminal):
        self.terminal = terminal
        self.times = defaultdict(list)

    def look(self):
        return "\n".join(self.terminal.tmux("capture-pane", "-p"))

    def press(self, what, key, final=None):
        """`final` is a pattern; with None, only the first answer is waited for."""
        before, first, start = self.look(), None, time.monotonic()
        self.terminal.press(key)
        while True:
            screen, now = self.look(), time.monotonic() - start
            if screen != before:
                first = first or now
                if not final or (re.search(final, screen) and "Sorting" not in screen):
                    break
            assert now < 60, f"{what}:\n{screen}"
            time.sleep(0.0005)
        self.times[what].append((1000 * first, final and 1000 * now))

    def enter(self, what, text, final=None):
        self.terminal.type(text)
        self.terminal.wait(lambda screen: screen.lines[-1].endswith(f": {text}"))
        self.press(what, "Enter", final)

    def sort(self, what, keys, final=None):
        self.press("open a menu or prompt", "s", "Other keys")
        self.terminal.press("End", "Enter")
        self.enter(what, keys, final)


def move(watch):
    watch.press("End, just after a sort", "End", f"row {ROWS} of")
    watch.press("move a line", "Up", f"row {ROWS - 1} of")
    watch.press("move a page", "PPage", r"row 9999[0-8]\d of")
    watch.press("Home", "Home", ALL)
    for row in range(2, 12):
        watch.press("move a line", "Down", f"row {row} of")
    watch.press("move a page", "NPage", r"row [3-9]\d of")
    watch.press("Home", "Home", ALL)


def look_into_row(watch):
    for what, key, final in (("annotate", "a", r"movb"), ("the row's menu", "m", "Exit"),
                             ("details and notes", "i", "Mean cycles"), ("help", "h", "Move up")):
        watch.press(what, key, final)
        watch.press("back", "Left", f"(?s)^(?!.*{final}).*row 1 of")


def zoom_and_filter(watch):
    for what, key, rows in (("zoom, to 4,000 rows", "P", SITES), ("zoom, to all rows", "d", ROWS),
                            ("zoom, to all rows", "v", ROWS)):
        watch.press(what, key, rf"(?s)of {rows}\b.*Zoom:")
        watch.press("zoom out", "Left", f"(?s)^(?!.*Zoom:).*{ALL}")
    watch.press("open a menu or prompt", "/", "Filter:")
    watch.enter("filter", "site_12", r"(?s)row \d+ of \d{5}\b.*Filter: site_12")
    watch.press("undo the filter", "Left", f"of {ROWS}")


def sort(watch):
    watch.sort("sort, to 1,000 rows", "symbol", r"row 1 of 1000\b")
    watch.sort("sort, to one row", "dso", r"row 1 of 1\b")
    watch.press("menu of a row of all samples", "m", "Exit")
    watch.press("back", "Left", "^(?![^$]*Exit)")
    watch.sort("sort, to all rows, by 2 keys", "pid,symbol_iaddr", ALL)
    watch.sort("sort, not waited for", "+p99")
    watch.press("a key while it sorts", "Down", f"row 2 of {ROWS}")
    watch.sort("sort, to all rows, by 9 keys", "+dso", ALL)


def main(memtrace):
    with tempfile.TemporaryDirectory() as name:
        program = Builder(Path(name))("many_sites.c", f"-Wl,--build-id=0x{BUILD_ID}")
        path = write_loads(program, Path(name) / "loads.data")
        start = time.monotonic()
        with closing(Terminal(Path(memtrace).resolve(), "report", "--tui", "-i", path,
                              size=(160, 50))) as terminal:
            terminal.wait(ALL)
            print(f"{ROWS:,} rows, loaded and shown in {time.monotonic() - start:.1f} s; "
                  f"{RUNS} rounds; target: a first answer within {TARGET_MS} ms")
            watch = Stopwatch(terminal)
            for _ in range(RUNS):
                for part in move, look_into_row, zoom_and_filter, sort:
                    part(watch)
    print(f"{'ms':32}{'first answer':>16}{'final screen':>16}\n{'':32}" + "  median   worst" * 2)
    for what, times in watch.times.items():
        firsts, finals = zip(*times)
        figures = [f"{statistics.median(column):8.0f}{max(column):8.0f}" if all(column) else ""
                   for column in (firsts, finals)]
        print(f"{what:32}{figures[0]}{figures[1]:16}  "
              f"{'met' if max(firsts) <= TARGET_MS else 'MISSED'}")


if __name__ == "__main__":
    main(sys.argv[1])
