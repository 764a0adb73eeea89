"""annotate --data-type, against the compiler's offsets and page faults known by construction."""
import csv
import io
import json
import re
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

import debug_info
import objdump
from harness import WORKLOADS, output_of
from live import FAULTS
from perfdata import MEMORY_FIELDS, Event, Recording

PID, BASE = 10, 0x10000000
L1_HIT, RAM_HIT, STORE = 0x10268100142, 0x11a50101042, 0x1e05080144
LOCKED = L1_HIT | 2 << 24


def program(build, *flags):
    return build("layouts.c", *flags, build("layouts.c", "-DTWIN", "-c", *flags))


def layouts(memtrace, *args):
    result = json.loads(memtrace.run("annotate", "--format", "json", *args).stdout)
    assert result["schema"] == 1
    for each in result["types"]:
        leaves = [member for member in each["members"] if member["leaf"]]
        assert not leaves or each["samples"] == sum(member["samples"] for member in leaves)
    return result


@pytest.fixture(scope="module")
def stored(memtrace, build, tmp_path_factory):
    """A store of a program that is gone, and what its live run said."""
    folder = tmp_path_factory.mktemp("layouts")
    copy = debug_info.copy(program(build, "-g"), folder)
    live = layouts(memtrace, "--data-type", "record", *FAULTS, "-o", folder / "db", "--", copy)
    copy.unlink()
    return SimpleNamespace(path=folder / "db", live=live)


def test_offsets_sizes_and_holes_are_the_compilers(build, stored):
    theirs = {name.replace("[0]", "[]"): (int(offset), int(size)) for name, offset, size in
              map(str.split, output_of(program(build, "-g"), "show").splitlines())}
    record = stored.live["types"][0]
    ours = {member["path"]: (member["offset"], member["size"]) for member in record["members"]}
    assert theirs.pop(".") == (0, record["size"]) and theirs.items() <= ours.items()

    def after(name):
        return sum(theirs[name])

    gaps = [(member["kind"], member["offset"], member["offset"] + member["size"])
            for member in record["members"]
            if member["kind"] != "member" and not member["bit_size"]]
    assert gaps == [("hole", after("kind"), theirs["next"][0]),
                    ("hole", after("next") + 1, theirs["stats"][0]),
                    ("hole", after("stats.tag"), theirs["stats.hits"][0]),
                    ("padding", after("text"), theirs["slots"][0]),
                    ("hole", after("slots[].key"), theirs["slots[].value"][0]),
                    ("padding", after("last"), record["size"])]
    assert [(member["name"], member["bit_offset"], member["bit_size"])
            for member in record["members"] if member["bit_size"]] == [
        ("ready", 0, 1), ("level", 1, 4), (None, 5, 3)]


@pytest.mark.real_cpu("an emulated `lock add` faults twice")
def test_each_member_has_its_faults_and_namesakes_stay_apart(memtrace, stored):
    assert [{member["path"]: member["samples"] for member in each["members"] if member["samples"]}
            for each in stored.live["types"]] == [
        {"next": 200, "stats": 50, "stats.misses": 50, "slots": 150, "slots[].value": 150,
         "counter": 50}, {"other": 50}]
    assert all(each["loads"] is each["stores"] is None for each in stored.live["types"])
    for spelling in (["--data-type=struct record"], ["--data-type", "class record"],
                     ["record", "--data-type"]):
        assert layouts(memtrace, "-i", stored.path, *spelling)["types"] == stored.live["types"]


@pytest.mark.real_cpu("an emulated `lock add` faults twice")
def test_text_reads_like_the_declaration(memtrace, stored):
    text = memtrace.run("annotate", stored.path, "--data-type", "record").stdout
    assert "struct record (one of several of this name): 450 samples," in text
    for line in (r"44\.44 +8 +8 +struct record \*next;", r" 1 +7 +/\* 7-byte hole \*/",
                 r"16:1 +:4 +unsigned( int)? level:4;", r"24 +24 +struct stats stats {",
                 r"/\* --- cache line 1 \(offset 64\) --- \*/\n.* 64 +72 +struct slot slots\[9\] {",
                 r"cache line 2 \(offset 128\) began 8 bytes ago.*\n.*int \(\*visit\)\(.*\);",
                 r"154 +6 +/\* 6 bytes of padding \*/"):
        assert re.search(line + "\n", text), line
    assert "first member touched takes its cache line's miss" in text
    assert "assume an object that starts on a 64-byte boundary" in text


