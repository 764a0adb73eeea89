"""Files that Debian's perf records here, against perf's reading and the workloads' known faults."""
import bisect
import os
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

import objdump
import perf
import perfdata
from harness import TIMEOUT, WORKLOADS, checked_report
from perf import KERNEL, counts

FAULTS = "-e page-faults:u -c 1"
# As in family.c, pages_static.c and refault.h.
TOUCHES = {"family": 140, "before": 20, "after": 30, "pages_static": 2502}
REFAULTS = 50


@pytest.fixture(scope="module")
def family(build):
    """Threads that rename themselves, a fork, and an exec."""
    return (build("family.c", "-fno-omit-frame-pointer"), build("pages_static.c"), 1)


@pytest.fixture(scope="module")
def faults(memtrace, family, tmp_path_factory):
    file = perf.record(memtrace, tmp_path_factory.mktemp("faults"), f"{FAULTS} -d --sample-cpu",
                       *family)
    file.samples = file.perf_samples()
    return file


def touches(rows, key="comm"):
    return counts([row for row in rows if row["symbol"] == "touch"], key)


def check(file, fields="comm,pid,tid,dso,ip"):
    """Compares with perf, and returns rows by comm and symbol."""
    expected = file.perf_samples(*perf.NO_NAMES)
    file.check_report(expected, "comm,pid,tid,dso")
    file.check_script(expected, fields)
    report = file.report("comm,symbol")
    assert report["warnings"] == ""
    return perf.rows_of(report)


def test_each_key_alone_and_all_together(faults):
    keys = ["comm", "pid", "tid", "cpu", "dso"]
    faults.check_report(faults.samples, *keys, ",".join(keys))
    faults.check_script(faults.samples, "comm,pid,tid,cpu,dso,ip,addr")


def test_threads_that_rename_a_fork_and_an_exec(faults):
    found = faults.rows("comm,pid,tid,dso,symbol")
    assert touches(found) == TOUCHES
    assert sorted(touches(found, "tid").values()) == [50, 100, 40 + 2502]
    assert sorted(touches(found, "pid").values()) == [150, 40 + 2502]
    assert touches(found, "dso") == {"family": 190, "pages_static": 2502}


def test_code_has_perf_s_names(faults):
    def own(items):
        return [item for item in items if item["dso"] in ("family", "pages_static")
                and item["symbol"] in ("touch", "main", "_start")]

    keys = "dso", "symbol", "symbol_iaddr"
    assert counts(own(faults.rows(",".join(keys))), *keys) == counts(own(faults.samples), *keys)


def test_data_has_names(faults):
    assert touches(faults.rows("symbol,variable"), "variable") == {
        "left": 1001, "right": 1501, "[anon]": 190}
    found = touches(faults.rows("symbol,symbol_daddr", "--comms", "pages_static"), "symbol_daddr")
    assert found == {f"{name}+{page * 4096:#x}": 1
                     for name, pages in (("left", 1001), ("right", 1501)) for page in range(pages)}


def test_the_default_report_and_script(faults):
    text = faults.run("report").stdout
    assert f"# Event count (approx.): {len(faults.samples)}\n" in text
    assert "of event 'page-faults:u'" in text and "[.] touch" in text
    lines = faults.run("script").stdout.splitlines()
    assert len(lines) == len(faults.samples)
    assert sum(bool(re.search(r"\btouch\b", line)) for line in lines) == sum(TOUCHES.values())


def test_several_files_are_merged(faults):
    assert touches(faults.rows("comm,symbol", "-i", faults.path)) == {
        comm: 2 * count for comm, count in TOUCHES.items()}


@pytest.mark.parametrize("options", [
    "--call-graph dwarf,512 -d",
    "-I --user-regs -W -R --phys-data --data-page-size --code-page-size --transaction",
    "-z",
    "--threads",
    "--buildid-mmap",
    "--overwrite",
    "-s --switch-events --namespaces --all-cgroups -k CLOCK_MONOTONIC",
], ids=lambda options: options.split()[0])
def test_a_way_of_recording(memtrace, family, tmp_path, options):
    file = perf.record(memtrace, tmp_path, f"{FAULTS} -m 1024 {options}", *family)
    assert touches(check(file)) == TOUCHES


