"""The view options, and the report as text and as JSON."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import TIMEOUT, checked_report, output_of, rows, samples
from live import FAULTS, STALL

KEYS = {
    "symbol": "Symbol", "symbol_iaddr": "Code Symbol", "insn": "Instruction",
    "dso": "Shared Object", "op": "Op", "variable": "Variable", "symbol_daddr": "Data Symbol",
    "dso_daddr": "Data Object", "dcacheline": "Data Cacheline", "inferred": "Inferred",
    "fault": "Fault", "mem": "Memory access", "snoop": "Snoop", "tlb": "TLB access",
    "locked": "Locked", "blocked": "Blocked", "comm": "Command", "pid": "Pid:Command",
    "tid": "Tid:Command", "cpu": "CPU", "cgroup": "Cgroup", "exact_ip": "Exact IP", "pmu": "PMU",
    "container": "Container", "container_id": "Container Id", "pod": "Pod",
    "namespace": "Namespace", "srcline": "Source:Line", "srcfile": "Source File",
    "inlined": "Inlined Function", "inline_chain": "Inline Chain", "type": "Data Type",
    "typeoff": "Data Type Offset",
}
# They need more than a plain recording of a C program, and have their own tests.
OTHER_KEYS = ("caller", "caller_iaddr", "caller_srcline", "alloc_site", "compilation")
FIELDS = {
    "overhead": "Overhead", "samples": "Samples", "period": "Period", "cpu_time": "CPU Time",
    "weight": "Weight", "local_weight": "Local Weight", "p50": "p50", "p99": "p99",
    "footprint": "Footprint", "footprint_bound": "Bound",
}
COLUMNS = FIELDS | KEYS
HARDWARE_ONLY = ("mem", "snoop", "tlb", "blocked", "exact_ip", "pmu", "weight", "local_weight",
                 "p50", "p99")
DEFAULT_HEADERS = ["Overhead", "Samples", "Code Symbol", "Fault", "Instruction", "Variable"]


@pytest.fixture
def mix(memtrace, build):
    """The text report on pages_mix."""
    return lambda *args, **options: memtrace.run(*FAULTS, *args, "--", build("pages_mix.c"),
                                                 **options).stdout


@pytest.fixture
def mix_event(mix):
    return lambda *args: checked_report(mix("--format", "json", *args))["events"][0]


def body(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def table(text, separator=None):
    """The headers and rows of a text report. Padded lines are cut where the dots say."""
    lines = text.splitlines()
    heading = lines.index("#") + 1
    if separator:
        return lines[heading][2:].split(separator), [line.split(separator) for line in body(text)]
    assert re.fullmatch(r"# \.+(  \.+)*", lines[heading + 1])
    spans = [dots.span() for dots in re.finditer(r"\.+", lines[heading + 1])]
    headers, *cells = [[line[start:end].strip() for start, end in spans]
                       for line in [lines[heading], *body(text)]]
    return headers, cells


def renamed(build, directory, source, program, **symbols):
    """A copy of a workload, in which it and some of its symbols have other names."""
    path = directory / program
    output_of("objcopy", *(f"--redefine-sym={old}={new}" for old, new in symbols.items()),
              build(source), path)
    return path


def test_help_lists_the_columns_tested_here(memtrace):
    text = memtrace.run("--help").stdout
    for title, known in (("Keys", [*KEYS, *OTHER_KEYS]), ("Fields", FIELDS)):
        section = text.split(f"\n{title}:\n")[1].split("\n\n")[0]
        assert set(re.findall(r"^  (\w+)", section, re.M)) == set(known)
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("key", KEYS)
def test_each_key_groups_and_conserves_totals(memtrace, build, key):
    report = memtrace.report("-e", "stall,faults", "-s", key, "--", build("spin.c"), 30)
    for event in report["events"]:
        assert event["rows"] and event["hidden_samples"] == 0
        for row in event["rows"]:
            assert set(row) - {"inferred", "granularity"} == \
                {"overhead", "samples", "period", "weight", key} - {"inferred"}
        share = 100 * event["period"] / (event["period"] + event["other_period"])
        assert sum(row["overhead"] for row in event["rows"]) == pytest.approx(share)
        periods = [row["period"] for row in event["rows"]]
        assert periods == sorted(periods, reverse=True)
        if key in HARDWARE_ONLY:
            assert [row[key] for row in event["rows"]] == [None]
    assert report["events"][1]["samples"] == report["events"][1]["expected_samples"]


def test_every_column_in_json(mix_event):
    event = mix_event("-F", ",".join(COLUMNS))
    (row,) = rows(event, symbol="touch", symbol_daddr="table+0x1048")
    assert set(row) == set(COLUMNS)
    assert row == row | dict.fromkeys(HARDWARE_ONLY) | {
        "samples": 1, "period": 1, "cpu_time": None, "symbol_iaddr": "touch+0x0",
        "insn": "movb $0x1,(%rdi)", "dso": "pages_mix", "variable": "table", "fault": "minor",
        "dso_daddr": "pages_mix", "dcacheline": "table+0x1040", "inferred": False, "op": None,
        "comm": "pages_mix", "tid": row["pid"]}
    assert row["cpu"] in os.sched_getaffinity(0) and row["cgroup"].startswith("/")
    assert row["overhead"] == pytest.approx(100 / event["samples"])
    for row in rows(event, symbol="pair"):
        assert re.fullmatch("0x[0-9a-f]+000", row["symbol_daddr"])


@pytest.mark.parametrize("separator", [None, ";"])
def test_every_column_in_text(mix, separator):
    text = mix("-F", ",".join(COLUMNS), "--symbols", "touch", "--limit", 0,
               *(["-t", separator] if separator else []))
    headers, cells = table(text, separator)
    assert headers == list(COLUMNS.values()) and len(cells) == 2000
    (row,) = [dict(zip(COLUMNS, line)) for line in cells if "[.] table+0x1048" in line]
    assert row == row | dict.fromkeys(HARDWARE_ONLY, "N/A") | {
        "overhead": "0.01%", "samples": "1", "cpu_time": "N/A", "symbol": "[.] touch",
        "symbol_iaddr": "[.] touch+0x0", "dso": "pages_mix", "variable": "table", "op": "N/A",
        "dcacheline": "[.] table+0x1040", "inferred": "No", "fault": "minor", "tid": row["pid"]}
    assert re.fullmatch(r"\d+:pages_mix", row["pid"])


def test_stall_columns(memtrace, build):
    event = memtrace.event(*STALL, "-s", "symbol,variable", "-F",
                           "+cpu_time,op,locked,fault,local_weight", "--", build("spin.c"), 200)
    top = rows(event, symbol="spin", variable="cells")[0]
    assert top["cpu_time"] == pytest.approx(top["period"] / 1e9)
    assert top["op"] in ("load", "store") and top["locked"] == "No"
    assert top["fault"] is top["weight"] is top["local_weight"] is event["weight"] is None


def test_symbol_merges_what_symbol_iaddr_splits(mix):
    headers, cells = table(mix("--stdio", "-s", "symbol"))
    assert headers == ["Overhead", "Samples", "Symbol"]
    assert [row[1:] for row in cells[:2]] == [["7000", "[.] pair"], ["2000", "[.] touch"]]
    headers, cells = table(mix("--stdio", "-s", "symbol", "-F", "+symbol_iaddr"))
    assert headers == ["Overhead", "Samples", "Symbol", "Code Symbol"]
    assert [row[1:] for row in cells[:3]] == [["4000", "[.] pair", "[.] pair+0x0"],
                                              ["3000", "[.] pair", "[.] pair+0x3"],
                                              ["2000", "[.] touch", "[.] touch+0x0"]]


@pytest.mark.parametrize("options, headers", [
    ("", DEFAULT_HEADERS),
    ("-F +symbol_iaddr,samples", DEFAULT_HEADERS),
    ("-s +variable", DEFAULT_HEADERS),
    ("-s +dso -F +dso", DEFAULT_HEADERS + ["Shared Object"]),
    ("-s sym,symbol -F +sym,sample", ["Overhead", "Samples", "Symbol"]),
    ("-F sym,sample", ["Symbol", "Samples"]),
    ("--sort=dso --fields=period", ["Period", "Shared Object"]),
])
def test_choice_of_columns(mix, options, headers):
    assert table(mix(*options.split()))[0] == headers


def test_a_number_after_F_is_a_frequency(memtrace, build):
    event = memtrace.event(*STALL, "-F", 99, "--", build("spin.c"), 50)
    assert event["sample_period"] == 10**9 // 99


def test_fault_header(mix):
    text = mix("--limit", 0)
    total = sum(int(row[1]) for row in table(text)[1])
    first, second, *_ = text.splitlines()
    assert re.fullmatch(r"# Samples: 9K of event 'faults' +pages_mix \(\d+\), .* s, 0 lost", first)
    assert second == f"# Event count (approx.): {total}"


def test_stall_header(memtrace, build):
    text = memtrace.run(*STALL, "--", build("spin.c"), 200).stdout
    first, second, third, fourth, *_ = text.splitlines()
    count = int(re.match(r"# Samples: (\d+) of event 'stall' .* CPUs busy, \d+ lost", first)[1])
    assert second == f"# Event count (approx.): {count * (10**9 // 997)}"
    assert third.startswith("# CPU time: ")
    assert 98 <= sum(map(int, re.findall(r"(\d+)%", third))) <= 102
    assert "cache level, latency and TLB are not measured" in fourth
    assert table(text)[0] == ["Overhead", "Samples", "Code Symbol", "Op", "Instruction", "Variable",
                              "Footprint"]


def test_the_default_source_is_hardware_or_says_why_not(memtrace, build):
    command = ("--", build("spin.c"), 50)
    report = memtrace.report(*command)
    names = [event["name"] for event in report["events"]]
    reasons = [note for note in report["notes"] if note.startswith("Using stall: ")]
    assert (names, len(reasons)) in [(["stall"], 1), (["loads", "stores"], 0), (["loads"], 0)]
    assert report["events"][0]["rows"]
    assert memtrace.run(*command).stdout.count("\n# Using stall: ") == len(reasons)
    assert "Using stall" not in memtrace.run(*STALL, *command).stdout


@pytest.mark.parametrize("stem", ["long", "größe"])
def test_default_report_fits_100_columns(memtrace, build, tmp_path, stem):
    program = renamed(build, tmp_path, "spin.c", stem * 30, spin=f"code_{stem * 90}",
                      cells=f"data_{stem * 90}")
    text = memtrace.run("-e", "stall,faults", "--", "sh", "-c", '"$0" 100; exit', program).stdout
    # The loader's faults have members where the C library's debug info is installed.
    for report in text.split("\n\n"):
        assert max(map(len, report.splitlines())) <= (150 if "Data Type Offset" in report else 100)
    assert re.search(r"\[\.\] code_\w*\.\.\w+\+0x[0-9a-f]+ .* data_", text)


def test_named_columns_keep_long_names_whole(memtrace, build, tmp_path):
    program = renamed(build, tmp_path, "pages.c", "pages", touch="long" * 100)
    text = memtrace.run(*FAULTS, "-s", "symbol", "--", program, 500).stdout
    assert table(text)[1][0][1:] == ["500", "[.] " + "long" * 100]


def test_empty_events_say_why(memtrace, build, spawn):
    target = spawn.ready(build("pages.c"), "-w", 1)
    target.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, target.pid, os.WSTOPPED)
    options = ("-p", target.pid, "-d", "50ms", "-e", "stall,faults")
    stall, faults = memtrace.run(*options).stdout.split("\n\n")
    assert stall.startswith("# Samples: 0 of event 'stall'")
    assert "# No samples: the target was asleep or stopped" in stall
    assert "# No samples: the target had no page faults" in faults
    assert not body(stall) and not body(faults)
    assert [event["rows"] for event in memtrace.report(*options)["events"]] == [[], []]


@pytest.mark.parametrize("given, separator, instruction", [
    (",", ",", "movb $0x1.(%rdi)"), ("\\t", "\t", "movb $0x1,(%rdi)"),
    ("0x", "0x", "movb $.1,(%rdi)"),
])
def test_separator(mix, given, separator, instruction):
    headers, cells = table(mix("-t", given, "-F", "samples,insn,variable"), separator)
    assert headers == ["Samples", "Instruction", "Variable"]
    assert cells[0] == ["4000", instruction, "[anon]"]
    assert all(len(row) == 3 and row == [cell.strip() for cell in row] for row in cells)


@pytest.mark.parametrize("options, counts", [
    ("--symbols touch", [2000]),
    ("--symbols touch,pair", [7000, 2000]),
    ("--symbols pai", []),
    ("--symbols pair --dsos pages_mix --comms pages_mix", [7000]),
    ("--symbols pair --dsos libc.so.6", []),
    ("--comms other", []),
    ("--limit 1", [7000]),
    ("--percent-limit 20", [7000, 2000]),
    ("--percent-limit 23", [7000]),
])
def test_filters_hide_rows_but_keep_the_whole(mix_event, options, counts):
    event = mix_event("-s", "symbol", *options.split())
    assert [row["samples"] for row in event["rows"]] == counts
    assert event["samples"] + event["hidden_samples"] == event["expected_samples"]
    for row in event["rows"]:
        assert row["overhead"] == pytest.approx(100 * row["samples"] / event["expected_samples"])


def test_comms_and_dsos_pick_among_programs(memtrace, build, tmp_path):
    other = shutil.copy(build("pages.c"), tmp_path / "a-name-of-over-15-bytes")
    command = ("--", "sh", "-c", '"$0" 300; "$1" 500', build("pages.c"), other)
    for option in ("--comms", "--dsos"):
        event = memtrace.event(*FAULTS, "-s", "symbol", option, other.name, *command)
        assert samples(event, symbol="touch") == 500


def test_text_says_what_it_leaves_out(mix):
    for options, shown in (((), 20), (("--limit", 2), 2), (("--percent-limit", 20), 3)):
        text = mix(*options)
        assert len(body(text)) == shown
        assert re.search(r"^# \d+ more rows \([\d.]+%\): --limit 0", text, re.M)
    text = mix("--limit", 0)
    assert len(body(text)) > 20 and "more rows" not in text
    assert "# No row matches the filters" in mix("--symbols", "absent")


def test_color_in_a_pipe(mix):
    assert re.search(r"\033\[31m4\d\.\d\d%\033\[m +4000", mix("--color", "always"))
    assert "\033" not in mix() + mix("--color", "never") + mix("--color=always", "--format=json")


@pytest.mark.parametrize("options, variables, colored", [
    ((), {}, True), (("--color", "never"), {}, False), ((), {"NO_COLOR": "1"}, False),
    ((), {"TERM": "dumb"}, False),
])
def test_color_on_a_terminal(memtrace, build, options, variables, colored):
    master, slave = os.openpty()
    subprocess.run(memtrace.command(*FAULTS, "--limit", 1, *options, "--", build("pages_mix.c")),
                   stdout=slave, env={"TERM": "xterm"} | variables, check=True, timeout=TIMEOUT)
    text = b""
    while b"more rows" not in text:
        text += os.read(master, 4096)
    os.close(slave)
    os.close(master)
    assert (b"\033[" in text) == colored


def test_report_file_is_replaced_whole(mix, tmp_path):
    file = tmp_path / "report"
    assert mix("--report-file", file, "--limit", 0) == ""
    assert table(file.read_text())[0] == DEFAULT_HEADERS
    assert mix("--report-file", file, "--format", "json", "--limit", 1) == ""
    assert checked_report(file.read_text())["events"][0]["samples"] == 4000


@pytest.mark.parametrize("name, shown", [
    (b"a\x1b[2Jb\x07", r"a\x1b[2Jb\x07"), (b"a\xff\xc3b", r"a\xff\xc3b"),
    (b"a\nb\rc\td", r"a\x0ab\x0dc\x09d"), (b"a\xc2\x9bb", r"a\xc2\x9bb"),
    (b'%s%n"\\', '%s%n"\\'),
], ids=["escape", "not_utf8", "line_breaks", "c1_control", "quotes"])
def test_odd_names_stay_text(memtrace, build, tmp_path, name, shown):
    odd = os.fsdecode(name)
    program = renamed(build, tmp_path, "pages_mix.c", odd, touch=odd, table=odd + "2")
    options = (*FAULTS, "-s", "comm,dso,symbol,variable,pid")
    # Bytes, because text mode would turn a stray carriage return into a line break.
    text = subprocess.run(memtrace.command(*options, "--", program), stdout=subprocess.PIPE,
                          check=True, timeout=TIMEOUT).stdout.decode()
    assert text.replace("\n", "").isprintable()
    assert table(text)[1][1][1:6] == ["2000", shown, shown, f"[.] {shown}", f"{shown}2"]

    text = memtrace.run("--format", "json", *options, "--", program).stdout
    assert text.isascii() and text.replace("\n", "").isprintable()
    value = shown if b"\xff" in name else odd
    (event,) = checked_report(text)["events"]
    assert samples(event, comm=value, dso=value, symbol=value, variable=value + "2") == 2000


@pytest.mark.parametrize("form", ["text", "json"])
def test_head_is_quiet(memtrace, build, form):
    """The report is several times larger than a pipe."""
    result = memtrace.run(*FAULTS, "-s", "symbol_daddr", "--limit", 0, "--format", form, "--",
                          build("pages_mix.c"),
                          prefix=("bash", "-o", "pipefail", "-c", '"$@" | head -n 1', "bash"))
    assert result.stdout.count("\n") == 1 and result.stderr == ""
