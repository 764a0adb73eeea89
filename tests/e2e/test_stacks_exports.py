"""The stacks of -g as folded text, for pprof and in `script`; and what analyses make of them."""
import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from harness import output_of
from live import FAULTS, STALL
from test_exports import export, folded, json_events, pprof, record  # noqa: F401

pytestmark = pytest.mark.real_cpu(reason="pprof and the compiler are the host's")


@pytest.fixture(scope="module")
def program(build):
    return build("exported.c", "-g")


@pytest.fixture(scope="module")
def faults(memtrace, program, tmp_path_factory):
    return record(memtrace, tmp_path_factory.mktemp("faults"), "-g", *FAULTS, "--", program,
                  "faults")


def ending(lines, frames):
    return sum(count for stack, count in lines.items() if re.search(f"(^|;){frames}$", stack))


def test_folded_stacks_run_from_the_entry_or_from_a_mark(memtrace, faults):
    lines = folded(memtrace, *faults, "--symbols", "touch")
    assert ending(lines, "exported;_start;.*;main;first;touch") == 300
    assert ending(lines, "exported;_start;.*;main;second;touch") == 100
    assert ending(lines, r"exported;\[truncated\](;recurse)+;touch") == 50
    assert len(lines) == 3
    inlined = folded(memtrace, *faults, "-s", "+inline_chain")
    assert ending(inlined, r"main;second;inside_\[i\];touch") == 100
    assert re.search(r"truncated stacks \(too_deep \d+", export(memtrace, "folded", *faults)[1])


def test_g_none_leaves_the_callers_out(memtrace, faults, pprof):  # noqa: F811
    hidden = (*faults, "-g", "none", "--symbols", "touch")
    assert folded(memtrace, *hidden) == {"exported;touch": 450}
    assert folded(memtrace, *hidden, "--under", "second") == {"exported;touch": 100}
    assert [(len(sample.stack), sample.values["samples"])
            for sample in pprof(*hidden).samples] == [(1, 450)]
    assert "second" in memtrace.run("script", *faults[1:]).stdout
    assert "second" not in memtrace.run("script", *hidden[1:]).stdout


def test_each_unnamed_function_is_one_frame(memtrace, program, tmp_path):
    stripped = tmp_path / "bare"
    output_of("strip", "-o", stripped, program)
    names = {name: f"bare\\+{int(address, 16):#x}" for address, name
             in re.findall(r"^(\w+) T (\w+)$", output_of("nm", program), re.M)}
    lines = folded(memtrace, "-g", *FAULTS, "--", stripped, "faults")
    assert ending(lines, "{main};{first};{touch}".format(**names)) == 300
    assert ending(lines, "{main};{second};{touch}".format(**names)) == 100
    assert ending(lines, r"\[truncated\](;{recurse})+;{touch}".format(**names)) == 50


def test_pprof_has_callers_at_their_calls(faults, program, pprof):  # noqa: F811
    profile = pprof(*faults, "--symbols", "touch")
    listed = re.findall(r"(\d+) +\d+:.*the call in (\w+)", profile.run("-list", "."))
    assert sorted(listed) == [("100", "inside"), ("100", "second"), ("300", "first")]
    peeked = profile.run("-peek", "^touch$", "-nodefraction", 0)
    assert re.findall(r"(\d+) +[\d.]+% \|   (\w+)", peeked) == [
        ("300", "first"), ("100", "inside"), ("50", "recurse")]
    calls = re.findall(r"^ +(\w+):\tcall .*<touch>\n +(\w+):",
                       output_of("objdump", "-d", "--no-show-raw-insn", program), re.M)
    for sample in profile.samples:
        assert any(int(call, 16) <= sample.stack[1].address < int(after, 16)
                   for call, after in calls)
    outermost = Counter()
    for sample in profile.samples:
        outermost[sample.stack[-1]] += sample.values["samples"]
    assert outermost["[truncated]", 0, None] == 50
    assert all(mapping.path for mapping in profile.mappings.values())
    assert "truncated stacks" in profile.run("-comments")


