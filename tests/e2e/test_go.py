"""Go's names, lines and stacks, which come from .gopclntab. The oracle is Go's own tools."""
import functools
import json
import os
import re
import shutil
import socket
import struct
from collections import defaultdict

import pytest

import perf
from daemon import daemon_fixture  # noqa: F401
from harness import ROOT, TIMEOUT, WORKLOADS, checked_report, output_of, rows, samples
from live import FAULTS, go
from test_stacks import serve_pauses

SOURCE = WORKLOADS / "go"
GO = ("env", f"--chdir={SOURCE}", f"GOCACHE={ROOT}/build/go/cache", f"GOPATH={ROOT}/build/go/path",
      "GOFLAGS=-buildvcs=false", "GOPROXY=off", "GOENV=off", "CC=gcc")
PAGES = 300
# For the builds that have to compile the runtime too.
HASTE = ("-gcflags=all=-l -dwarf=false -c=1", "-gcflags=workload=")
BUILDS = {
    "whole": ("CGO_ENABLED=0",),
    "s_w": ("CGO_ENABLED=0", "-ldflags=-s -w"),
    # It has a GNU build id, as all have from Go 1.24 on.
    "with_id": ("CGO_ENABLED=0", "-ldflags=-s -w -B=0x" + "5a" * 20),
    "cgo": ("CGO_ENABLED=1", "-ldflags=-s -w -extldflags=-rdynamic"),
    "pie": ("CGO_ENABLED=0", *HASTE, "-buildmode=pie", "-ldflags=-s -w"),
    # Its table has no section of its own, and its pointers are only in relocations.
    "library": ("CGO_ENABLED=1", *HASTE, "-buildmode=c-shared",
                "-ldflags=-s -w -extldflags=-fuse-ld=lld"),
    "386": ("GOARCH=386", *HASTE, "-ldflags=-s -w"),
}
MAIN = ["main.main", "runtime.main", "runtime.goexit"]


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    @functools.cache
    def built(kind):
        path = tmp_path_factory.mktemp(kind) / "workload"
        if kind in BUILDS:
            variable, *flags = BUILDS[kind]
            output_of(*GO, variable, "go", "build", *flags, "-o", path)
        else:
            output_of("strip", "-o", path, built("whole"))
        if kind == "no_sections":
            image = bytearray(path.read_bytes())
            struct.pack_into("<Q", image, 0x28, 0)
            struct.pack_into("<HH", image, 0x3c, 0, 0)
            path.write_bytes(image)
        return path

    return built


def doing(mode, **more):
    # A signal can abort a fault, which is then taken again.
    return os.environ | {"MODE": mode, "GODEBUG": "asyncpreemptoff=1"} | more


def line_of(comment):
    lines = (SOURCE / "main.go").read_text().splitlines()
    (number,) = [at + 1 for at, line in enumerate(lines) if line.endswith("// " + comment)]
    return f"main.go:{number}"


def touches(event):
    return samples(event, symbol="main.touch", srcline=line_of("the store"),
                   inline_chain=f"main.store at {line_of('calls store')} < "
                                f"main.visit at {line_of('calls visit')}")


BY_LINE = ("-s", "symbol,srcline,inline_chain")


@pytest.mark.parametrize("kind", ["whole", "s_w", "stripped", "no_sections", "cgo", "pie", "386"])
def test_functions_lines_and_inlined_calls(memtrace, program, kind):
    report = memtrace.report(*FAULTS, *BY_LINE, "--", program(kind), env=doing("faults"))
    assert touches(report["events"][0]) == PAGES + PAGES // 3
    if kind != "cgo":
        assert not [note for note in report["notes"] if "workload" in note]


def damaged(original, path, pattern, replacement):
    image = original.read_bytes()
    assert pattern in image
    path.write_bytes(image.replace(pattern, replacement))
    path.chmod(0o755)
    return path


def test_a_damaged_name_costs_only_itself(memtrace, program, tmp_path):
    path = damaged(program("s_w"), tmp_path / "workload", b"\0main.touch\0", b"\0\0ain.touch\0")
    event = memtrace.event("-g", *FAULTS, "-s", "symbol,srcline", "--", path, env=doing("faults"))
    (row,) = rows(event, srcline=line_of("the store"))
    assert re.fullmatch(r"workload\+0x\w+", row["symbol"])
    assert callers(event, row["symbol"])["main.first", "main.faults", *MAIN] == PAGES


@pytest.mark.parametrize("kind", ["whole", "s_w"])
def test_a_damaged_header_leaves_the_symbol_table(memtrace, program, tmp_path, kind):
    # The count of functions, which the runtime does not read.
    header = re.search(rb"(?s)[\xf0\xf1\xfa\xfb]\xff{3}\0\0\x01\x08..\0{6}",
                       program(kind).read_bytes())[0]
    path = damaged(program(kind), tmp_path / "workload", header, header[:8] + b"\x7f" * 8)
    report = memtrace.report(*FAULTS, "-s", "dso,symbol", "--", path, env=doing("faults"))
    (event,) = report["events"]
    assert samples(event, dso="workload") > PAGES + PAGES // 3
    assert bool(rows(event, symbol="main.touch")) == (kind == "whole")
    assert any("workload" in note for note in report["notes"]) == (kind == "s_w")


