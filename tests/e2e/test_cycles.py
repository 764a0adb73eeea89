"""The IPC and Cycle columns of annotations, from the branch records of a perf.data."""
import json
import os
import random
import re
from collections import defaultdict
from statistics import mean

import pytest

import objdump
import perf
import test_corpus
from perfdata import BASIC_FIELDS, BRANCH_ANY, BRANCH_COUNTERS, BRANCH_HW_INDEX, Event, Recording
from perfdata import branch

PID, CODE, KERNEL_CODE, BUILD_ID = 10, 0x400000, 0xffffffff81000010, "0b" * 20
FIELDS = BASIC_FIELDS + " branch_stack"
BARE = ("-nostdlib", "-shared", "-Wl,-Bsymbolic", "-Wl,-z,noseparate-code")
BRANCH_ANY_CALL = 1 << 4
LOCKED, CALL, RETURN = 6, 7, 12
JUMPS = {5: 8, 9: 1, 11: 3}


def span(first, last, value):
    return dict.fromkeys(range(first, last + 1), value)


# For functions of blocks.S: each sample's records, oldest first, as (from, to, cycles); then the
# Cycle and the IPC that follow. A number is an instruction of the function, or else an address.
CASES = {
    "loop": ([[(9, 1, 40), (9, 1, 4), (9, 1, 9)]], {9: 17}, span(1, 9, 9 / 6.5)),
    "lengths": ([[(5, 8, 2), (9, 1, 1), (9, 1, 20), (5, 8, 5), (9, 1, 3)]],
                {5: 3, 9: 8}, span(1, 9, 9 / 20)),
    "overlap": ([[(9, 1, 1), (5, 8, 10)], [(11, 3, 5), (11, 3, 3)]],
                {5: 10, 9: 1, 11: 4}, span(1, 2, 5 / 10) | span(3, 11, 9 / 3)),
    "zeros": ([[(9, 1, 6), (5, 8, 0), (9, 1, 4)]], {9: 5}, span(8, 9, 2 / 4)),
    "newest_zero": ([[(9, 1, 6), (9, 1, 6), (9, 1, 0)]], {}, {}),
    "outside": ([[(7, start, 0), (9, 1, 65535)]
                 for start in (("loop", 3), ("callee", 0), KERNEL_CODE, 0x1000)], {9: 65535}, {}),
    "backwards": ([[(5, 8, 1), (5, 8, 4)], [(7, 12, 0), (12, 0, 3)]], {5: 2, 12: 3}, {}),
    "prefix": ([[(9, 1, 18), (9, 1, 18)]], {9: 18}, span(1, 9, 9 / 18)),
}


class Program:
    def __init__(self, path):
        self.path, self.bias = path, CODE - objdump.code_bias(path)
        self.offsets = [objdump.split(place)[1] for place in objdump.function(path, "loop")]

    def address(self, name, place):
        if isinstance(place, tuple):
            name, place = place
        if place > RETURN:
            return place
        return self.bias + objdump.symbol(self.path, name).address + self.offsets[place]

    def recording(self, *events):
        recording = Recording(*events or [Event(fields=FIELDS)], branch_stack=b"")
        recording.build_id(str(self.path), BUILD_ID)
        for pid, name in (PID, "first"), (PID + 1, "second"):
            recording.comm(pid, name)
            recording.mmap(pid, CODE, 0x1000, str(self.path))
        return recording

    def sample(self, recording, name, records, **options):
        stack = [branch(self.address(name, source), self.address(name, target), cycles)
                 for source, target, cycles in reversed(records)]
        recording.sample(**{"pid": PID, "ip": self.address(name, 2)} | options, branch_stack=stack)
        return stack

    def by_offset(self, cycles, ipc):
        return ({self.offsets[place]: value for place, value in cycles.items()},
                {self.offsets[place]: value for place, value in ipc.items()})