def test_samples_without_times(memtrace, family, tmp_path):
    file = perf.record(memtrace, tmp_path, f"{FAULTS} --per-thread --no-timestamp", *family[1:])
    file.check_report(file.perf_samples(*perf.NO_NAMES), "comm,tid,dso")
    assert touches(file.script("period,comm,symbol")) == {"pages_static": 2502}


def test_callchains(memtrace, family, tmp_path):
    file = perf.record(memtrace, tmp_path, f"{FAULTS} -g", family[0])
    check(file)
    lines = file.script("callchain", "--comms", "after", "--symbols", "touch")
    assert len(lines) == 30
    for line in lines:
        # touch() has no frame of its own, which hides inner().
        for caller, function in zip(line["callchain"][:2], ("outer", "renaming_thread"),
                                    strict=True):
            places = list(objdump.function(family[0], function).items())
            assert caller in [place for (_, before), (place, _) in zip(places, places[1:])
                              if before.mnemonic == "call"]


@pytest.mark.parametrize("events", ["page-faults:u,minor-faults:u,major-faults:u",
                                    "{page-faults:u,minor-faults:u,major-faults:u}"])
def test_several_events(memtrace, family, tmp_path, events):
    file = perf.record(memtrace, tmp_path, f"-e {events} -c 1", family[0])
    assert touches(check(file), "event") == {"page-faults:u": 190, "minor-faults:u": 190}
    assert [event["name"] for event in file.report("dso")["events"]] == \
        events.strip("{}").split(",")


def test_a_leader_samples_for_its_group(memtrace, family, tmp_path):
    file = perf.record(memtrace, tmp_path, "-e {page-faults,minor-faults,task-clock}:S -c 10",
                       *family[1:])
    periods = {key[0]: period for key, (_, period, _) in perf.totals(check(file), "event").items()}
    assert len(periods) == 3
    assert 2480 <= periods["minor-faults"] <= periods["page-faults"] < 2800


@pytest.mark.parametrize("options", ["", "-z"], ids=["plain", "compressed"])
def test_a_pipe_from_perf_record(memtrace, family, spawn, tmp_path, options):
    home = perf.environment(tmp_path)
    recorder = spawn(*perf.RECORD, *f"{FAULTS} {options} -o -".split(), "--", *family, env=home)
    copier = spawn("tee", tmp_path / "perf.data", stdin=recorder.stdout)
    result = memtrace.run("report", "-i", "-", "--format", "json", "-s", "comm,symbol",
                          stdin=copier.stdout, env=home)
    found = perf.rows_of(checked_report(result.stdout))
    assert touches(found) == TOUCHES
    assert found == check(perf.File(memtrace, tmp_path / "perf.data"))


def test_a_timer_in_this_machine_s_kernel(memtrace, family, tmp_path):
    file = perf.record(memtrace, tmp_path, "-e cpu-clock -F 4000", family[1], 10)
    check(file)
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    starts = sorted(int(words[0], 16) for words in symbols if words[1] in "tTwW")
    known = {(words[0], words[2]) for words in symbols}
    lines = [line for line in file.script("dso,ip,symbol_iaddr") if line["dso"] == KERNEL]
    assert lines
    for line in lines:
        name, offset = objdump.split(line["symbol_iaddr"])
        start = starts[bisect.bisect(starts, line["ip"]) - 1]
        assert line["ip"] - offset == start and (f"{start:016x}", name) in known


def check_statics(file, binary, prefix, times=1):
    found = file.counts("dso,symbol,symbol_daddr")
    for section in "data", "bss", "rodata":
        key = binary.name, f"{prefix}_touch_{section}", f"{prefix}_{section}+0x18"
        assert found.get(key) == REFAULTS * times, found


def test_libraries_that_take_turns_at_one_address(memtrace, build, tmp_path):
    one, two = (build("statics.c", "-shared", "-fPIC", f"-DPREFIX={prefix}", name=f"lib{prefix}.so")
                for prefix in ("one", "two"))
    file = perf.record(memtrace, tmp_path, f"{FAULTS} -d", build("plugins.c"), "fault_on_statics",
                       one, two, one, two, one)
    check(file)
    check_statics(file, one, "one", 3)
    check_statics(file, two, "two", 2)


