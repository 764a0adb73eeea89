"""Input at each limit of docs/limits.md is taken, and past it is refused cheaply and by name."""
import json
import os
import pty
import re
import shutil
import sqlite3
import struct
import subprocess
import time
import uuid
from contextlib import closing
from pathlib import Path

import pytest

import perfdata
from daemon import daemon_fixture  # noqa: F401
from harness import ROOT, TIMEOUT, checked_report
from perfdata import BASIC_FIELDS, MEMORY_FIELDS, Event, Recording
from runtime_state import Host
from serving import body_of, connect, fetch

MIB = 1 << 20
UNITS = {"KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30}
ROWS = [line.split(" | ") for line in (ROOT / "docs/limits.md").read_text().splitlines()
        if line.startswith("| ")]
PID, CODE, BUILD_ID = 10, 0x400000, "0c" * 20
NO_PID = 2**22 + 1
# Over ten times what the slowest case takes.
CPU_SECONDS = 20


def row_of(what):
    """The one row of the manual that begins so."""
    (row,) = [row for row in ROWS if row[0][2:] == what] or \
             [row for row in ROWS if row[0][2:].startswith(what)]
    return row


def limit(what, which=0):
    number, unit = re.findall(r"(\d(?:[\d,]*\d)?) ?([KMG]iB)?", row_of(what)[1])[which]
    return int(number.replace(",", "")) * UNITS.get(unit, 1)


@pytest.fixture
def capped(memtrace, request, tmp_path):
    """Runs memtrace in `tmp_path`, with `memory` MiB for its data."""
    def run(*args, memory=64, more_caps=(), inside=(), **options):
        caps = [f"--cpu={CPU_SECONDS}", f"--fsize={512 * MIB}", *more_caps]
        if not request.config.getoption("sanitized"):
            caps.append(f"--data={memory * MIB}")
        return memtrace.run(*args, prefix=(*inside, "prlimit", "--stack=8388608", *caps),
                            cwd=tmp_path, **options)

    return run


def reported(capped, path, key, *args, **options):
    """The samples by a key, and the notes."""
    report = checked_report(
        capped("report", "-i", path, "-s", key, "--format", "json", *args, **options).stdout)
    return ({row[key]: row["samples"] for event in report["events"] for row in event["rows"]},
            "\n".join(report["notes"]))


def sparse(path, size, start=b""):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def one_sample(*events, **features):
    recording = Recording(*events, **features)
    recording.comm(PID, "server")
    recording.sample(pid=PID, ip=CODE)
    return recording


# The command line, settings and secrets

def repeated(option, values):
    return [word for value in values for word in (option, value)]


OPTIONS = {
    "pids for": lambda n: ("-p", ",".join(str(NO_PID + i) for i in range(n))),
    "a CPU's number": lambda n: ("-C", n),
    "a time for": lambda n: ("-d", f"{n * 366}d", "--retain", f"{n * 366}d"),
    "`--freq`": lambda n: ("--freq", n),
    "`-c`": lambda n: ("-c", n),
    "`--ldlat`": lambda n: ("--ldlat", n),
    "`--table-size`": lambda n: ("--table-size", n),
    "`--interval`": lambda n: ("--interval", f"{n}h"),
    "the URL of": lambda n: ("--push", "http://127.0.0.1/".ljust(n, "a")),
    "`--push-service`": lambda n: ("--push-service", "a" * n, "--push-tenant", "a" * n),
    "the value of a": lambda n: ("--push-label", "key=" + "a" * n),
    "labels": lambda n: repeated("--push-label", (f"key{i}=a" for i in range(n))),
    "`--push-backlog`": lambda n: ("--push-backlog", n),
    "`--push-containers`": lambda n: ("--push-containers", n),
}


@pytest.mark.parametrize("what", OPTIONS)
def test_an_option(capped, what):
    """Options are checked in order, so the last one's complaint shows that the others passed."""
    most = limit(what, 1 if what in ("`--table-size`", "`--interval`") else 0)

    def complaint(count):
        return capped("daemon", *OPTIONS[what](count), "--budget", "last", status=2).stderr

    assert "'last'" in complaint(most)
    assert re.search(rf"(most|to|over|set) {most}(?!\d)", complaint(most + 1))


def test_the_option_that_the_daemon_lacks(capped):
    most = limit("`--alloc-sample`")
    for count, words in ((most, "'last'"), (most + 1, f"to {most},")):
        assert words in capped("record", "--alloc-sample", count, "--freq", "last", status=2).stderr


def test_the_options_that_have_a_least_value(capped):
    size, least, most = limit("`--max-size`"), *re.findall(r"[\d.]+", row_of("`--budget`")[1])
    for option, inside, outside, words in (
            ("--max-size", size, size - 1, f"{size // MIB}M or more"),
            ("--budget", least, least[:-1] + "099", f"from {least} "),
            ("--budget", most, most + ".01", f"to {most},")):
        assert "'last'" in capped("daemon", option, inside, "--freq", "last", status=2).stderr
        assert words in capped("daemon", option, outside, status=2).stderr


def test_the_keys_for_one_action(memtrace, tmp_path):
    """The file is read in order, so the last line's complaint shows that the first passed."""
    most, path = limit("keys for one action"), tmp_path / "memtrace/keys"
    path.parent.mkdir()
    data = one_sample().write(tmp_path / "perf.data")
    master, slave = pty.openpty()
    with open(master, "rb"), open(slave, "wb") as tty:
        for count, words in ((most, ":2: unknown action"), (most + 1, f"at most {most} keys")):
            path.write_text("up =" + "".join(f" F{i + 1}" for i in range(count)) + "\nwrong = x")
            result = subprocess.run(
                memtrace.command("report", "-i", data, "--tui"), stdin=tty, stdout=tty,
                stderr=subprocess.PIPE, text=True, timeout=TIMEOUT,
                env=os.environ | {"TERM": "xterm", "XDG_CONFIG_HOME": str(tmp_path)})
            assert result.returncode == 1 and words in result.stderr


# Each makes the daemon fail before it samples: if not for the file, then for the pid.
DAEMON = ("daemon", "--store", "host.db", "-p", NO_PID)
PUSH = ("--push", "https://127.0.0.1:1")
FILES = {
    "--config": ("the daemon's", (), b"interval = 5s", "64 KiB"),
    "--token-file": ("`--token-file`", ("--listen", "127.0.0.1:0"), b"t" * 32, "4096 bytes"),
    "--push-credentials": ("`--token-file`", PUSH, b"user:password", "4096 bytes"),
    "--push-ca": ("`--push-ca`", PUSH, b"-----BEGIN CERTIFICATE-----", "16 MiB"),
}


@pytest.mark.parametrize("option", FILES)
def test_a_file_of_the_daemon(capped, tmp_path, option):
    what, others, text, words = FILES[option]

    def complaint(path):
        return capped(*DAEMON, *others, option, path, status=1, memory=256).stderr

    path = tmp_path / "file"
    path.write_bytes(text.ljust(limit(what), b"\n"))
    assert str(NO_PID) in complaint(path)
    path.write_bytes(text.ljust(limit(what) + 1, b"\n"))
    assert words in complaint(path)
    assert words in complaint(sparse(path, 1 << 40, text))
    os.mkfifo(tmp_path / "fifo")
    for endless in ("/dev/zero", "fifo"):
        assert "regular file" in complaint(endless)


# perf.data

def test_what_is_no_recording_is_not_read_to_its_end(capped, tmp_path):
    for path in ("/dev/zero", sparse(tmp_path / "zeros", 1 << 40)):
        assert re.search("is not a .*perf.data", capped("report", "-i", path, status=1).stderr)


def piped_events(count, ids):
    recording = Recording()
    attr, start = recording.attr(recording.events[0]), b"PERFILE2" + recording.words(16)
    recording.sample(pid=PID, ip=CODE, identifier=perfdata.FILLER)
    return b"".join([start, *(recording.framed(perfdata.HEADER_ATTR,
                                               attr + recording.words(perfdata.FILLER) * ids(i))
                              for i in range(count)), *recording.records])


@pytest.mark.parametrize("what, make", [
    ("events", lambda n: piped_events(n, lambda _: 1)),
    ("event ids", lambda n: piped_events(-(-n // 8000), lambda i: min(8000, n - 8000 * i)))],
    ids=["events", "ids"])
def test_events_and_their_ids(capped, tmp_path, what, make):
    path = tmp_path / "perf.data"
    path.write_bytes(make(limit(what)))
    assert sum(reported(capped, path, "comm", memory=256)[0].values()) == 1
    path.write_bytes(make(limit(what) + 1))
    assert f"more than {limit(what)} {what}" in capped("report", "-i", path, status=1).stderr


def test_a_section_of_the_header(capped, tmp_path):
    most = limit("a section of the header")
    for size in (most, most + 1):
        path = one_sample(cmdline=bytes(size)).write(tmp_path / "perf.data")
        found, notes = reported(capped, path, "comm")
        assert found == {"server": 1} and "damaged" not in notes
        assert (f"over {most // MIB} MiB" in notes) == (size > most)


def test_damage_in_a_row(capped, tmp_path):
    most, recording = limit("damage in a row"), one_sample()
    path = tmp_path / "perf.data"
    for size, expected in ((most, 4), (most + 8, 1), (1 << 40, 1)):
        start = recording.to_bytes(pipe=True)
        with sparse(path, len(start) + size, start).open("ab") as file:
            file.write(recording.records[-1] * 3)
        found, notes = reported(capped, path, "comm")
        assert found == {"server": expected}
        assert (f"over {most // MIB} MiB in a row" in notes) == (size > most)


@pytest.mark.parametrize("pipe", [False, True])
def test_a_pipe_that_never_ends(capped, spawn, tmp_path, pipe):
    cat = spawn("cat", one_sample().write(tmp_path / "perf.data", pipe=pipe), "/dev/zero")
    found, _ = reported(capped, "-", "comm", stdin=cat.stdout,
                        env=os.environ | {"TMPDIR": str(tmp_path)})
    assert found == {"server": 1}


@pytest.mark.parametrize("is_finished", [True, False])
def test_the_copy_of_a_pipe_leaves_room(capped, spawn, tmp_path, is_finished):
    percent, room = limit("the copy of such a file", 0 if is_finished else 1), 4 * MIB
    start, most = bytearray(one_sample().to_bytes()), room // 100 * percent
    if not is_finished:
        start[48:56] = bytes(8)
    (tmp_path / "small").mkdir()
    small = dict(env=os.environ | {"TMPDIR": "small"}, inside=(
        "unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size={room} none small && exec "$@"',
        "sh"))

    def piped(size):
        return spawn("cat", sparse(tmp_path / f"{size}.data", size, start)).stdout

    assert reported(capped, "-", "comm", stdin=piped(most), **small)[0] == {"server": 1}
    for size in (most + 1, 1 << 40):
        assert f"over {percent}% of the free room" in capped(
            "report", "-i", "-", stdin=piped(size), status=1, **small).stderr


def test_zstd_data_that_expands_without_bound(capped, tmp_path):
    recording = one_sample()
    filler = recording.framed(perfdata.FINISHED_INIT, bytes(65520)) * 256
    frame = subprocess.run(["zstd", "-1"], input=filler, capture_output=True, check=True).stdout
    recording.records += [recording.framed(perfdata.COMPRESSED, frame)] * 4000
    found, notes = reported(capped, recording.write(tmp_path / "perf.data"), "comm")
    assert found == {"server": 1} and f"over {limit('expansion of')} times" in notes


def test_a_directory_with_a_file_for_each_of_many_cpus(capped, tmp_path):
    recording = one_sample()
    (tmp_path / "perf.data").mkdir()
    recording.write(tmp_path / "perf.data/data")
    for cpu in range(200):
        (tmp_path / f"perf.data/data.{cpu}").write_bytes(recording.records[-1])
    assert reported(capped, "perf.data", "comm", more_caps=["--nofile=64:"])[0] == {"server": 201}


def test_a_list_of_kernel_symbols_that_never_ends(capped, spawn, tmp_path):
    recording = Recording()
    recording.kernel()
    recording.sample(ip=0xffffffff81000010)
    report = ("report", "-i", recording.write(tmp_path / "perf.data"), "--kallsyms")
    endless = spawn("yes", "ffffffff81000000 D " + "a" * 900).stdout
    assert f"over {limit('`--kallsyms`') // MIB} MiB" in capped(*report, "/dev/stdin", status=1,
                                                                stdin=endless).stderr
    assert "lists no kernel function" in capped(*report, "/dev/zero", status=1).stderr


def test_mappings_and_forks_cost_no_more_than_their_number(capped, tmp_path):
    """A database can have so many mappings. To copy them all each time would take minutes."""
    recording, count = Recording(Event(fields=MEMORY_FIELDS)), 400000
    recording.mmap(PID, 0, 4096, "/data", prot="rw-")
    model = recording.records.pop()
    recording.records += [model[:16] + struct.pack("<Q", 8192 * page) + model[24:]
                          for page in range(count, 0, -1)]
    for child in range(100, 1100):
        recording.fork(child, PID)
    for page in (1, count // 2, count):
        recording.sample(pid=child, ip=CODE, addr=8192 * page)
    path = recording.write(tmp_path / "perf.data")
    assert reported(capped, path, "dso_daddr", memory=256)[0] == {"data": 3}


def test_a_note_counts_each_of_many_missing_files_once(capped, tmp_path):
    recording, count = Recording(), 2000
    for i in range(count):
        recording.mmap(PID, CODE + 4096 * i, 4096, f"/gone/{i % (count // 2)}.so", inode=i + 1)
        recording.sample(pid=PID, ip=CODE + 4096 * i)
    _, notes = reported(capped, recording.write(tmp_path / "perf.data"), "symbol", memory=256)
    assert f"0.so, 1.so, 2.so and {count // 2 - 3} more" in notes


def test_a_diff_does_not_take_objects_of_one_name_in_pairs(capped, tmp_path):
    """Each BPF program is an object of the kernel's."""
    recording = Recording()
    recording.kernel()
    for i in range(10000):
        recording.ksymbol(0xffffffffc0000000 + 256 * i, 128, f"bpf_{i}")
        recording.sample(ip=0xffffffffc0000000 + 256 * i)
    path = recording.write(tmp_path / "perf.data")
    diff = json.loads(capped("diff", path, path, "-s", "symbol", "--format", "json",
                             memory=128).stdout)
    assert [row["delta"] for row in diff["events"][0]["rows"]] == [0] * 10000


def test_a_diff_of_many_events(capped, tmp_path):
    path = tmp_path / "perf.data"
    path.write_bytes(piped_events(limit("events") // 2, lambda _: 1))
    diff = json.loads(capped("diff", path, path, "--format", "json", memory=256).stdout)
    assert len(diff["events"]) == limit("events") // 2


# Stores and their stacks

def changed_store(tmp_path, script):
    path = shutil.copyfile(ROOT / "tests/fixtures/format-4.db", tmp_path / "changed.db")
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    return path


def numbers(count):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count})"


@pytest.mark.parametrize("table, column, words", [
    ("code_rows", "period", "too much period or weight"),
    ("events", "lost_dropped", "too many")])
def test_the_sums_of_a_store(capped, tmp_path, table, column, words):
    path = changed_store(tmp_path, f"UPDATE {table} SET {column} = -1")
    assert words in capped("report", "-i", path, status=1).stderr


def test_names_that_outgrow_their_store(capped, tmp_path):
    """A column's default is stored once, and read for each row: a gigabyte here."""
    path = changed_store(tmp_path, f"""
        ALTER TABLE notes DROP COLUMN note; DELETE FROM notes;
        {numbers(10000)} INSERT INTO notes SELECT i, 1 FROM n;
        ALTER TABLE notes ADD COLUMN note DEFAULT '{"n" * 100000}'""")
    assert "notes yields more than" in capped("report", "-i", path, status=1).stderr


def test_the_depth_of_a_stored_stack(capped, tmp_path):
    def with_stack(depth):
        return changed_store(tmp_path, f"""
            CREATE TEMP TABLE last AS SELECT max(id) AS id FROM frames;
            CREATE TEMP TABLE code AS SELECT location_id FROM code_rows WHERE NOT kernel LIMIT 1;
            {numbers(depth)} INSERT INTO frames
              SELECT id + i, location_id, iif(i > 1, id + i - 1, NULL) FROM n, last, code;
            UPDATE code_rows SET frame_id = (SELECT max(id) FROM frames) WHERE id = 1""")

    most = limit("frames in a store")
    folded = capped("report", "-i", with_stack(most), "--format", "folded").stdout
    assert max(line.count(";") for line in folded.splitlines()) >= most
    assert "deeper than any stack" in capped("report", "-i", with_stack(most + 1), status=1).stderr


# Programs

def program(path, name="work", sections=4, program_headers=2, table_bytes=48):
    """An ELF file with one function, at CODE and in its last section."""
    note = struct.pack("<III4s", 4, 20, 3, b"GNU") + bytes.fromhex(BUILD_ID)
    strings = b"\0.symtab\0" + name.encode() + b"\0"
    note_at = 64 + 56 * program_headers
    strings_at = note_at + len(note)
    sections_at = (strings_at + len(strings) + 7) // 8 * 8
    table_at, is_far = sections_at + 64 * sections, sections >= 0xff00

    def section(kind, at, size, link=0, flags=0, name=0):
        return struct.pack("<IIQQQQIIQQ", name, kind, flags, CODE * bool(flags), at, size, link, 0,
                           1, 24 * (kind == 2))

    parts = [struct.pack("<4s3B9xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, 2, 62, 1, CODE, 64,
                         sections_at, 0, 64, 56, program_headers, 64, 0 if is_far else sections, 1),
             struct.pack("<II6Q", 1, 5, 0, CODE, CODE, 64, 64, 4096),
             struct.pack("<II6Q", 4, 4, note_at, 0, 0, len(note), len(note), 4),
             bytes(56 * (program_headers - 2)), note,
             strings.ljust(sections_at - strings_at, b"\0"),
             section(0, 0, sections * is_far), section(3, strings_at, len(strings)),
             section(2, table_at, table_bytes, link=1, name=1), bytes(64 * (sections - 4)),
             section(1, 0, 64, flags=6),
             bytes(24), struct.pack("<IBBHQQ", 9, 0x12, 0, 0xffff if is_far else 3, CODE, 64)]
    return sparse(path, table_at + table_bytes, b"".join(parts))


def name_in(capped, path, **options):
    """What the function of a program() is called, and the notes."""
    recording = Recording()
    recording.mmap(PID, CODE, 4096, str(path), build_id=BUILD_ID)
    recording.sample(pid=PID, ip=CODE + 1)
    (name,), notes = reported(capped, recording.write(path.with_name("perf.data")), "symbol",
                              **options)
    return name, notes


@pytest.mark.parametrize("what, size, words, memory", [
    ("sections of", "sections", lambda n: f"over {n} sections", 256),
    ("program headers", "program_headers", lambda n: f"{n} program headers", 64),
    ("a symbol table", "table_bytes", lambda n: f"symbol table has over {n // MIB} MiB", 64)],
    ids=["sections", "segments", "symbols"])
def test_the_tables_of_a_program(capped, tmp_path, what, size, words, memory):
    most, path = limit(what), tmp_path / "program"
    assert name_in(capped, program(path, **{size: most}), memory=memory) == ("work", "")
    name, notes = name_in(capped, program(path, **{size: most + 1}))
    assert name.startswith("program+0x") and words(most) in notes and "\n" not in notes


def test_a_long_name(capped, tmp_path):
    def shown(name):
        return name_in(capped, program(tmp_path / "program", name))[0]

    most = limit("a symbol's name")
    assert shown("n" * most) == shown("n" * MIB) == "n" * most
    most = limit("a demangled name")
    for length in (most, most + 1):
        # The second argument repeats the first.
        function, argument = "f" * (length - 4004), "A" * 2000
        mangled = f"_Z{len(function)}{function}I2000{argument}S0_Evv"
        expected = f"{function}<{argument}, {argument}>"
        assert len(expected) == length and shown(mangled) == (mangled, expected)[length == most]


@pytest.mark.parametrize("mangled", [
    "_Z1fI" + "P" * 4080 + "iEvv", "_Z1fI" + "F" * 4080 + "iEvv", "_Z1fIX" + "ng" * 2040,
    "_Z1fIi" + "1aIiE" * 180 + "RT_" * 180 + "S1_S3_" * 400 + "Evv",
    "_Z1fIi" + "1aIRT_E" * 580 + "Evv"], ids=range(5))
def test_a_deeply_nested_name_fits_the_stack(capped, tmp_path, mangled):
    assert name_in(capped, program(tmp_path / "program", mangled))[0] == mangled


# Generated code

@pytest.fixture
def generated(capped, spawn, tmp_path):
    """The map of a living process, and what it makes of a sample at CODE."""
    pid = spawn("cat").pid
    path = Path(f"/tmp/perf-{pid}.map")
    recording = Recording(hostname=os.uname().nodename)
    recording.mmap(pid, CODE, 4096, "//anon", time=1)
    recording.sample(pid=pid, ip=CODE, time=time.monotonic_ns())

    def name(**options):
        (found,), notes = reported(capped, recording.write(tmp_path / "perf.data"), "symbol",
                                   **options)
        return found, notes

    path.unlink(missing_ok=True)
    yield path, name
    path.unlink(missing_ok=True)


def test_a_line_of_a_map(generated):
    path, name = generated
    most = limit("the size that a line gives")
    path.write_text(f"{CODE:x} {most - 1:x} " + "n" * 10 * MIB + "\n")
    assert name()[0] == "n" * limit("a name in a map")
    path.write_text(f"{CODE:x} {most:x} work\n")
    assert "Malformed lines" in name()[1]


def test_a_map_with_too_many_lines(generated):
    path, name = generated
    most = limit("lines of a map")
    path.write_text(f"{CODE:x} 8 work\n" + "1 1 a\n" * (most - 1))
    assert name(memory=512)[0] == "work"
    with path.open("a") as file:
        file.write("1 1 a\n")
    assert f"has over {most} lines" in name(memory=512)[1]


def test_a_map_of_a_terabyte(generated):
    path, name = generated
    sparse(path, 1 << 40, f"{CODE:x} 8 work\n".encode())
    assert f"or {limit('bytes that a map') // MIB} MiB" in name()[1]


# Containers

def containers_of(capped, host, tmp_path, cgroups, key="container", **options):
    recording = Recording(Event(fields=BASIC_FIELDS + " cgroup"))
    for number, cgroup in enumerate(cgroups, 2):
        recording.cgroup(number, cgroup)
        recording.sample(pid=PID, ip=CODE, cgroup=number)
    return reported(capped, recording.write(tmp_path / "perf.data"), key, env=host.env,
                    **options)[0]


STATES = {
    "bytes": (("a runtime's", 0), lambda n: '{"Name": "/web"}'.ljust(n), 128),
    "values": (("a runtime's", 1),
               lambda n: '{"Name": "/web", "a": ["\\",[{"' + ",0" * (n - 4) + "]}", 128),
    "levels": (("a runtime's", 2),
               lambda n: '{"Name": "/web", "a": ' + "[" * (n - 1) + "]" * (n - 1) + "}", 64),
    "name": (("a name of a container", 0), lambda n: json.dumps({"Name": "web".ljust(n, "b")}), 64),
}


@pytest.mark.parametrize("kind", STATES)
def test_the_state_of_a_container(capped, tmp_path, kind):
    row, make, memory = STATES[kind]
    host, container = Host(tmp_path), "ab" * 32
    for size, expected, cap in ((limit(*row), "web", memory), (limit(*row) + 1, "abab", 64)):
        host.docker(container, "").write_text(make(size))
        (name,) = containers_of(capped, host, tmp_path, [f"/docker/{container}"], memory=cap)
        assert name.startswith(expected)


def test_many_containers_cost_no_more_than_their_number(capped, tmp_path):
    """To list the kubelet's logs for each would take minutes."""
    host, cgroups = Host(tmp_path), []
    logs = host.path("/var/log/containers/first")
    logs.touch()
    for i in range(10000):
        container = f"{i:012x}".ljust(64, "a")
        os.link(logs, logs.with_name(f"pod{i}_space_web{i}-{container}.log"))
        cgroups.append(f"/kubepods/pod{uuid.UUID(int=i)}/{container}")
    os.utime(logs.parent, (1, 1))
    assert containers_of(capped, host, tmp_path, cgroups, "pod", memory=128) == {
        f"pod{i}": 1 for i in range(10000)}


# The daemon

def test_a_date_far_ahead_at_the_start_empties_no_store(daemon, spawn):
    target = ("-e", "faults", "-p", spawn("cat").pid)
    running = daemon(*target)
    running.await_windows(2)
    assert "no windows for" not in running.stop()
    with closing(sqlite3.connect(running.store)) as db, db:
        db.execute("UPDATE windows SET start_time = start_time - 400 * 86400000000000")
    # The second time, the store's newest windows have the wrong date too.
    for _ in range(2):
        running = daemon(*target, "--retain", "30d")
        running.await_windows(2)
        assert "no windows for 400 d" in running.stop()
        assert running.sql("SELECT min(id) FROM windows") == [(1,)]


def test_short_runs_each_night_keep_to_the_retention(daemon, spawn):
    target = ("-e", "faults", "-p", spawn("cat").pid)
    running = daemon(*target)
    running.await_windows(3)
    running.stop()
    last = running.last_window()
    with closing(sqlite3.connect(running.store)) as db, db:
        db.execute("UPDATE windows SET start_time = start_time - (? - id) * 23 * 3600000000000",
                   (last + 1,))
    running = daemon(*target, "--retain", "1d")
    running.await_windows(1)
    assert "no windows for" not in running.stop()
    assert running.sql("SELECT min(id) FROM windows") == [(last,)]


# HTTP

def test_requests(daemon, spawn, request):
    caps = () if request.config.getoption("sanitized") else ("prlimit", f"--data={1024 * MIB}")
    url = daemon("-e", "faults", "-p", spawn("cat").pid, "--listen", 0, prefix=caps).url
    starts = ("GET /healthz?{} HTTP/1.1", "GET /healthz HTTP/1.1\r\nA: {}")
    about = limit("a request's line")
    for size, statuses in ((about * 3 // 4, (200, 200)), (about, (414, 431))):
        for status, start in zip(statuses, starts):
            sent = start.format("a" * size) + "\r\nHost: localhost\r\n\r\n"
            with connect(url, sent.encode()) as client:
                assert client.recv(12) == f"HTTP/1.1 {status}".encode()
    most = limit("`seconds` of a profile")
    answer = fetch(url, f"/debug/pprof/profile?seconds={most + 1}")
    assert answer.status == 400 and re.search(rf"\b{most}\b", answer.body.decode())
    assert body_of(url, "/healthz") == b"ok\n"


# Output

def test_a_long_list_of_script(capped, tmp_path):
    recording = Recording(Event(fields=BASIC_FIELDS + " branch_stack"))
    recording.sample(pid=PID, ip=CODE, branch_stack=[perfdata.branch(CODE, CODE + 64)] * 1000)
    script = ("script", "-i", recording.write(tmp_path / "perf.data"), "-F", "brstack")
    line = capped(*script).stdout.splitlines()[-1].strip()
    assert line.endswith(" ...") and 4100 < len(line) < 4300
    assert capped(*script, "--format", "json").stdout.count(f"{CODE + 64:#x}") == 1000


def test_the_parts_of_a_page(capped, tmp_path):
    most = limit("events on a page")
    recording = Recording(*(Event(f"event{i}", config=i) for i in range(most + 1)))
    recording.comm(PID, "server")
    for event in recording.events:
        recording.sample(event, pid=PID, ip=CODE)
    for i in range(limit("rows of the first table", 1)):
        recording.sample(pid=PID, ip=CODE + 16 + i)
    path = recording.write(tmp_path / "perf.data")
    for which, options in enumerate(((), ("--limit", 1000000))):
        page = capped("report", "-i", path, "-s", "symbol_iaddr", "--format", "html", *options,
                      memory=256).stdout
        data = json.loads(re.search(r'id="data">(.*)</script>', page, re.S)[1])
        assert len(data["events"]) == most
        rows = data["events"][0]["tables"][0]["rows"]
        assert len(rows) == limit("rows of the first table", which)
