"""The stall source blames the access that a compiled loop waits for, and nothing else."""
import pytest

import objdump
import perf
from harness import INTEL, all_samples, output_of, rows

COMPILERS = ["gcc", "clang"]
SECONDS = 0.8
# No divisor of memtrace's rate, so that the two timers do not keep in step.
PERF_HERTZ = 1733
MOST_WINDOWS = 20
# Whatever share a CPU allows, perf must confirm that the rest did not follow the access.
WITNESSED_BELOW = 0.85

pytestmark = [pytest.mark.real_cpu("it judges which instruction the CPU waits for"),
              pytest.mark.quiet("a neighbour changes what the caches hold")]


def profile(memtrace, process, prefix=()):
    """The event, and its user-mode samples: once it is ready, the program runs only the loop."""
    event = memtrace.event("-e", "stall", "-p", process.pid, "--freq", 4000, "-d", SECONDS,
                           "-s", "symbol_iaddr,op,variable", prefix=prefix)
    in_loop = all_samples(event) - event["kernel_samples"]
    assert in_loop >= 200
    return event, in_loop


def copies_of_the_access(program, loop):
    return {place: instruction for place, instruction in objdump.accesses(program, loop).items()
            if instruction.mnemonic not in ("push", "pop")}


def seconds_elsewhere(recording, program, loop):
    """The time for which perf's timer did not interrupt right after the access."""
    places = list(objdump.function(program, loop))
    after = {places[places.index(place) + 1] for place in copies_of_the_access(program, loop)}
    seen = output_of("perf", "script", "-i", recording, "-F", "ip,sym,symoff").splitlines()
    return sum(line.split()[1] not in after for line in seen) / PERF_HERTZ


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("loop, op, variable, least", [
    ("chase", "load", "nodes", 0.90),
    ("gather", "load", "words", 0.90),
    ("scatter", "store", "words", 0.40 if INTEL else 0.85),
    ("contend", "lock", "counter", 0.90),
    ("contend_widely", "lock", "words", 0.90),
])
def test_the_access_has_the_samples(memtrace, build, spawn, tmp_path, compiler, loop, op, variable,
                                    least):
    """A VM has spells in which interrupts land on the access, not after it (docs/sources.md). A
    window that falls short is taken again only if perf, sampling beside memtrace, saw one."""
    program = build("accuracy.c", compiler=compiler)
    copies = copies_of_the_access(program, loop)
    assert {instruction.op for instruction in copies.values()} == {op}

    process, recording = spawn.ready(program, loop), tmp_path / "perf.data"
    witness = (*perf.RECORD, "--no-buildid", "--no-buildid-cache", "-e", "cpu-clock:u", "-F",
               PERF_HERTZ, "-o", recording, "-p", process.pid, "--")
    for _ in range(MOST_WINDOWS):
        event, in_loop = profile(memtrace, process, witness)
        blamed = [row for place in copies for row in rows(event, symbol_iaddr=place)]
        share = sum(row["samples"] for row in blamed if row["variable"] == variable) / in_loop
        print(f"{loop}, {compiler}: {share:.1%} of {in_loop} samples at {len(copies)} instructions")
        assert {row["op"] for row in blamed} == {op}
        assert {row["variable"] for row in blamed} <= {variable, None}
        if share < max(least, WITNESSED_BELOW):
            missed = (1 - share) * in_loop * event["sample_period"] / 1e9
            assert seconds_elsewhere(recording, program, loop) > 0.7 * missed, event
        if share >= least:
            break
    assert share >= least, event


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("loop, accesses", [
    ("registers", set()),
    ("divide", {"mov"}),
    ("divide_by_memory", {"divl"}),
])
def test_arithmetic_is_not_memory(memtrace, build, spawn, compiler, loop, accesses):
    program = build("accuracy.c", compiler=compiler)
    assert {copy.mnemonic for copy in copies_of_the_access(program, loop).values()} == accesses

    event, in_loop = profile(memtrace, spawn.ready(program, loop))
    share = (event["samples"] - event["kernel_samples"]) / in_loop
    print(f"{loop}, {compiler}: {share:.1%} of {in_loop} samples on memory")
    assert share < 0.05, event
