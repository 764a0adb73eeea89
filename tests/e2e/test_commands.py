"""What record, report and script share, and script on a store."""
import csv
import io
import json
import shutil
from collections import Counter

import pytest

import perfdata
from harness import checked_report, output_of
from live import FAULTS


@pytest.fixture(scope="module")
def store(memtrace, build, tmp_path_factory):
    """touch() faults 1,001 times in `left` and 1,501 times in `right`."""
    path = tmp_path_factory.mktemp("commands") / "memtrace.db"
    said = memtrace.run("record", *FAULTS, "--", build("pages_static.c"), 1, cwd=path.parent)
    assert "samples of 'faults' to memtrace.db; 0 lost" in said.stderr
    return path


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_store_s_lines_add_up_to_its_report(memtrace, store):
    lines = json_lines(memtrace.run("script", "-i", store, "--format", "json"))
    (event,) = checked_report(memtrace.run("report", store, "--format", "json").stdout)["events"]
    assert sum(line["samples"] for line in lines) == event["samples"]
    touched = Counter(line["variable"] for line in lines if line["symbol"] == "touch")
    assert touched == {"left": 1001, "right": 1501}
    assert {line["data_src"] for line in lines} == {None}


def test_a_stored_ip_is_objdump_s(memtrace, build, store):
    (ip,) = set(memtrace.run("script", store, "--symbols", "touch", "-F", "ip").stdout.split())
    listing = output_of("objdump", "--disassemble=touch", build("pages_static.c"))
    assert f" {ip[2:]}:\t" in listing


def test_script_s_formats_agree(memtrace, store):
    command = ("script", store, "-F", "SYM,variable", "-F", "samples,sym", "--symbols", "touch",
               "--limit", 3)
    rows = [[str(value) for value in line.values()]
            for line in json_lines(memtrace.run(*command, "--format", "json"))]
    assert len(rows) == 3 and rows[0] in (["touch", "left", "1"], ["touch", "right", "1"])
    assert [line.split() for line in memtrace.run(*command).stdout.splitlines()] == rows
    assert memtrace.run(*command, "-t", ";").stdout.splitlines() == [";".join(r) for r in rows]
    table = csv.reader(io.StringIO(memtrace.run(*command, "--format", "csv").stdout))
    assert list(table) == [["symbol", "variable", "samples"], *rows]


def test_a_plus_adds_to_script_s_fields(memtrace, store):
    def names(*fields):
        return list(json_lines(memtrace.run("script", store, "--format", "json", *fields))[0])

    assert names("-F", "+fault,comm") == [*names(), "fault"]


def test_the_default_input_is_the_store_and_else_perf_s(memtrace, store, tmp_path):
    def event_names():
        return [event["name"] for event in json.loads(
            memtrace.run("report", "--format", "json", cwd=tmp_path).stdout)["events"]]

    assert "cannot read memtrace.db" in memtrace.run("report", cwd=tmp_path, status=1).stderr
    recording = perfdata.Recording(perfdata.Event("cycles"))
    recording.sample(ip=0x1000)
    recording.write(tmp_path / "perf.data")
    assert event_names() == ["cycles"]
    shutil.copy(store, tmp_path)
    assert event_names() == ["faults"]


def test_a_store_as_standard_input(memtrace, store):
    with store.open() as file:
        assert (memtrace.run("report", "-i", "-", stdin=file).stdout ==
                memtrace.run("report", store).stdout)


def test_record_ends_with_the_command_s_status(memtrace, tmp_path):
    memtrace.run("record", "-F", 99, "-e", "stall", "--", "sh", "-c", "exit 7", cwd=tmp_path,
                 status=7)
    report = json.loads(memtrace.run("report", "--format", "json", cwd=tmp_path).stdout)
    assert report["events"][0]["sample_period"] == 10**9 // 99


@pytest.mark.parametrize("arguments, words", [
    (("report", "-p", "1"), "report takes no --pid (memtrace record does)"),
    (("record", "-s", "sym", "--", "true"), "record takes no --sort (memtrace report does)"),
    (("record", "-F", "sym", "--", "true"), "takes only a rate"),
    (("record", "-o", "-", "--", "true"), "cannot go down a pipe"),
    (("record",), "nothing to sample"),
    (("-i", "memtrace.db"), "a live run takes no --input (memtrace report does)"),
    (("-o", "new.db", "--report-file", "./new.db", "--", "true"), "would overwrite"),
    (("-o", "new.db", "--report-file", "new.db.old", "--", "true"), "would overwrite"),
    (("report", "-o", "text"), "--report-file FILE saves"),
    (("report", "--report-file", "./memtrace.db"), "would overwrite the recording ./memtrace.db"),
    (("report", "-", "-"), "only once"),
    (("report", "-F", "99"), "unknown key '99'"),
    (("script", "-s", "sym"), "script takes no --sort"),
    (("script", "-F", "datasrc"), "did you mean 'data_src'?"),
    (("script", "-F", "overhead"), "has no overhead"),
    (("script", "--format", "folded"), "text, json or csv"),
    (("diff", "memtrace.db"), "two files"),
    (("diff", "a", "b", "--ops", "5,0"), "two positive numbers"),
    (("mem", "record", "./a.out"), "is memtrace record -e mem"),
    (("c2c", "report"), "memtrace c2c -i FILE reads"),
    (("c2c", "record", "--", "true"), "memtrace c2c -- CMD samples"),
    (("report", "-t", "load"), "-e loads or -e stores"),
    (("report", "-d", "libc.so.6"), "no -d: --dsos"),
    (("script", "-S", "main"), "no -S: --symbols"),
    (("annotate", "-s", "main"), "memtrace annotate main"),
    (("record", "-t", "4711"), "no -t: --tid"),
])
def test_wrong_usage(memtrace, store, arguments, words):
    before = store.read_bytes()
    assert words in memtrace.run(*arguments, cwd=store.parent, status=2).stderr
    assert store.read_bytes() == before and list(store.parent.iterdir()) == [store]


@pytest.mark.parametrize("command, has, lacks", [
    ("record", "--sample-cpu", "--sort"), ("report", "--symfs", "--pid"),
    ("script", "brstack", "--sort"), ("diff", "--min-effect", "--pid")])
def test_each_command_has_its_own_help(memtrace, command, has, lacks):
    text = memtrace.run(command, "--help").stdout
    assert text.startswith(f"Usage: memtrace {command} ") and has in text and lacks not in text
    assert max(map(len, text.splitlines())) <= 100
    assert memtrace.run("help", command).stdout == text