@pytest.fixture(scope="module")
def program(build):
    return Program(build("blocks.S", *BARE, f"-Wl,--build-id=0x{BUILD_ID}"))


def annotate(file, *args):
    return json.loads(file.run("annotate", "--format", "json", "--limit", 0, "--percent-limit", 0,
                               *args).stdout)


def figures(function):
    """Cycle and IPC, each by offset."""
    return tuple({line["offset"]: line[name] for line in function["lines"]
                  if line[name] is not None} for name in ("cycles", "ipc"))


def by_symbol(file, *args):
    return {function["symbol"]: figures(function)
            for function in annotate(file, *args)["functions"]}


def check(found, expected):
    assert found[0] == expected[0]
    assert found[1] == pytest.approx(expected[1], abs=0.00501)


def by_the_rule(stacks, start, offsets):
    """figures() of the function at `start`, from stacks of (from, to, cycles), newest first."""
    ending, blocks = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for stack in stacks:
        if not stack or not stack[0][2]:
            continue
        for (source, _, cycles), (_, target, _) in zip(stack, [*stack[1:], (0, 0, 0)]):
            if cycles and source - start in offsets:
                ending[source - start].append(cycles)
                if start <= target < source:
                    blocks[source - start][target - start].append(cycles)
    ipc = {}
    for end in sorted(blocks):
        first = min(blocks[end])
        inside = [offset for offset in offsets if first <= offset <= end]
        ipc.update(dict.fromkeys(inside, len(inside) / mean(blocks[end][first])))
    return {end: sum(all) // len(all) for end, all in ending.items()}, ipc


def walk(chance):
    """The taken branches of an endless run of `walk`, which calls `callee`."""
    name, place = "walk", 0
    while True:
        target = None
        if place in JUMPS and chance.random() < 0.45:
            target = name, JUMPS[place]
        elif place == CALL and name == "walk":
            target = "callee", 0
        elif place == RETURN:
            target = "walk", CALL + 1 if name == "callee" else 0
        if target:
            yield (name, place), target, chance.choice((0, 1, 2, 3, 5, 8, 13, 400))
        name, place = target or (name, place + 1)


@pytest.fixture(scope="module")
def scripted(memtrace, program, tmp_path_factory):
    """All cases and a random walk in one file, which has the `expected` figures by function."""
    recording, chance = program.recording(), random.Random(6)
    expected = {name: program.by_offset(*case[1:]) for name, case in CASES.items()}
    for name, (samples, _, _) in CASES.items():
        for records in samples:
            program.sample(recording, name, records)
    taken, stacks = walk(chance), []
    for name in ["walk", "callee"] * 100:
        stack = program.sample(recording, name, [next(taken) for _ in range(chance.randrange(33))])
        stacks.append([(source, target, flags >> 4) for source, target, flags in stack])
    for name in "walk", "callee":
        expected[name] = by_the_rule(stacks, program.address(name, 0), program.offsets)
        assert len(expected[name][1]) == len(program.offsets)
    file = perf.File(memtrace, recording.write(tmp_path_factory.mktemp("cycles") / "perf.data"))
    file.expected = expected
    return file


def test_json_has_the_figures_that_were_scripted(scripted):
    found = by_symbol(scripted)
    assert found.keys() == scripted.expected.keys()
    for name, expected in scripted.expected.items():
        check(found[name], expected)


def text_figures(text):
    """figures() of one function's text, by where its numbers end under the headers."""
    lines = text.splitlines()
    header = next((line for line in lines if re.search(r"\bIPC +Cycle\b", line)), None)
    if not header:
        return {}, {}
    ipc_end, cycle_end = header.index("IPC") + 3, header.index("Cycle") + 5
    cycles, ipc = {}, {}
    for line in lines[lines.index(header) + 1:]:
        if offset := re.match(r" +([0-9a-f]+):", line[cycle_end:]):
            for values, end in (cycles, cycle_end), (ipc, ipc_end):
                if number := re.search(r"[\d.]+$", line[:end]):
                    values[int(offset[1], 16)] = float(number[0])
    return cycles, ipc


@pytest.mark.parametrize("name", ["overlap", "outside", "walk"])
def test_the_text_has_them_too(scripted, name):
    check(text_figures(scripted.run("annotate", name).stdout), scripted.expected[name])


def perf_figures(perf_path, file, offsets):
    """figures() by function, as `perf annotate --stdio2` shows them."""
    text = perf.run(perf_path, "annotate", "--force", "--stdio2", "-i", file.path,
                    home=file.home).decode()
    found = {}
    for name, listing in re.findall(r"^(\w+)\(\) /.*\n((?s:.*?))(?=^Samples|\Z)", text, re.M):
        lines = listing.partition(f"{name}():")[2].splitlines()[1:]
        assert len(lines) == len(offsets), listing
        columns = ((int, 12, 18), (float, 7, 12)) if "IPC Cycle" in listing else ((int, 0, 0),) * 2
        found[name] = tuple({offset: kind(line[start:end]) for offset, line in zip(offsets, lines)
                             if line[start:end].strip()} for kind, start, end in columns)
    return found


@pytest.mark.skipif(not os.getenv("MEMTRACE_PERF"),
                    reason="MEMTRACE_PERF names no perf, and Debian's crashes on such records")
def test_perf_annotate_agrees(scripted, program):
    theirs = perf_figures(os.environ["MEMTRACE_PERF"], scripted, program.offsets)
    ours = by_symbol(scripted)
    assert theirs.keys() == ours.keys()
    for name, expected in theirs.items():
        check(ours[name], expected)
        check(text_figures(scripted.run("annotate", name).stdout), expected)


def test_a_sample_behind_a_prefix_is_no_further_instruction(memtrace, program, tmp_path):
    recording, behind = program.recording(), program.offsets[LOCKED] + 1
    (records,), *expected = CASES["prefix"]
    program.sample(recording, "prefix", records, ip=program.address("prefix", 0) + behind)
    found = by_symbol(perf.File(memtrace, recording.write(tmp_path / "perf.data")))["prefix"]
    found[1].pop(behind)
    check(found, program.by_offset(*expected))


@pytest.mark.parametrize("event, cycles, note", [
    (Event(), 5, None),
    (Event(fields=FIELDS), 0, "have no cycle counts"),
    (Event(fields=FIELDS, branch_sample_type=BRANCH_ANY_CALL), 5, "only some kinds of branch")])
def test_without_timed_blocks_the_columns_are_absent(memtrace, program, tmp_path, event, cycles,
                                                     note):
    recording = program.recording(event)
    program.sample(recording, "loop", [(9, 1, cycles)] * 3)
    file = perf.File(memtrace, recording.write(tmp_path / "perf.data"))
    assert by_symbol(file) == {"loop": ({}, {})}
    text = file.run("annotate").stdout
    assert (note in text) if note else "IPC" not in text
    assert not re.search("IPC +Cycle", text)
    assert "IPC" not in file.run("report").stdout


def test_events_and_filtered_threads_stay_apart(memtrace, program, tmp_path):
    events = [Event("plain"), *(
        Event(name, FIELDS, config=config, branch_sample_type=BRANCH_ANY | extra)
        for name, config, extra in (("indexed", 1, BRANCH_HW_INDEX),
                                    ("counted", 2, BRANCH_HW_INDEX | BRANCH_COUNTERS)))]
    recording = program.recording(*events)
    for event, cycles in zip(events, (1, 2, 6)):
        program.sample(recording, "loop", [(9, 1, cycles)] * 2, event=event)
        program.sample(recording, "loop", [(9, 1, 3 * cycles)] * 2, event=event, pid=PID + 1)
    file = perf.File(memtrace, recording.write(tmp_path / "perf.data"))
    for options, factor in ((), 2), (("--comms", "second"), 3):
        found = {function["event"]: figures(function)
                 for function in annotate(file, *options)["functions"]}
        assert found["plain"] == ({}, {})
        for name, cycles in ("indexed", 2 * factor), ("counted", 6 * factor):
            check(found[name], program.by_offset({9: cycles}, span(1, 9, 9 / cycles)))


def test_merged_files_add_their_records(memtrace, program, scripted, tmp_path):
    """This one has a longer block, and numbers its locations in another way."""
    recording = program.recording()
    program.sample(recording, "zeros", [(9, 1, 2), (9, 1, 36)])
    program.sample(recording, "loop", [(9, 1, 1), (9, 1, 5)])
    found = by_symbol(scripted, "-i", recording.write(tmp_path / "perf.data"))
    check(found["zeros"], program.by_offset({9: 12}, span(1, 9, 9 / 36)))
    check(found["loop"], program.by_offset({9: 11}, span(1, 9, 9 / 6)))
    check(found["walk"], scripted.expected["walk"])


def test_branches_in_code_without_samples_add_no_note(memtrace, program, tmp_path):
    recording, library = program.recording(), 0x7f0000000000
    recording.kernel()
    recording.build_id("/gone/libgone.so", "0c" * 20)
    recording.mmap(PID, library, 0x1000, "/gone/libgone.so")
    program.sample(recording, "loop", [(KERNEL_CODE, library, 3), (library + 9, 1, 3), (9, 1, 3)])
    file = perf.File(memtrace, recording.write(tmp_path / "perf.data"))
    assert annotate(file)["notes"] == file.report("symbol")["notes"] == []
    check(by_symbol(file)["loop"], program.by_offset({9: 3}, span(1, 9, 3)))


def needs_corpus(test):
    for mark in test_corpus.pytestmark:
        test = mark(test)
    return test


@needs_corpus
@pytest.mark.parametrize("name", [name for name in test_corpus.MANIFEST
                                  if name.startswith("branch/")] or [None])
def test_real_records_load(memtrace, tmp_path, name):
    file = perf.File(memtrace, test_corpus.CORPUS / name, tmp_path)
    functions = annotate(file)["functions"]
    assert sum(line["samples"] for function in functions for line in function["lines"]) == \
        sum(row["samples"] for row in file.rows("dso"))
    assert all(figures(function) == ({}, {}) for function in functions)


@needs_corpus
@pytest.mark.parametrize("name, binary, build_id, base", [
    ("intel-skylake-lbr-cycles.data", "propeller_sample_1.bin.gen", "572ac72487ae1966",
     0x5629ec742000),
    ("intel-skylake-lbr-cycles-small.data", "ld-2.23.so",
     "a3f83cd3799ef4149d3763cee54dd18b967b7ddb", 0x78e4293f7000)])
def test_real_cycles_are_those_that_perf_script_prints(memtrace, build, tmp_path, name, binary,
                                                       build_id, base):
    """A file of nops has the recorded build id, so IPC counts bytes here."""
    nops = build("nops.S", *BARE, f"-Wl,--build-id=0x{build_id}", name=binary)
    file = perf.File(memtrace, test_corpus.CORPUS / "branch" / name, tmp_path)
    stacks = [[(int(source, 16), int(target, 16), int(cycles)) for source, target, cycles
               in re.findall(r"(\w+)/(\w+)/./././(\d+)", line)]
              for line in file.perf("script", "-F", "brstack", *perf.NO_NAMES).splitlines()]
    functions = [function for function in annotate(file, "--symfs", nops.parent)["functions"]
                 if function["dso"] == binary]
    assert sum(len(figures(function)[0]) for function in functions) >= 4
    for function in functions:
        start, size = objdump.symbol(nops, function["symbol"])
        check(figures(function), by_the_rule(stacks, base + start, range(size)))
