"""Recordings that other people made on real hardware, in the folder that MEMTRACE_CORPUS names."""
import csv
import os
import re
import struct
from collections import defaultdict
from pathlib import Path

import pytest

import perf
from harness import checked_report
from perf import KERNEL, counts, totals

CORPUS = Path(os.getenv("MEMTRACE_CORPUS", "")).resolve()
IBS = "mem/amd-zen4-ibs-c2c.data"
PEBS = "mem/intel-skylake-load-latency.data"
NO_CPU = 2**32 - 1


def table(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


MANIFEST = ({entry["file"]: entry for entry in table(CORPUS / "MANIFEST.tsv")}
            if os.getenv("MEMTRACE_CORPUS") else {})
pytestmark = [
    pytest.mark.skipif(not MANIFEST, reason="MEMTRACE_CORPUS does not name a folder of recordings"),
    pytest.mark.real_cpu("a guest is not given the corpus")]


def with_shorter_attr(source, copy):
    """perf 6.1 refuses an attr of more than 128 bytes, even if the rest is zero."""
    data = bytearray(source.read_bytes())
    entry_size, start, size = struct.unpack_from("<3Q", data, 16)
    assert size == entry_size and not any(data[start + 128:start + size - 16])
    data[start + 128:start + 144] = data[start + size - 16:start + size]
    struct.pack_into("<I", data, start + 4, 128)
    struct.pack_into("<3Q", data, 16, 144, start, 144)
    copy.write_bytes(data)
    return copy


@pytest.fixture(scope="module")
def corpus(memtrace, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return lambda name: perf.File(memtrace, CORPUS / name, home)


@pytest.fixture(scope="module", params=list(MANIFEST) or [None])
def file(request, corpus):
    """Also has its manifest `entry`, an `oracle` that perf can read, and perf's `samples`."""
    file = corpus(request.param)
    file.oracle = file
    if request.param == IBS:
        file.oracle = corpus(with_shorter_attr(file.path, file.home / "ibs.data"))
    file.entry = MANIFEST[request.param]
    file.samples = file.oracle.perf_samples(*perf.NO_NAMES)
    file.keys = ["comm", "pid", "tid", "dso"]
    if all(sample["cpu"] != NO_CPU for sample in file.samples):
        file.keys.append("cpu")
    return file


def test_events_and_counts_are_the_manifest_s(file):
    listed = file.entry["sample count per perf 6.1"].partition(" (")[0].split("; ")
    expected = {name: 0 for name in file.entry["events"].split("; ")
                if not re.match("dummy|intel_pt|cs_etm", name)}
    expected.update((name, int(count)) for name, _, count in (x.rpartition("=") for x in listed))
    events = file.report("dso")["events"]
    assert {event["name"]: event["samples"] for event in events} == expected
    assert len(events) == len(expected)
    for event in events:
        assert event["other_samples"] == event["hidden_samples"] == 0


def test_sums_by_key_are_perf_s(file):
    file.check_report(file.samples, ",".join(file.keys), "comm", "dso")


def test_each_sample_is_perf_s(file):
    fields = [*file.keys, "ip"]
    fields += [name for name in ("addr", "phys_addr", "weight", "brstack")
               if any(sample[name] for sample in file.samples)]
    if "addr" in fields:
        fields.append("data_src")
    file.check_script(file.samples, ",".join(fields))


def test_code_is_at_perf_s_offsets_and_has_no_name_from_this_machine(file):
    found = defaultdict(lambda: (0, 0))
    for row in file.rows("dso,symbol,symbol_iaddr"):
        dso, prefix = row["dso"], re.escape(f"{row['dso']}+")
        assert re.fullmatch(f"({prefix})?0x[0-9a-f]+", row["symbol_iaddr"]), row
        assert row["symbol"] is None or re.fullmatch(f"{prefix}0x[0-9a-f]+", row["symbol"]), row
        key = row["event"], dso, int(row["symbol_iaddr"].rpartition("+")[2], 16)
        found[key] = found[key][0] + row["samples"], found[key][1] + row["period"]

    def outside_modules(sums):
        """There perf prints an offset, and memtrace the address."""
        return {key: value for key, value in sums.items()
                if key[1] in (None, KERNEL, "[vdso]") or not key[1].startswith("[")}

    perf.check_equal(outside_modules(found), outside_modules(file.oracle.perf_locations()), "place")


def test_the_default_reports_show_every_event_and_sample(file):
    text = file.run("report").stdout
    for name in counts(file.samples, "event"):
        assert f"of event '{name}'" in text
    lines = file.run("script").stdout.splitlines()
    assert len([line for line in lines if re.search(r"\d\.\d{6}", line)]) == len(file.samples)


@pytest.mark.parametrize("name", [IBS, PEBS])
def test_weights_by_data_source_are_a_newer_perf_s(corpus, name):
    file = corpus(name)
    expected = {int(row["data_src"], 16): (int(row["samples"]), int(row["weight"]))
                for row in table(file.path.with_suffix(".expected.tsv"))}
    lines = file.script("event,period,weight,data_src")
    assert {key[0]: (samples, weight)
            for key, (samples, _, weight) in totals(lines, "data_src").items()} == expected
    file.check_report(lines, "op,mem,snoop,tlb,locked,blocked", "mem")


def test_pebs_levels_and_their_shares_of_latency(corpus):
    found = corpus(PEBS).rows("mem")
    assert {row["mem"]: (row["samples"], row["weight"]) for row in found} == {
        "LFB hit": (5, 729), "L3 hit": (4, 507), "L1 hit": (4, 412), "L2 hit": (1, 77)}
    for row in found:
        assert row["overhead"] == pytest.approx(100 * row["weight"] / 1725, abs=0.01)
    assert corpus(PEBS).counts("locked") == {"Yes": 2, "No": 12}


def test_ibs_operations_and_their_shares_of_latency(corpus):
    found = corpus(IBS).rows("op")
    assert counts(found, "op") == {"load": 6078, "store": 1078, None: 20291}
    # As in perf mem report, a sample without a weight counts as 1.
    whole = 27447 - 13 + 4525
    assert {row["op"]: row["overhead"] for row in found} == pytest.approx(
        {"load": 100 * (6078 - 13 + 4525) / whole, "store": 100 * 1078 / whole,
         None: 100 * 20291 / whole}, abs=0.01)
    assert corpus(IBS).counts("snoop")["HitM"] == 3


@pytest.mark.parametrize("name", [IBS, PEBS])
def test_sums_by_data_address_are_those_of_the_samples(corpus, name):
    """The samples themselves are compared with perf's above."""
    file = corpus(name)
    lines = [line for line in file.script("pid,period,weight,addr") if line["addr"]]
    for key, mask in ("symbol_daddr", -1), ("dcacheline", -64):
        for line in lines:
            line[key] = hex(line["addr"] & mask)
        found = [row for row in file.rows(f"pid,{key}") if row[key] not in (None, "0x0")]
        assert totals(found, "pid", key) == totals(lines, "pid", key)


@pytest.mark.parametrize("name", ["format/callchain-3.8.data",
                                  "branch/intel-raw-callchain-branch-3.4.data"])
def test_callchains_are_perf_s(corpus, name):
    def from_perf(address, path):
        in_file = address < 2**63 and perf.dso_name(path) not in (None, "[JIT]")
        return (perf.dso_name(path), address % 4096) if in_file else address

    def from_memtrace(caller):
        """A file offset and an address agree within their page."""
        dso, _, number = caller.rpartition("+")
        return (dso, int(number, 16) % 4096) if dso else int(number, 16)

    file = corpus(name)
    lines, expected = file.script("time,callchain"), file.perf_samples(*perf.NO_NAMES)
    for line in lines:
        line["callers"] = [from_memtrace(caller) for caller in line["callchain"]]
    for sample in expected:
        # The first is the sample's own address, and a zero only ends the chain.
        sample["callers"] = [from_perf(*frame) for frame in sample["frames"][1:] if frame[0]]
    names = "time_ns", "callers"
    assert perf.multiset(lines, names) == perf.multiset(expected, names)


@pytest.mark.parametrize("name, cause, expected", [
    ("branch/simpleperf-lbr-lost.data", "ring_full", [461]),
    ("format/lost-samples-4.4.data", "dropped", [1, 0, 1])])
def test_losses_are_counted(corpus, name, cause, expected):
    events = corpus(name).report("dso")["events"]
    assert [event["lost"].get(cause, 0) for event in events] == expected
    assert [sum(event["lost"].values()) for event in events] == expected


def test_a_trace_beside_samples_is_named(corpus):
    assert "Intel PT" in corpus("format/aux-intel-pt-4.14.data").report("dso")["warnings"]


@pytest.mark.parametrize("name", [name for name in MANIFEST if "/pipe-" in name] or [None])
def test_a_pipe_gives_what_its_file_does(memtrace, corpus, spawn, name):
    file, view = corpus(name), ("--format", "json", "-s", "comm,tid,symbol_iaddr")
    piped = memtrace.run("report", "-i", "-", *view, stdin=spawn("cat", file.path).stdout,
                         env=perf.environment(file.home))
    assert perf.rows_of(checked_report(piped.stdout)) == file.rows(view[-1])
