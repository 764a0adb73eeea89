"""Names for code and data. Most tests count page faults, because those counts are exact."""
import bisect
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import objdump
from harness import WORKLOADS, all_samples, checked_report, rows, samples
from live import STEADY_TIMER

# As in refault.h and regions.c.
FAULTS = 50
OFFSET = 24
ROUNDS = 4
# Leaves out the faults that fetch a function's own code.
AT_OFFSET = re.compile(f"0x.*{OFFSET:03x}")

EVERY_FAULT = ("-e", "faults", "-c", 1)
TIMER = ("-e", "stall", "--freq", 4000)
KEYS = ("-s", "symbol,symbol_iaddr,dso,variable,symbol_daddr,dso_daddr")
KERNEL = "[kernel.kallsyms]"
LINKERS = ["bfd", "lld", "mold"]
LAYOUTS = {"pie": (), "not pie": ("-fno-pie", "-no-pie"), "static": ("-static",),
           "static pie": ("-static-pie",), "32-bit": ("-m32",)}


def faults(memtrace, *command):
    return memtrace.event(*EVERY_FAULT, *KEYS, "--", *command)


def stalls(memtrace, *command):
    return memtrace.event(*TIMER, *KEYS, "--", *command, prefix=STEADY_TIMER)


def tally(event, key, **wanted):
    counts = Counter()
    for row in rows(event, **wanted):
        counts[row[key]] += row["samples"]
    return counts


def library(build, prefix, *flags):
    return build("statics.c", "-shared", "-fPIC", f"-DPREFIX={prefix}", *flags,
                 name=f"lib{prefix}.so")


def check_statics(event, binary, prefix="own", times=1):
    """Each function of statics.c has all its faults at its one access, on its own variable."""
    for section, op in ("data", "store"), ("bss", "store"), ("rodata", "load"):
        function, variable = f"{prefix}_touch_{section}", f"{prefix}_{section}"
        found = rows(event, symbol=function, variable=variable)
        assert sum(row["samples"] for row in found) == FAULTS * times, rows(event, symbol=function)
        for row in found:
            assert objdump.function(binary, function)[row["symbol_iaddr"]].op == op
            assert row["symbol_daddr"] == f"{variable}+{OFFSET:#x}"
            assert row["dso"] == row["dso_daddr"] == binary.name


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_program(memtrace, build, linker, layout):
    program = build("statics_main.c", WORKLOADS / "statics.c", f"-fuse-ld={linker}",
                    *LAYOUTS[layout])
    check_statics(faults(memtrace, program), program)


@pytest.mark.parametrize("linker", LINKERS)
def test_a_shared_library(memtrace, build, linker):
    shared = library(build, "own", f"-fuse-ld={linker}")
    check_statics(faults(memtrace, build("statics_main.c", shared)), shared)


def test_a_stripped_library_has_its_dynamic_symbols(memtrace, build):
    whole, stripped = library(build, "own"), library(build, "own", "-s")
    assert not objdump.symbols(stripped)
    event = faults(memtrace, build("statics_main.c", stripped))
    for section in "data", "rodata":
        assert samples(event, symbol=f"own_touch_{section}", variable=f"own_{section}") == FAULTS

    # What is static has lost its name, and must not borrow its neighbour's.
    start = objdump.symbol(whole, "own_touch_bss").address
    (store,) = [access for access in objdump.accesses(whole, "own_touch_bss").values()
                if access.mnemonic == "movb"]
    assert samples(event, symbol=f"libown.so+{start:#x}", variable="libown.so",
                   symbol_iaddr=f"libown.so+{store.address:#x}") == FAULTS


def test_a_library_loaded_during_the_run(memtrace, build):
    shared = library(build, "one")
    check_statics(faults(memtrace, build("plugins.c"), "fault_on_statics", shared), shared, "one")


def take_turns(memtrace, build, source, function):
    """Runs two libraries of one layout by turns, at one address."""
    libraries = [library(build, "one"), library(build, "two")]
    result = memtrace.run(*source, *KEYS, "--format", "json", "--", build("plugins.c"), function,
                          *libraries * ROUNDS)
    assert len(set(re.findall("function at (.*)", result.stderr))) == 1
    return checked_report(result.stdout)["events"][0]


def test_faults_in_libraries_that_take_turns_at_one_address(memtrace, build):
    event = take_turns(memtrace, build, EVERY_FAULT, "fault_on_statics")
    for prefix in "one", "two":
        check_statics(event, library(build, prefix), prefix, ROUNDS)


def test_stalls_in_libraries_that_take_turns_at_one_address(memtrace, build):
    event = take_turns(memtrace, build, TIMER, "stall_on_statics")
    one, two = (tally(event, "variable", symbol=f"{prefix}_count") for prefix in ("one", "two"))
    assert (set(one), set(two)) == ({"one_bss"}, {"two_bss"})
    # They do the same work.
    assert 1 / 4 < one["one_bss"] / two["two_bss"] < 4


@pytest.mark.parametrize("flags", [
    *(f"-fuse-ld={linker}{strip}" for linker in LINKERS for strip in ("", " -s")),
    "-Wl,-z,now",
    "-fcf-protection -Wl,-z,ibtplt",
])
def test_plt_entries(memtrace, build, flags):
    event = faults(memtrace, build("plt.c", *flags.split()))
    assert samples(event, symbol="getppid@plt", symbol_iaddr="getppid@plt+0x0", dso="plt") == \
        FAULTS, rows(event, dso="plt")