@pytest.mark.real_cpu("an emulated `lock add` faults twice")
def test_limits_filters_and_what_has_no_type(memtrace, stored):
    def run(*options):
        return layouts(memtrace, "-i", stored.path, "--data-type", *options)

    everything = run()
    (event,) = everything["events"]
    assert 0 < event["untyped_samples"] == \
        event["samples"] - sum(each["samples"] for each in everything["types"])
    for limit in (("--limit", 1), ("--percent-limit", 30)):
        assert [each["samples"] for each in run(*limit)["types"]] == [450]
        assert run(*limit)["hidden_types"] == len(everything["types"]) - 1
    assert [each["samples"] for each in run("--symbols", "count")["types"]] == [50]
    text = memtrace.run("annotate", "-i", stored.path, "--data-type", "--format", "csv").stdout
    assert [(row["type"], row["declaration"], int(row["samples"]))
            for row in csv.DictReader(io.StringIO(text)) if row["kind"] != "type"] == [
        (each["type"], member["declaration"] or "", member["samples"])
        for each in everything["types"] for member in each["members"]]


@pytest.mark.parametrize("words, status, message", [
    (["recrod"], 1, "no type 'recrod' has samples; did you mean 'record'?"),
    (["stats"], 1, "'struct stats' has no samples of its own"),
    (["struct", "record"], 2, "takes one type"), (["--tui"], 2, "takes no --tui"),
    (["--format", "pprof"], 2, "no pprof form")])
def test_mistakes_are_explained(memtrace, stored, words, status, message):
    result = memtrace.run("annotate", "-i", stored.path, "--data-type", *words, status=status)
    assert message in result.stderr and not result.stdout


def measured(path, file, names=("loads", "stores")):
    """Loads and stores with latencies, as perf mem records them."""
    events = [Event(name, fields=MEMORY_FIELDS) for name in names]
    loads, stores = events[0], events[-1]
    recording, bias = Recording(*events), objdump.code_bias(path)
    recording.mmap(PID, BASE, 1 << 24, str(path), build_id=debug_info.build_id(path))
    for event, function, weight, source in [(loads, "read_next", 300, RAM_HIT),
                                            *[(loads, "read_misses", 25, L1_HIT)] * 4,
                                            *[(stores, "write_slot", 0, STORE)] * 3,
                                            (stores, "count", 0, LOCKED)]:
        (access,) = objdump.accesses(path, function).values()
        recording.sample(event, pid=PID, ip=BASE + access.address - bias, exact_ip=True,
                         weight=weight, data_src=source)
    return recording.write(file)


def test_hardware_samples_count_by_their_latency(memtrace, build, tmp_path):
    file = measured(program(build, "-g"), tmp_path / "perf.data")
    text = memtrace.run("annotate", "-i", file, "--data-type").stdout
    assert re.search(r"# +loads +stores +Offset +Size +Member\n", text)
    assert re.search(r"\n +75\.00 +8 +8 +struct record \*next;", text)
    assert re.search(r"\n {10,}75\.00 +68 +4 +int value;", text)


def test_one_event_is_split_into_loads_and_stores(memtrace, build, tmp_path):
    file = measured(program(build, "-g"), tmp_path / "perf.data", ["ibs_op"])
    (record,) = layouts(memtrace, "-i", file, "--data-type")["types"]
    assert {member["path"]: [member[key] for key in ("loads", "load_percent", "stores",
                                                     "store_percent")]
            for member in record["members"] if member["samples"] and member["leaf"]} == {
        "next": [1, 75, 0, 0], "stats.misses": [4, 25, 0, 0], "slots[].value": [0, 0, 3, 75],
        "counter": [0, 0, 1, 25]}
    text = memtrace.run("annotate", "-i", file, "--data-type", "-n").stdout
    assert re.search(r"# +Samples +Loads +Stores +Offset .*\n +9 +5 +4 +0 +160 ", text)


