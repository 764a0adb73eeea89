"""--allocs -g. In the workloads, use_NAME touches what make_NAME had its wrappers allocate."""
import json
import re

import pytest

from actors import advance, catch_up
from harness import WORKLOADS, rows, samples, tool_output
from live import FAULTS, Live, stopped
from test_allocs import KEYS, OPERATORS, TCMALLOC, own, sites

WRAPPED = ("plain", "constant", "header", "chain", "pointer", "resized", "aligned", "mapped",
           "strdup", "printed", "guarded", "nested", "inlined")
LOOK_ALIKES = ("node", "array", "delegated", "filled", "global", "member", "pool")
CONTAINERS = ("sized", "grown", "inserted", "string", "tree", "shared", "unique", "wrapped")
IN_CXX = {**own(*CONTAINERS), "owned": {"Buffer::Buffer"}}
CUT = "cut short inside allocator wrappers"
# What each use_NAME is sure to have.
PAGES = 15


@pytest.fixture(scope="module")
def program(build):
    return build("wrapped.c", "-g")


def record(memtrace, *command, options=()):
    return memtrace.report("--allocs", "-g", *FAULTS, *KEYS, *options, "--", *command)


def notes_with(report, words):
    return [note for note in report["notes"] if words in note]


def in_c(optimized=True):
    return {**own(*WRAPPED, *LOOK_ALIKES),
            "tail": {"make_tail" if optimized else "make_tail_inner"}}


def sites_in(report, program):
    return sites({"events": [{"rows": rows(report["events"][0], dso=program.name)}]})


def strip(program):
    """With its build id, the copy would get the names of the original."""
    stripped = program.with_name(f"bare_{program.name}")
    tool_output("objcopy", "--strip-all", "-R", ".note.gnu.build-id", program, stripped)
    return stripped


def stripped_sites(report, program):
    """The NAME of each make_NAME that has a site in the stripped copy of a program."""
    addresses = [int(row["alloc_site"].split()[0], 16) for row in rows(
        report["events"][0], alloc_site=re.compile(rf"0x\w+ in bare_{program.name}"))]
    functions = re.findall(r"(\w+) (\w+) [tT] make_(\w+)$", tool_output("nm", "-S", program), re.M)
    return {name for start, size, name in functions for address in addresses
            if 0 < address - int(start, 16) <= int(size, 16)}


def test_wrappers_and_containers_are_skipped_and_look_alikes_are_not(memtrace, build, program):
    """One run has all the programs, since setting up the probes takes most of its time."""
    cxx = build("wrapped.cc", "-g", compiler="g++", name="cxx")
    in_rust = own("vector", "boxed", "string", "collected", "pushed", "hashed")
    expected = {
        build("wrapped.c", "-O0", name="gcc0"): in_c(optimized=False),
        build("wrapped.c", "-O0", "-g", compiler="clang", name="clang0"): in_c(optimized=False),
        build("wrapped.c", "-fno-plt", compiler="clang", name="clang2"): in_c(),
        build("wrapped.cc", "-O0", compiler="g++", name="cxx0"): IN_CXX,
        build("wrapped.rs", "-Copt-level=0", compiler="rustc", name="rust0"): in_rust,
        build("wrapped.rs", "-g", compiler="rustc", name="rust2"): in_rust,
    }
    report = record(memtrace, cxx, " && ".join(map(str, (*expected, strip(program), strip(cxx)))))
    for path, wanted in {**expected, cxx: IN_CXX}.items():
        assert sites_in(report, path) == wanted, path.name
    assert stripped_sites(report, program) == set(in_c())
    assert stripped_sites(report, cxx) >= set(CONTAINERS) - {"tree"}


def check_callers_inside_the_allocator(event):
    chains = [chain for row in rows(event, dso="libc.so.6") for chain in row["callers"]
              if "make_header" in chain["frames"] and "xmalloc" in chain["frames"]]
    assert sum(chain["samples"] for chain in chains) >= 300
    for chain in chains:
        frames = chain["frames"][chain["frames"].index("xmalloc"):]
        assert frames[:3] == ["xmalloc", "with_header", "make_header"]
        assert frames[-1] == "_start" and not chain["truncated"]


def test_a_site_is_one_row_however_it_was_reached(memtrace, program, tmp_path):
    def site_rows(command, *stores):
        report = json.loads(memtrace.run(command, *stores, "-s", "alloc_site", "--limit", 0,
                                         "--format", "json").stdout)
        return rows(report["events"][0], alloc_site=re.compile("make_chain .*"))

    store = tmp_path / "store"
    live = record(memtrace, program, "inside", options=("-o", store))
    check_callers_inside_the_allocator(live["events"][0])
    assert sites(live) == in_c() and not notes_with(live, CUT)
    line = (WORKLOADS / "wrapped.c").read_text().partition("SITE(chain")[0].count("\n") + 1
    site = f"make_chain wrapped.c:{line}"
    count = samples(live["events"][0], alloc_site=site)
    assert count >= 4 * PAGES
    for copies in (1, 2):
        (row,) = site_rows("report", *("-i", store) * copies)
        assert (row["alloc_site"], row["samples"]) == (site, copies * count)
    assert len(site_rows("diff", store, store)) == 1
    stored = json.loads(memtrace.run("report", "-i", store, *KEYS, "--format", "json").stdout)
    assert sites(stored) == in_c()


def test_an_operator_new_whose_returns_are_probed(memtrace, build):
    report = record(memtrace, build("allocs.cc", "-g", *TCMALLOC, compiler="g++"))
    assert sites(report) == own(*OPERATORS)


def test_without_stacks_a_wrapper_is_the_site(memtrace, program):
    report = memtrace.report("--allocs", *FAULTS, *KEYS, "--", program)
    assert sites(report)["chain"] == {"xmalloc"} and sites(report)["inlined"] == {"checked_malloc"}
    assert not notes_with(report, "wrapper")


def test_a_stack_that_is_cut_falls_back_on_its_innermost_frame(memtrace, program, build):
    blind = build("wrapped.c", "-O0", "-fno-asynchronous-unwind-tables", name="blind")
    report = record(memtrace, "sh", "-c", f"{program} too_deep && {blind}")
    assert sites_in(report, program) == {"too_deep": {"xmalloc"}}
    assert sites_in(report, blind)["header"] == {"xmalloc"} and notes_with(report, CUT)


def test_a_burst_costs_callers_but_no_blocks_until_the_probe_has_learned(memtrace, program, spawn):
    target = spawn.ready(program, "turns")
    live = Live(memtrace, spawn, "--allocs", "--alloc-budget", 100, "-g", *FAULTS, *KEYS, "-p",
                target.pid)
    for _ in range(2):
        with stopped(live):
            advance(target)
        catch_up(live)
    report = live.interrupt().report()
    assert sites(report) == {"cold": {"xmalloc"}, **own("plain", "constant")}
    assert notes_with(report, CUT)
    assert report["allocs"]["tracked"] >= 48000 and not report["allocs"]["lost"]
