"""The keys `type` and `typeoff`, from each source and input, and from each form of DWARF."""
import random
import shutil
from collections import Counter

import pytest

import debug_info
import objdump
import perf
from debug_info import EVERY_FAULT, FAULTS, by_build_id, section, split
from harness import checked_report, output_of, samples
from perfdata import MEMORY_FIELDS, Event, Recording
from type_oracle import LOAD_FROM_L1

KEYS = ("-s", "symbol,type,typeoff")
STATIC = ("write_static", "struct ledger", "struct ledger +0x18 (counts.writes)")
THROUGH = ("write_through", "struct ledger", "struct ledger +0x0 (title[])")
TYPED = Counter({STATIC: FAULTS, THROUGH: FAULTS})
UNTYPED = Counter({("write_static", None, None): FAULTS, ("write_through", None, None): FAULTS})


@pytest.fixture
def program(build):
    return build("typed.c", "-g")


def writes(event):
    """The samples in typed.c's two writers, by KEYS."""
    found = Counter()
    for row in event["rows"]:
        if row["symbol"] in ("write_static", "write_through"):
            found[row["symbol"], row["type"], row["typeoff"]] += row["samples"]
    return found


def live(memtrace, program, *options):
    return writes(memtrace.event(*EVERY_FAULT, *KEYS, *options, "--", program))


def reported(memtrace, *arguments):
    text = memtrace.run("report", "--format", "json", *KEYS, *arguments).stdout
    (event,) = checked_report(text)["events"]
    return writes(event)


def record(memtrace, program, store):
    memtrace.run("record", *EVERY_FAULT, "-o", store, "--", program)
    return store


def record_and_delete(memtrace, program, folder):
    store = record(memtrace, debug_info.copy(program, folder / "bin"), folder / "store")
    shutil.rmtree(folder / "bin")
    return store


def samples_at_stores(program, path, event, exact_ip):
    """A perf.data with FAULTS samples at each writer's store."""
    data, start = Recording(event), debug_info.BASE - objdump.code_bias(program)
    data.comm(1, "typed", exec=True)
    data.mmap(1, debug_info.BASE, 1 << 32, str(program), build_id=debug_info.build_id(program))
    for function in "write_static", "write_through":
        (store,) = [one for one in objdump.function(program, function).values()
                    if one.op == "store"]
        for _ in range(FAULTS):
            data.sample(ip=start + store.address, addr=0x1000, weight=9, exact_ip=exact_ip,
                        data_src=LOAD_FROM_L1 ^ 0b110)
    return data.write(path)


def precise_samples(program, path):
    return samples_at_stores(program, path, Event("stores", MEMORY_FIELDS, precise_ip=2), True)


@pytest.mark.parametrize("form", [
    "gcc", "gcc -O0", "gcc -gdwarf-4", "gcc -no-pie -fno-pie", "gcc -flto", "gcc -gz",
    "gcc -gsplit-dwarf", "gcc -gdwarf-4 -fdebug-types-section", "clang", "clang -O0",
    "clang -gdwarf-4"])
def test_faults_name_their_members(memtrace, build, form):
    compiler, *flags = form.split()
    assert live(memtrace, build("typed.c", "-g", *flags, compiler=compiler)) == TYPED


@pytest.mark.parametrize("flags", ["-g0", "-g1"])
def test_without_types_in_the_debug_info_none_is_guessed(memtrace, build, flags):
    assert live(memtrace, build("typed.c", flags)) == UNTYPED


def test_a_separate_debug_file(memtrace, program, tmp_path):
    stripped = split(program, tmp_path / "typed", by_build_id(tmp_path / "d", program),
                     strip="--strip-debug")
    assert live(memtrace, stripped, "--debug-dir", tmp_path / "d") == TYPED
    store = record(memtrace, stripped, tmp_path / "store")
    assert reported(memtrace, "-i", store) == UNTYPED
    assert reported(memtrace, "-i", store, "--debug-dir", tmp_path / "d") == TYPED


def test_a_store_keeps_its_types(memtrace, program, tmp_path):
    store = record_and_delete(memtrace, program, tmp_path)
    assert reported(memtrace, "-i", store) == TYPED
    assert STATIC[2] in memtrace.run("report", "-i", store, "-s", "typeoff").stdout


def test_merged_stores_keep_two_structs_of_one_name_apart(memtrace, build, program, tmp_path):
    first = record_and_delete(memtrace, program, tmp_path / "first")
    again = record_and_delete(memtrace, program, tmp_path / "again")
    other = record_and_delete(memtrace, build("typed.c", "-g", "-DSHIFT=8"), tmp_path / "other")
    assert reported(memtrace, "-i", first, "-i", other, "-i", again) == {
        STATIC: 2 * FAULTS, (*STATIC[:2], "struct ledger +0x20 (counts.writes)"): FAULTS,
        THROUGH: 3 * FAULTS}


def test_page_faults_that_perf_recorded(memtrace, program, tmp_path):
    data = perf.record(memtrace, tmp_path, "-e page-faults:u -c 1 -d", program)
    assert reported(memtrace, "-i", data.path) == TYPED


@pytest.mark.parametrize("event, exact_ip, expected", [
    (Event("stores", MEMORY_FIELDS, precise_ip=2), True, TYPED),
    (Event("stores", MEMORY_FIELDS, precise_ip=1), False, UNTYPED),
    (Event("cycles"), False, UNTYPED)], ids=["exact", "skid", "cycles"])
def test_only_an_exact_instruction_has_a_type(memtrace, program, tmp_path, event, exact_ip,
                                              expected):
    data = samples_at_stores(program, tmp_path / "data", event, exact_ip)
    assert reported(memtrace, "-i", data) == expected


@pytest.mark.real_cpu("it runs binutils on files of its own")
def test_damaged_dwarf_costs_only_its_own_types(memtrace, program, tmp_path):
    chance, files = random.Random(7), [precise_samples(program, tmp_path / "data")]
    bounds = [section(program, f".debug_{name}") for name in ("info", "abbrev", "info", "loclists")]
    id_offset = section(program, ".note.gnu.build-id")[0] + 16
    for number in range(16):
        data, (start, size) = bytearray(program.read_bytes()), bounds[number % len(bounds)]
        for _ in range(1 + number):
            data[start + chance.randrange(size)] = chance.randrange(256)
        # Another build id, or it would get the types of the first.
        data[id_offset] ^= 1 + number
        (tmp_path / f"bad{number}").write_bytes(data)
        files.append(precise_samples(tmp_path / f"bad{number}", tmp_path / f"{number}.data"))
    (event,) = checked_report(memtrace.run("report", *files, "--format", "json", "-s",
                                           "dso,symbol,type,typeoff").stdout)["events"]
    assert samples(event, symbol="write_static") == len(files) * FAULTS
    assert samples(event, dso="typed", typeoff=STATIC[2]) == FAULTS
    assert samples(event, typeoff=None)


def test_damaged_locations_cost_no_source_lines(memtrace, program, tmp_path):
    (tmp_path / "noise").write_bytes(b"\xff" * section(program, ".debug_loclists")[1])
    output_of("objcopy", f"--update-section=.debug_loclists={tmp_path}/noise", program,
              tmp_path / "typed")
    whole, damaged = (
        {(row["symbol"], row["srcline"]) for row in memtrace.event(
            *EVERY_FAULT, "-s", "symbol,srcline,typeoff", "--", path)["rows"]
         if row["samples"] == FAULTS} for path in (program, tmp_path / "typed"))
    assert damaged == whole and len(whole) == 2 and all(line for _, line in whole)
