"""Debian's own programs give reports that objdump and perf agree with."""
import functools
import random
import re
import subprocess
from collections import Counter, namedtuple
from pathlib import Path

import pytest

import objdump
from harness import EMULATED, all_samples, output_of, rows, samples

PYTHON = """
table = {key * 2654435761 % 2**32: key for key in range(300000)}
keys = sorted(table)
for _ in range(6):
    sum(map(table.__getitem__, keys))
"""
SQL = """
CREATE TABLE t(key INTEGER PRIMARY KEY, value);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 250000)
INSERT INTO t SELECT i * 7919 % 1000003, i FROM n;
CREATE TABLE sums AS SELECT sum(a.value * 3 + b.value % 7) FROM t a JOIN t b ON b.key = a.value;
"""
FREQUENCY = 250 if EMULATED else 4000
# An emulator interrupts these programs only after branches, some of which a load is fused with.
LEAST_AT_ACCESSES = 0.02 if EMULATED else 0.25
SURE_OPS = {"load"} if EMULATED else {"load", "store"}

Run = namedtuple("Run", "command dso event")


def python_command(_):
    return ["/usr/bin/python3", "-c", PYTHON]


def sqlite_command(_):
    return ["/usr/bin/sqlite3", "-init", "/dev/null", ":memory:", SQL]


def xz_command(directory):
    generator = random.Random(1)
    words = [generator.randbytes(generator.randint(1, 5)).hex() for _ in range(20000)]
    text = directory / "words.txt"
    text.write_text(" ".join(generator.choices(words, k=150000)))
    return ["/usr/bin/xz", "--keep", "--force", "--threads=1", text]


PROGRAMS = {"python3": (python_command, r"python3\.\d+"),
            "sqlite3": (sqlite_command, r"libsqlite3\.so.*"),
            "xz": (xz_command, r"liblzma\.so.*")}


@pytest.fixture(scope="module", params=PROGRAMS)
def run(request, memtrace, tmp_path_factory):
    make_command, dso = PROGRAMS[request.param]
    command = make_command(tmp_path_factory.mktemp(request.param))
    event = memtrace.event("-e", "stall", "--freq", FREQUENCY, "-s",
                           "dso,symbol,symbol_iaddr,insn,op,variable", "--", *command,
                           stdin=subprocess.DEVNULL)
    return Run(command, re.compile(dso), event)


def files_of(program):
    """The program and its libraries, by the names that reports give them."""
    paths = [program, *re.findall(r"(/\S+) \(0x", output_of("ldd", program))]
    return {path.name: path for path in (Path(path).resolve() for path in paths)}


@functools.cache
def code_of(path):
    return objdump.disassemble(path)


@functools.cache
def names_of(path):
    """Its dynamic symbols, else its own, else those of its installed debug file."""
    names = objdump.symbols(path)
    for build_id in re.findall(r"Build ID: (\w+)", output_of("readelf", "--notes", path)):
        debug = Path("/usr/lib/debug/.build-id", build_id[:2], f"{build_id[2:]}.debug")
        if debug.exists():
            names = objdump.symbols(debug) | names
    return names | objdump.symbols(path, dynamic=True)


def addresses_of(path, place):
    """Where a symbol_iaddr may be: versions of a function share its name."""
    name, offset = objdump.split(place)
    if name == path.name:
        return [offset]
    if name.endswith("@plt"):
        # The first call through a lazy entry pushes its number.
        stubs = output_of("objdump", "--disassemble", "--section=.plt", path)
        return [int(start, 16) + offset
                for start in re.findall(rf"^(\w+) <{re.escape(name)}>:", stubs, re.M)]
    return [symbol.address + offset for symbol in names_of(path)[name] if offset < symbol.size]


def totals(some_rows, key):
    counts = Counter()
    for row in some_rows:
        counts[row[key]] += row["samples"]
    return counts


def test_the_report_is_sensible(run):
    event = run.event
    in_user_mode = all_samples(event) - event["kernel_samples"]
    at_accesses = event["samples"] - event["kernel_samples"]
    print(f"{run.command[0]}: {at_accesses / in_user_mode:.0%} of {in_user_mode} at accesses")
    assert in_user_mode >= 500
    assert LEAST_AT_ACCESSES <= at_accesses / in_user_mode < 1
    assert event["cases"]["undecoded"] <= event["kernel_samples"] + in_user_mode / 100

    own = rows(event, dso=run.dso)
    assert samples(event, dso=run.dso) >= at_accesses / 2
    assert SURE_OPS <= set(totals(own, "op"))
    regions = totals(own, "variable")
    least = 1 if EMULATED else sum(regions.values()) / 3
    assert regions["[heap]"] + regions["[anon]"] >= least, regions


def test_every_row_is_an_access_to_objdump(run):
    files = files_of(run.command[0])
    checked, wrong = 0, []
    for row in run.event["rows"]:
        if row["dso"] is None or not row["dso"].startswith("["):
            path = files[row["dso"]]
            code = code_of(path)
            candidates = [objdump.Instruction(address, code[address])
                          for address in addresses_of(path, row["symbol_iaddr"]) if address in code]
            checked += 1
            if not row["op"] or row["op"] not in [instruction.op for instruction in candidates]:
                wrong.append((row, candidates))
    assert checked >= 20
    assert wrong == []


def perf_samples(command, directory):
    """(dso, symbol, file offset) of each user-mode sample."""
    data = directory / "perf.data"
    output_of("perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
              "-e", "cpu-clock:u", "-F", FREQUENCY, "-o", data, "--", *command)
    script = output_of("perf", "script", "-i", data, "-F", "ip,sym,dso", "--show-mmap-events")
    mappings = re.findall(r"\[0x(\w+)\(0x(\w+)\) @ (\w+) .*\]: r-xp (.+)", script)
    bias = {path: int(start, 16) - int(offset, 16) for start, _, offset, path in mappings}
    return [(Path(path).name, symbol, int(address, 16) - bias.get(path, 0))
            for address, symbol, path in re.findall(r"^ *([0-9a-f]+) (.+) \((.+)\)$", script, re.M)]


@pytest.mark.real_cpu("it judges which function the CPU waits in")
@pytest.mark.quiet("it compares the CPU time of two runs")
def test_perf_finds_the_same_hot_code(run, tmp_path):
    theirs = perf_samples(run.command, tmp_path)
    dso = Counter(dso for dso, _, _ in theirs).most_common(1)[0][0]
    user_rows = [row for row in run.event["rows"] if not row["dso"].startswith("[")]
    assert totals(user_rows, "dso").most_common(1)[0][0] == dso
    assert run.dso.fullmatch(dso)

    # These binaries are stripped, so perf's samples are put in functions by the unwind tables.
    path = files_of(run.command[0])[dso]
    function_at = objdump.function_finder(path)
    bias = objdump.code_bias(path)
    by_perf = Counter(function_at(offset + bias) for name, _, offset in theirs if name == dso)
    own = rows(run.event, dso=dso)
    symbol = totals(own, "symbol").most_common(1)[0][0]
    (start,) = {function_at(address) for row in own if row["symbol"] == symbol
                for address in addresses_of(path, row["symbol_iaddr"])}
    print(f"{dso}: {symbol} is at {start:#x}; perf has", by_perf.most_common(3))
    # perf also counts the time at no access, so close rivals may change places.
    assert by_perf[start] >= max(by_perf.values()) / 2
    perf_names = {name for where, name, offset in theirs
                  if where == dso and function_at(offset + bias) == start}
    assert symbol in {f"{dso}+{start:#x}", *perf_names}