def test_a_32_bit_program(memtrace, build, tmp_path):
    program = build("statics_main.c", WORKLOADS / "statics.c", "-fuse-ld=bfd", "-m32")
    file = perf.record(memtrace, tmp_path, f"{FAULTS} -d", program)
    check(file, "comm,dso,ip,addr")
    check_statics(file, program, "own")


def test_records_lost_from_a_full_ring(memtrace, family, tmp_path):
    # With perf stopped, one page cannot hold 2,502 faults. The next record tells of a loss.
    script = 'kill -STOP $PPID; "$0" 1; kill -CONT $PPID; sleep 0.05; "$0" 1'
    file = perf.record(memtrace, tmp_path, f"{FAULTS} -m 1", "taskset", "-c",
                       min(os.sched_getaffinity(0)), "sh", "-c", script, family[1])
    file.check_report(file.perf_samples(), "pid,tid")
    lost = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)",
                                   file.perf("script", "--show-lost-events", "-F", "tid"))))
    (event,) = file.report("pid")["events"]
    # perf repeats the samples among them as LOST_SAMPLES when it ends.
    assert event["lost"].get("dropped", 0) == 0
    assert 2300 < lost <= event["lost"]["ring_full"] < 2 * 2502 + 1000 - event["samples"]


def sample_ends(data):
    """Where each whole sample record of a file's data section ends."""
    position, size = struct.unpack_from("<2Q", data, 40)
    end, ends = min(position + size, len(data)) if size else len(data), []
    while position + 8 <= end:
        kind, length = struct.unpack_from("<I2xH", data, position)
        position += length
        if kind == perfdata.SAMPLE and position <= end:
            ends.append(position)
    return ends


def test_perf_killed_while_it_records(memtrace, family, spawn, tmp_path):
    file = perf.File(memtrace, tmp_path / "perf.data")
    recorder = spawn(*perf.RECORD, *FAULTS.split(), "-m", 64, "-o", file.path, "--", "sh", "-c",
                     'while "$0" 1 && kill -0 $PPID; do :; done', family[1],
                     env=perf.environment(tmp_path), stderr=subprocess.DEVNULL)
    deadline = time.monotonic() + TIMEOUT
    while not (file.path.exists() and file.path.stat().st_size > 200_000):
        assert time.monotonic() < deadline and recorder.poll() is None
        time.sleep(0.01)
    recorder.kill()
    assert recorder.wait() == -signal.SIGKILL
    report = file.report("comm,symbol")
    (event,) = report["events"]
    assert event["name"].startswith("page-faults")
    assert event["samples"] == len(sample_ends(file.path.read_bytes()))
    assert touches(event["rows"])["pages_static"] > event["samples"] * 0.8
    assert str(file.path) in report["warnings"]


@pytest.mark.parametrize("beyond", [0, 3, 20], ids=["between records", "in a header", "in a body"])
def test_a_file_cut_among_its_samples(memtrace, faults, tmp_path, beyond):
    data = faults.path.read_bytes()
    cut = perf.File(memtrace, tmp_path / "cut.data")
    cut.path.write_bytes(data[:sample_ends(data)[999] + beyond])
    report = cut.report("tid")
    assert report["events"][0]["samples"] == 1000
    assert "cut.data" in report["warnings"] and report["notes"]
    result = cut.run("script")
    assert len(result.stdout.splitlines()) == 1000 and "cut.data" in result.stderr


@pytest.mark.parametrize("kept", [0.01, 0.9], ids=["in the table", "near the end"])
def test_a_file_cut_among_its_header_features(memtrace, faults, tmp_path, kept):
    data = faults.path.read_bytes()
    start = sum(struct.unpack_from("<2Q", data, 40))
    cut = perf.File(memtrace, tmp_path / "cut.data")
    cut.path.write_bytes(data[:start + int((len(data) - start) * kept)])
    report = cut.report("comm,dso")
    assert counts(perf.rows_of(report), "comm", "dso") == counts(faults.samples, "comm", "dso")
    assert "cut.data" in report["warnings"]