def test_a_library_in_a_program_that_is_not_go(memtrace, program):
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).calledBack()"
    event = memtrace.event(*FAULTS, *BY_LINE, "--", "/usr/bin/python3", "-S", "-c", script,
                           program("library"), env=doing(""))
    assert touches(event) == PAGES


@pytest.mark.parametrize("kind", ["whole", "stripped"])
def test_every_row_agrees_with_addr2line_and_nm(memtrace, program, spawn, kind):
    event = memtrace.event(*FAULTS, "-s", "dso,symbol_iaddr,srcline", "--", program(kind),
                           env=doing("faults"))
    starts = {}
    for start, name in re.findall(r"(\w+) [tT] (.+?)(?:\.abi0)?$",
                                  output_of(*GO, "go", "tool", "nm", program("whole")), re.M):
        starts.setdefault(name, []).append(int(start, 16))
    own = rows(event, dso="workload")
    assert len(own) > 30
    asked = [(row, name, start + int(offset or "0", 16)) for row in own
             for name, _, offset in [row["symbol_iaddr"].partition("+")] for start in starts[name]]
    answer, _ = spawn(*GO, "go", "tool", "addr2line", program("whole")).communicate(
        "".join(f"{address:#x}\n" for *_, address in asked))
    lines = answer.splitlines()
    # A function can have a wrapper of the same name.
    confirmed = [row for (row, name, _), function, place in zip(asked, lines[::2], lines[1::2])
                 if (name, row["srcline"]) == (function, os.path.basename(place))]
    assert [row for row in own if row not in confirmed] == []


def test_annotate_agrees_with_objdump(memtrace, program, tmp_path):
    store = tmp_path / "run.db"
    memtrace.run(*FAULTS, "-o", store, "--", program("stripped"), env=doing("faults"))
    for name in ("main.touch", "runtime.stackpoolalloc"):
        listing = output_of(*GO, "go", "tool", "objdump", "-s", f"^{name}$", program("whole"))
        result = memtrace.run("annotate", "-i", store, "--format", "json", name)
        (function,) = json.loads(result.stdout)["functions"]
        assert [(line["srcline"], line["address"]) for line in function["lines"]] == \
            re.findall(r"^  (\S+)\s+(0x\w+)", listing, re.M)
    calls = [line["text"].split()[1] for line in function["lines"]
             if line["text"].startswith("call")]
    assert calls == re.findall(r"CALL (\S+?)(?:\.abi0)?\(SB\)", listing) != []


def test_copies_of_one_build_merge_and_other_builds_do_not(memtrace, program, tmp_path):
    inputs = []
    for at, kind in enumerate(("s_w", "s_w", "pie")):
        (tmp_path / str(at)).mkdir()
        copy = shutil.copy(program(kind), tmp_path / str(at))
        inputs += ["-i", tmp_path / f"{at}.db"]
        memtrace.run(*FAULTS, "-o", inputs[-1], "--", copy, env=doing("faults"))
        os.unlink(copy)
    result = memtrace.run("report", *inputs, "--format", "json", "-s", "symbol_iaddr")
    (event,) = checked_report(result.stdout)["events"]
    touched = rows(event, symbol_iaddr=re.compile(r"main\.touch\+.*"))
    assert [row["samples"] for row in touched if row["samples"] > 9] == [800, 400]


def test_a_perf_data(memtrace, program, tmp_path):
    recording = tmp_path / "perf.data"
    perf.run("env", "MODE=faults", "GODEBUG=asyncpreemptoff=1", *perf.RECORD, "-e", "page-faults",
             "-c", 1, "-o", recording, program("with_id"), home=tmp_path)
    result = memtrace.run("report", "-i", recording, "--format", "json", *BY_LINE)
    assert touches(checked_report(result.stdout)["events"][0]) == PAGES + PAGES // 3


def test_the_daemon_stores_lines(daemon, program, spawn, tmp_path):
    copy = shutil.copy(program("s_w"), tmp_path)
    target = spawn.ready(copy, env=doing("faults", WAITS=""))
    running = daemon("-p", target.pid, *FAULTS)
    go(target)
    target.wait()
    running.wait()
    os.unlink(copy)
    # On a busy machine the budget starts with a longer period. One fault may be the code's own.
    (event,) = running.report(*BY_LINE)["events"]
    assert touches(event) >= samples(event, symbol="main.touch") - 1 > 0


def callers(event, symbol):
    return {tuple(chain["frames"]): chain["samples"]
            for row in rows(event, symbol=symbol) for chain in row["callers"]
            if chain["samples"] > 9 and not chain["truncated"]}