def test_the_vdso(memtrace, build):
    in_time = {"dso": "[vdso]", "symbol": re.compile("(__vdso_)?time")}
    event = faults(memtrace, build("regions.c"), "vdso")
    assert samples(event, **in_time, symbol_daddr=AT_OFFSET) == FAULTS, rows(event, dso="[vdso]")
    event = stalls(memtrace, build("regions.c"), "vdso")
    assert samples(event, **in_time) >= 10, event
    assert tally(event, "symbol", dso="[vdso]").most_common(1)[0][0] in ("time", "__vdso_time")


def test_kernel_names_agree_with_kallsyms(memtrace, build):
    starts = defaultdict(list)
    for line in Path("/proc/kallsyms").read_text().splitlines():
        address, kind, name = line.split()[:3]
        if kind in "tTwW":
            starts[name].append(int(address, 16))
    ordered = sorted(address for addresses in starts.values() for address in addresses)

    def size(start):
        return ordered[min(bisect.bisect(ordered, start), len(ordered) - 1)] - start

    event = stalls(memtrace, build("regions.c"), "read_on")
    assert samples(event, dso=KERNEL) >= all_samples(event) / 2
    named = rows(event, dso=KERNEL, symbol=re.compile(".+"))
    assert sum(row["samples"] for row in named) >= 0.95 * samples(event, dso=KERNEL)
    for row in named:
        name, offset = objdump.split(row["symbol_iaddr"])
        assert name == row["symbol"]
        assert any(offset < size(start) for start in starts[name]), row
    assert any("fault" in row["symbol"] for row in named)
    assert any("madvise" in row["symbol"] for row in named)


def test_a_kernel_fault_on_a_user_variable(memtrace, build):
    text = memtrace.run(*EVERY_FAULT, "-s", "symbol,symbol_daddr", "-F", "samples,symbol,"
                        "symbol_daddr", "-t", ";", "--", build("regions.c"), "read_once").stdout
    row = re.search(rf"^{FAULTS};\[k\] (\S+);\[\.\] kernel_buffer\+{OFFSET:#x}$", text, re.M)
    assert row, text
    assert row[1] in Path("/proc/kallsyms").read_text().split()


@pytest.mark.parametrize("source, compiler, flags, function, variable", [
    ("mangled.cc", "g++", (), "shop::Basket<char>::fill", "shop::shelves"),
    ("mangled.rs", "rustc", (), "mangled::shop::fill", "mangled::shop::SHELVES"),
    ("mangled.rs", "rustc", ("-Csymbol-mangling-version=v0",), "mangled::shop::fill",
     "mangled::shop::SHELVES"),
], ids=["c++", "rust", "rust v0"])
def test_demangling(memtrace, build, source, compiler, flags, function, variable):
    event = faults(memtrace, build(source, *flags, compiler=compiler))
    assert samples(event, symbol=function, variable=variable) == FAULTS, rows(event, dso="mangled")


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / "first.dat", tmp_path / "second.dat"]
    for path in paths:
        path.write_bytes(bytes(4096))
    return paths


def test_regions(memtrace, build, files):
    event = faults(memtrace, build("regions.c"), "kinds", *files)
    for function, region in [("touch_heap", "[heap]"), ("touch_stack", "[stack]"),
                             ("touch_anonymous", "[anon]"), ("touch_first_file", "first.dat"),
                             ("touch_second_file", "second.dat")]:
        for key in "variable", "dso_daddr":
            assert tally(event, key, symbol=function, symbol_daddr=AT_OFFSET) == {region: FAULTS}


@pytest.mark.parametrize("mode", ["main_stack", "thread_stack"])
def test_a_stack_is_known_by_the_stack_pointer(memtrace, build, mode):
    program = build("regions.c")
    (place,) = [place for place, access in objdump.accesses(program, "count_on_stack").items()
                if access.op == "lock" and "(%rsp)" in access.text]
    event = stalls(memtrace, program, mode)
    assert set(tally(event, "variable", symbol_iaddr=place)) == {"[stack]"}


@pytest.mark.parametrize("mode", ["unmapped", "replaced"])
def test_mappings_that_take_turns_at_one_address(memtrace, build, files, mode):
    event = faults(memtrace, build("regions.c"), mode, *files)
    for function, region in [("touch_first_file", "first.dat"), ("touch_second_file", "second.dat"),
                             ("touch_anonymous", "[anon]")]:
        assert samples(event, symbol=function, variable=region) == FAULTS * ROUNDS, \
            rows(event, symbol=function)


def test_memory_that_mremap_moved_over_another_mapping(memtrace, build, files):
    event = faults(memtrace, build("regions.c"), "moved", *files)
    for function, region in ("touch_moved_anonymous", "[anon]"), ("touch_moved_file", "second.dat"):
        regions = tally(event, "variable", symbol=function, symbol_daddr=AT_OFFSET)
        # Until the move is noticed, the region may be unknown, but never the old one.
        assert set(regions) - {None} == {region}


def test_memory_that_mremap_grew(memtrace, build):
    event = faults(memtrace, build("regions.c"), "growing")
    regions = tally(event, "variable", symbol="touch_moved_anonymous", symbol_daddr=AT_OFFSET)
    assert sum(regions.values()) == 7 * FAULTS
    # The kernel tells of no move, and the process is gone too soon to be asked.
    assert set(regions) <= {"[anon]", None}