def test_other_samples_make_it_a_whole_cpu_profile(memtrace, program, pprof,  # noqa: F811
                                                   tmp_path):
    report = record(memtrace, tmp_path, "-g", *STALL, "--", program, "spin")
    event, = json_events(memtrace, *report)
    lines = folded(memtrace, *report, "-F", "samples")
    computing = ending(lines, r"main;compute;\[other\]")
    assert sum(lines.values()) == event["samples"] + event["other_samples"]
    assert ending(lines, r"\[other\]") == event["other_samples"]
    assert computing > event["other_samples"] / 2
    # No instruction is known, and so no address is given.
    assert computing == sum(
        sample.values["samples"] for sample in pprof(*report).samples
        if sample.stack[:2] == [("[other]", 0, None), ("compute", 0, None)]
        and sample.stack[2].function == "main")


def test_script_has_a_stored_row_s_callers(memtrace, faults):
    def script(*args):
        return memtrace.run("script", *faults[1:], "--symbols", "touch", *args).stdout

    sums = Counter()
    for line in map(json.loads, script("-F", "samples,callchain", "--format", "json").splitlines()):
        sums[line["callchain"][0].split("+")[0], line["callchain"][-1].split("+")[0],
             line["callchain"][-1] == "[truncated]"] += line["samples"]
    assert sums == {("first", "_start", False): 300, ("second", "_start", False): 100,
                    ("recurse", "[truncated]", True): 50}
    assert re.search(r"  first\+0x\w+ < main\+0x\w+ < ", script())


def without_stacks(store):
    copy = shutil.copy(store, store.with_name("flat.db"))
    with closing(sqlite3.connect(copy)) as db, db:
        db.execute("UPDATE code_rows SET frame_id = NULL")
        db.execute("UPDATE other_rows SET frame_id = NULL")
    return copy


def answer(memtrace, store, command, *args):
    """But for the notes, which count truncated stacks."""
    report = json.loads(memtrace.run(command, "-i", store, "--format", "json", *args).stdout)
    return {**report, "notes": None}


@pytest.mark.parametrize("args, part", [(("--limit", 0), "functions"), (("--data-type",), "types")])
def test_stacks_change_no_annotation(memtrace, faults, args, part):
    annotated = answer(memtrace, faults[-1], "annotate", *args)
    assert annotated == answer(memtrace, without_stacks(faults[-1]), "annotate", *args)
    assert annotated[part][0]["samples"] == 450


@pytest.mark.quiet("two threads must run at once")
def test_a_contended_lock_is_named_with_its_caller(memtrace, program, tmp_path):
    store = record(memtrace, tmp_path, "-g", *STALL, "--", program, "lock")[-1]
    sharing = answer(memtrace, store, "sharing")
    line, = (line for line in sharing["lines"] if line["variable"] == "lock")
    called = sum(each["caller_samples"] for each in line["accesses"]
                 if each["caller"] == "take_lock")
    assert 0.9 * line["samples"] < called <= line["samples"]
    assert re.search(r"(?s)Main Caller.* take_lock ", memtrace.run("sharing", "-i", store).stdout)
    assert re.search(r"(?s),caller,caller_samples\n.*,take_lock,\d+\n",
                     memtrace.run("sharing", "-i", store, "--format", "csv").stdout)
    finding, = (each for each in answer(memtrace, store, "report")["findings"]
                if each["kind"] == "contended_atomic")
    assert "% called from take_lock)" in finding["text"]
    for line in sharing["lines"]:
        # An access weighs as much as the mean of its row, and stacks make the rows finer.
        line["overhead"] = pytest.approx(line["overhead"], rel=0.05)
        for access in line["accesses"]:
            del access["caller"], access["caller_samples"]
    assert sharing == answer(memtrace, without_stacks(store), "sharing")