@pytest.mark.real_cpu("it judges where the CPU waits")
def test_stall_finds_an_atomic_and_a_load_that_is_written_back(memtrace, build, spawn):
    process = spawn.ready(program(build, "-g"), "spin")
    (record,) = layouts(memtrace, "--data-type=record", "-e", "stall", "--freq", 5000, "-d", 0.5,
                        "-p", process.pid)["types"]
    hot = {member["path"]: member for member in record["members"] if member["samples"]}
    assert hot.keys() == {"stats", "stats.hits", "counter"}
    assert hot["counter"]["stores"] == hot["counter"]["samples"]
    assert hot["stats.hits"]["written_back"] == hot["stats.hits"]["loads"] > 0


def test_without_debug_info_it_says_what_to_do(memtrace, build, tmp_path):
    file = measured(program(build), tmp_path / "perf.data")
    remedy = "in layouts (100% of all): it has no debug info (build with -g"
    assert remedy in memtrace.run("annotate", "-i", file, "--data-type").stdout
    assert remedy in memtrace.run("annotate", "-i", file, "--data-type", "record", status=1).stderr


def test_a_stores_names_and_numbers_are_not_trusted(memtrace, stored, tmp_path):
    copy = shutil.copy(stored.path, tmp_path)
    with closing(sqlite3.connect(copy)) as db, db:
        db.execute("UPDATE types SET name = name || char(27) || '[2J' || id, size = -id")
        db.execute("UPDATE members SET name = char(27) || name")
    for format in ("text", "json", "csv"):
        text = memtrace.run("annotate", "-i", copy, "--data-type", "--format", format).stdout
        assert "struct record" in text and "\033" not in text


def test_a_store_that_has_an_objects_types_does_not_read_them_again(memtrace, build, tmp_path):
    store = tmp_path / "db"
    live = layouts(memtrace, "--data-type", *FAULTS, "-o", store, "--", program(build, "-g"))

    def types_after_forgetting(which):
        with closing(sqlite3.connect(store)) as db, db:
            db.execute(f"UPDATE locations SET type_id = NULL, member = NULL WHERE {which}")
        return layouts(memtrace, "--data-type", "-i", store)["types"]

    def records(types):
        return sum(each["samples"] for each in types if each["type"] == "struct record")

    assert records(types_after_forgetting("member = 'counter'")) < records(live["types"])
    assert records(types_after_forgetting("1")) == records(live["types"])


@pytest.mark.real_cpu("it runs binutils on files of its own")
def test_a_default_report_reads_no_debug_info_for_a_stray_sample(memtrace, build, tmp_path):
    """The note on a missing .dwo file shows whether the library's DWARF was read."""
    library = tmp_path / "twin.so"
    output_of("gcc", "-O2", "-g", "-gsplit-dwarf", "-shared", "-fPIC", "-D_GNU_SOURCE",
              WORKLOADS / "layouts.c", "-DTWIN", "-o", library)
    for dwo in tmp_path.glob("*.dwo"):
        dwo.unlink()

    def reads_library(its_samples):
        recording = Recording(Event("loads", MEMORY_FIELDS))
        for base, path, function, count in [(BASE, program(build, "-g"), "read_next", 100),
                                            (2 * BASE, library, "touch_twin", its_samples)]:
            recording.mmap(PID, base, 1 << 24, str(path), build_id=debug_info.build_id(path))
            address = next(iter(objdump.accesses(path, function).values())).address
            address -= objdump.code_bias(path)
            for _ in range(count):
                recording.sample(pid=PID, ip=base + address, exact_ip=True, weight=9,
                                 data_src=L1_HIT)
        return ".dwo" in memtrace.run("report", "-i", recording.write(tmp_path / "data")).stdout

    assert reads_library(3) and not reads_library(1)
