"""Debian's programs at work, and their user stacks according to memtrace and to perf.

A stack is a tuple of (path, file offset), innermost first; a caller's offset lies inside its call.
Nothing here goes by memtrace's names, or by its own idea of which stacks are complete.
"""
import functools
import re
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing, contextmanager

from e2e import objdump
from harness import TIMEOUT, output_of

PYTHON = """
import json, re
records = [{"id": i, "tags": [str(i * k) for k in range(8)]} for i in range(%d)]
for _ in range(6):
    text = json.dumps(sorted(records, key=lambda record: record["tags"][3]))
    records = json.loads(re.sub(r'"(\\d)0', lambda found: '"' + found[1], text))
"""
SQL = """
CREATE TABLE t(key INTEGER PRIMARY KEY, value, name);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
INSERT INTO t SELECT i * 7919 %% 10000019, i, printf('%%x', i * 104729) FROM n;
CREATE INDEX names ON t(name);
CREATE TABLE sums AS SELECT substr(a.name, 1, 3), sum(b.value)
FROM t a JOIN t b ON b.name = a.name GROUP BY 1;
"""
REDIS_CLIENT = """
until [ -S "$0" ]; do sleep 0.01; done
redis-benchmark -s "$0" -n %d -r 100000 -P 16 -t set,get,lpush,zadd -q >/dev/null
redis-cli -s "$0" shutdown nosave
"""
PROGRAMS = ("python3", "sqlite3", "redis-server")
MARK = ("[truncated]", 0)


@contextmanager
def command_of(name, folder, size):
    """A size of 1 takes about a second. The program must be the first one that perf starts: after a
    shell's fork and exec, perf 6.1 fails to unwind in about half of all runs."""
    if name == "python3":
        yield ["/usr/bin/python3", "-c", PYTHON % (30000 * size)]
    elif name == "sqlite3":
        yield ["/usr/bin/sqlite3", "-init", "/dev/null", ":memory:", SQL % (400000 * size)]
    else:
        socket = folder / "redis.socket"
        with subprocess.Popen(["sh", "-c", REDIS_CLIENT % (150000 * size), socket]) as client:
            try:
                yield ["redis-server", "--port", 0, "--unixsocket", socket, "--save", "",
                       "--logfile", "/dev/null"]
            finally:
                client.kill()


def run_under(tool, name, folder, size):
    with command_of(name, folder, size) as command:
        subprocess.run([*map(str, (*tool, "--", *command))], check=True, stdin=subprocess.DEVNULL,
                       timeout=TIMEOUT)


def perf_record(source, data, copy_bytes=8192, hz=1009):
    event = ("cpu-clock", "-F", hz) if source == "stall" else ("minor-faults", "-c", 1)
    return ["perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
            "--mmap-pages", "32M", "-e", *event, "--call-graph", f"dwarf,{copy_bytes}",
            "-o", data]


def of_perf(data, comm):
    script = subprocess.run(["perf", "script", "-i", data, "--no-inline", "--max-stack", "512",
                             "--comms", comm, "-F", "ip,dso"], check=True, capture_output=True,
                            text=True, timeout=TIMEOUT).stdout
    return Counter(tuple((path, int(address, 16))
                         for address, path in re.findall(r"(\w+) \((.+)\)", sample)
                         if path != "[kernel.kallsyms]")
                   for sample in script.split("\n\n") if sample.strip())


def of_store(store, comm, rows="1"):
    """`rows` is a condition on code rows."""
    with closing(sqlite3.connect(store)) as database:
        places = {id: () if kind == "kernel" else (MARK if kind == "mark" else (path, offset),)
                  for id, kind, path, offset in database.execute(
                      "SELECT l.id, kind, coalesce(path, name), offset - (version IS NULL) "
                      "FROM locations l JOIN objects o ON o.id = object_id")} | {None: ()}
        stacks = {None: ()}
        for id, location, caller in database.execute(
                "SELECT id, location_id, caller_id FROM frames ORDER BY id"):
            stacks[id] = places[location] + stacks[caller]
        counts = Counter()
        ours = "context_id IN (SELECT id FROM contexts WHERE comm = :comm)"
        for location, frame, samples in database.execute(
                f"SELECT location_id, frame_id, samples FROM code_rows WHERE {ours} AND {rows} "
                f"UNION ALL SELECT NULL, frame_id, samples FROM other_rows WHERE {ours}",
                {"comm": comm}):
            counts[places[location] + stacks[frame]] += samples
    return counts


def is_file(path):
    """perf calls anonymous memory //anon."""
    return bool(re.match("/[^/]", path or ""))


@functools.cache
def finder_of(path):
    function_at, bias = objdump.function_finder(path), objdump.code_bias(path)
    return lambda offset: function_at(offset + bias)


def function_of(frame):
    path, offset = frame
    return path, finder_of(path)(offset) if is_file(path) else None


@functools.cache
def entries_of(path):
    """The code in which a thread can begin: the file's entry, and where glibc's clones start."""
    entry = int(re.search(r"Entry point address: +(\w+)", output_of("readelf", "-h", path))[1], 16)
    frames = output_of("objdump", "--dwarf=frames,no-follow-links", path)
    outermost = re.findall(r" FDE .* pc=(\w+)\.\.(\w+)\n(?: +DW_CFA.*\n)*? +DW_CFA_undefined: r16",
                           frames)
    return [range(entry, entry + 128), *(range(int(a, 16), int(b, 16)) for a, b in outermost)]


@functools.cache
def is_entry(frame):
    path, offset = frame
    return is_file(path) and any(
        offset + objdump.code_bias(path) in code for code in entries_of(path))


def complete(stacks):
    return Counter({stack: count for stack, count in stacks.items()
                    if stack and is_entry(stack[-1])})


def call_shares(stacks):
    """For each caller and callee, by function, the share of the stacks that have that call."""
    shares = Counter()
    for stack, count in stacks.items():
        functions = list(map(function_of, stack))
        for call in set(zip(functions[1:], functions)):
            shares[call] += count / stacks.total()
    return shares


def side_by_side(memtrace, name, source, folder, size):
    """The stacks that memtrace and perf find in one and the same run of a program."""
    store, data = folder / "stacks.db", folder / "perf.data"
    rate = ("-c", 1) if source == "faults" else ()
    run_under((memtrace, "record", "-g", "-e", source, *rate, "-o", store, "--",
               *perf_record(source, data, 32768)), name, folder, size)
    theirs = of_perf(data, name)
    data.unlink()
    return of_store(store, name, "minor_fault" if source == "faults" else "1"), theirs
