"""--allocs -g. In the workloads, use_NAME touches what make_NAME had its wrappers allocate."""
import json
import re

import pytest

from harness import output_of, rows, samples
from live import FAULTS
from test_allocs import JEMALLOC, KEYS, OPERATORS, own, sites

WRAPPED = ("plain", "constant", "header", "chain", "pointer", "resized", "aligned", "mapped",
           "strdup", "nested")
LOOK_ALIKES = ("node", "filled", "global", "member", "pool")
HINT = "Add -g"


def record(memtrace, program, *args, options=()):
    return memtrace.report("--allocs", "-g", *FAULTS, *KEYS, *options, "--", program, *args)


def has_note(report, words):
    return any(words in note for note in report["notes"])


def expected_in_c(optimized):
    return {**own(*WRAPPED, *LOOK_ALIKES, "inlined"),
            "tail": {"make_tail" if optimized else "make_tail_inner"}}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ("-O0",)), ("gcc", ("-g", "-fno-plt", *JEMALLOC)), ("clang", ("-O0", "-g")),
    ("clang", ())], ids=["gcc -O0", "gcc jemalloc", "clang -O0", "clang"])
def test_wrappers_are_skipped_and_their_look_alikes_are_not(memtrace, build, compiler, flags):
    report = record(memtrace, build("wrapped.c", *flags, compiler=compiler))
    assert sites(report) == expected_in_c("-O0" not in flags)
    assert not has_note(report, "cut short inside") and not has_note(report, HINT)