@pytest.mark.parametrize("size", [0, 7, 50, 110])
def test_a_file_cut_before_its_events_is_refused(memtrace, faults, tmp_path, size):
    cut = perf.File(memtrace, tmp_path / "cut.data")
    cut.path.write_bytes(faults.path.read_bytes()[:size])
    for command in "report", "script":
        result = cut.run(command, status=1)
        assert "cut.data" in result.stderr and result.stdout == ""


def two_builds(build):
    """They differ only in their names, which the linker would leave out of the build id."""
    return [build("statics_main.c", WORKLOADS / "statics.c", f"-DPREFIX={prefix}",
                  f"-Wl,--build-id=0x{byte * 20}")
            for prefix, byte in (("old", "01"), ("new", "02"))]


class Moving:
    """A recorded program that a test can remove or rebuild."""

    def __init__(self, memtrace, build, folder, options):
        self.original, self.rebuilt = two_builds(build)
        self.path = Path(shutil.copy(self.original, folder))
        self.file = perf.record(memtrace, folder, f"{FAULTS} -d {options}", self.path,
                                cache=not options)

    def put(self, binary, root="/"):
        path = Path(root, self.path.relative_to("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        # While the old file is there, the new one cannot be given its inode number.
        Path(shutil.copy(binary, path.with_suffix(".new"))).rename(path)

    def names(self, *args, home=None):
        """The prefix of the names that its faults on statics get, or None."""
        self.file.home = home or self.path.parent / "no home"
        found = [row for row in self.file.rows("dso,symbol,variable", *args)
                 if row["dso"] == self.path.name]
        assert sum(row["samples"] for row in found) >= 3 * REFAULTS
        if all(re.fullmatch(r"statics_main\+0x\w+", row["symbol"]) for row in found):
            assert not any(re.match("old_|new_", row["variable"] or "") for row in found)
            return None
        (row,) = [row for row in found if re.fullmatch("..._data", row["variable"] or "")]
        assert (row["symbol"], row["samples"]) == (f"{row['variable'][:3]}_touch_data", REFAULTS)
        return row["symbol"][:3]


@pytest.mark.parametrize("options", ["", "--buildid-mmap"], ids=["in the header", "in each mmap"])
def test_names_come_from_a_binary_with_the_recorded_build_id(memtrace, build, tmp_path, options):
    program = Moving(memtrace, build, tmp_path, options)
    assert program.names() == "old"
    program.put(program.rebuilt)
    assert program.names() is None
    program.put(program.original)
    assert program.names() == "old"
    program.path.unlink()
    assert program.names() is None

    symfs = tmp_path / "root"
    program.put(program.original, symfs)
    assert program.names("--symfs", symfs) == "old"
    program.put(program.rebuilt, symfs)
    assert program.names("--symfs", symfs) is None

    if not options:
        assert program.names(home=tmp_path) == "old"
        program.put(program.rebuilt)
        assert program.names(home=tmp_path) == "old"


def test_a_program_replaced_while_perf_records(memtrace, build, tmp_path):
    """perf lists the path under the build id that it finds there when it ends."""
    old, new = two_builds(build)
    path = shutil.copy(old, tmp_path)
    script = '"$0"; cp "$1" "$0.new"; mv "$0.new" "$0"; "$0"'
    file = perf.record(memtrace, tmp_path, FAULTS, "sh", "-c", script, path, new)
    found = file.counts("symbol", "--dsos", old.name)
    assert sum(found.values()) >= 6 * REFAULTS
    assert found["new_touch_data"] == REFAULTS and "old_touch_data" not in found


@pytest.mark.parametrize("change", ["replaced", "overwritten"])
def test_without_a_build_id_only_the_same_file_gives_names(memtrace, build, tmp_path, change):
    program = Moving(memtrace, build, tmp_path, "--no-buildid")
    assert program.names() == "old"
    if change == "replaced":
        program.put(program.rebuilt)
    else:
        shutil.copy(program.rebuilt, program.path)
    assert program.names() is None
    program.put(program.original, tmp_path / "root")
    assert program.names("--symfs", tmp_path / "root") == "old"