@pytest.mark.parametrize("kind", ["s_w", "pie", "386"])
def test_a_leaf_without_a_frame_has_its_callers(memtrace, program, kind):
    event = memtrace.event("-g", *FAULTS, "-s", "symbol", "--", program(kind), env=doing("faults"))
    assert callers(event, "main.touch") == {
        ("main.first", "main.faults", *MAIN): PAGES,
        ("main.second", "runtime.goexit"): PAGES // 3}
    # The first instruction of all takes a fault, unless the dynamic linker has been there.
    assert kind != "s_w" or ("_rt0_amd64_linux",) in whole_stacks(event)


def test_stacks_lead_through_c_and_back(memtrace, program):
    event = memtrace.event("-g", *FAULTS, "-s", "symbol", "--", program("cgo"), env=doing("cgo"))
    assert callers(event, "touch_in_c") == {
        ("runtime.asmcgocall", "runtime.cgocall", "main._Cfunc_touch_in_c", "main.throughC",
         *MAIN): PAGES}
    ((chain, count),) = callers(event, "main.touch").items()
    assert (chain[0], count) == ("main.first", PAGES)
    assert chain[-6:] == ("runtime.cgocall", "main._Cfunc_call_back", "main.throughC", *MAIN)


def whole_stacks(event):
    """Each from its innermost frame on."""
    return [(row["symbol"], *chain["frames"])
            for row in event["rows"] for chain in row["callers"] if not chain["truncated"]]


def test_stack_growth_has_the_function_that_needed_it(memtrace, program):
    event = memtrace.event("-g", *FAULTS, "-s", "symbol", "--", program("s_w"), env=doing("deep"))
    assert ("runtime.memmove", "runtime.copystack", "runtime.newstack", "runtime.morestack",
            "main.makeRoom", *["main.descend"] * 16, "main.deep", *MAIN) in whole_stacks(event)


def test_a_stack_is_right_at_every_instruction(memtrace, program, spawn):
    """In a signal handler, over C, a callback, the vDSO, a system call and the allocator."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = spawn(*memtrace.command("--format", "json", "-g", *FAULTS, "-s", "symbol", "--",
                                          program("cgo")), stdin=theirs, env=doing("steps"))
        serve_pauses(ours, process)
    (event,) = checked_report(process.communicate(timeout=TIMEOUT)[0])["events"]
    assert process.returncode == 0 and not event["stacks"]["causes"]["no_room"]
    stacks = [stack for stack in whole_stacks(event) if stack[0] == "on_step"]
    callers_of = defaultdict(set)
    for stack in stacks:
        if stack[-1] in ("runtime.mcall", "runtime.newstack"):
            assert not [frame for frame in stack if frame.startswith("main.")]
            continue
        assert stack[-5:] == ("main.stepped", "main.steps", *MAIN)
        for callee, caller in zip(stack, stack[1:]):
            callers_of[callee].add(caller)
    assert callers_of["runtime.cgocall"] == {
        f"main._Cfunc_{name}" for name in ("start_steps", "call_briefly", "stop_steps")}
    assert "runtime.cgocall" in callers_of["runtime.asmcgocall"]
    assert callers_of["runtime.cgocallback"] == {"runtime.systemstack_switch"}
    assert callers_of["runtime.(*mheap).alloc.func1"] == {"runtime.systemstack"}
    assert "runtime.(*mheap).alloc" in callers_of["runtime.systemstack"]
    assert not [name for name in callers_of["runtime.systemstack"] if "allocLarge" in name]
    assert "runtime.nanotime" in callers_of["runtime.nanotime1"]
    causes = event["stacks"]["causes"]
    assert causes["no_rule"] + causes["unreadable"] < 0.05 * event["stacks"]["complete"]


def folded(memtrace, *args, mode):
    """Each stack from its outermost frame on, with its samples."""
    text = memtrace.run("-g", "--format", "folded", *args, env=os.environ | {"MODE": mode}).stdout
    return [(stack.split(";")[1:], int(count))
            for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())]


@pytest.mark.parametrize("mode, function, chain", [
    ("collect", "runtime.gcBgMarkWorker.func2",
     ["runtime.gcBgMarkWorker", "runtime.systemstack"]),
    ("clock", "runtime.nanotime1", ["runtime.main", "main.main", "main.clock", "main.repeat"]),
])
def test_stacks_lead_from_the_threads_stack_to_the_goroutines(memtrace, program, mode, function,
                                                              chain):
    stacks = folded(memtrace, "-e", "stall", "--freq", 4000, "--", program("s_w"), mode=mode)
    assert sum(count for stack, count in stacks if stack[0] == "[truncated]") < \
        0.05 * sum(count for _, count in stacks)
    # The runtime's own threads and functions read the clock too.
    whole = [[frame for frame in stack[1:] if ".gowrap" not in frame]
             for stack, _ in stacks if function in stack and stack[0] == "runtime.goexit"]
    assert any(stack[:len(chain)] == chain and function in stack[:-2] for stack in whole)
    assert mode == "clock" or all(stack[:len(chain)] == chain for stack in whole)


@pytest.mark.quiet
@pytest.mark.real_cpu
def test_a_stripped_pointer_chase_is_on_top(memtrace, program):
    top = memtrace.event("-e", "stall", "-s", "symbol,srcline,op", "--", program("s_w"),
                         env=doing("chase"))["rows"][0]
    assert (top["symbol"], top["srcline"], top["op"]) == ("main.chase", line_of("the load"), "load")
    assert top["overhead"] > 50
