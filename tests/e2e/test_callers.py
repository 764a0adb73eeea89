"""Callers in the text report, in JSON, as keys and in the browser. Page faults are exact."""
import csv
import json
import os
import re
from collections import Counter

import pytest

import objdump
from harness import WORKLOADS, checked_report, output_of, rows
from live import FAULTS
from perfdata import BASIC_FIELDS, IN_USER, Event, Recording

BY_CALLER = {"fill": 4000, "descend": 700}


@pytest.fixture(scope="module")
def program(build):
    return build("callers.c", "-g", "-O1", "-no-pie", "-Wl,--build-id=0x" + "07" * 20)


@pytest.fixture(scope="module")
def store(memtrace, program, tmp_path_factory):
    path = tmp_path_factory.mktemp("callers") / "with.db"
    memtrace.run("record", *FAULTS, "--call-graph", "dwarf", "-o", path, "--", program)
    return path


@pytest.fixture(scope="module")
def bare_store(memtrace, program, tmp_path_factory):
    path = tmp_path_factory.mktemp("callers") / "without.db"
    memtrace.run("record", *FAULTS, "-o", path, "--", program)
    return path


def recorded(program, path, chains, fields=" callchain"):
    """A perf.data with so many samples of each chain of functions, innermost first."""
    recording = Recording(Event("cycles", BASIC_FIELDS + fields))
    recording.build_id(str(program), "07" * 20)
    recording.comm(10, "callers", exec=True)
    recording.mmap(10, 0x400000, 0x10000, str(program))
    address = {name: objdump.symbol(program, name).address + 1
               for name in set(" ".join(chains).split())}
    for chain, count in chains.items():
        frames = [address[name] for name in chain.split()]
        for _ in range(count):
            recording.sample(pid=10, ip=frames[0], callchain=[IN_USER, *frames])
    return recording.write(path)


CHAINS = {"touch fill parse main": 50, "touch fill print main": 20,
          "touch descend descend main": 10, "fill print main": 15, "main": 5}


@pytest.fixture(scope="module")
def data(program, tmp_path_factory):
    return recorded(program, tmp_path_factory.mktemp("callers") / "perf.data", CHAINS)


def event_of(memtrace, path, *args):
    (event,) = checked_report(memtrace.run("report", "-i", path, "--format", "json",
                                           *args).stdout)["events"]
    return event


def body(text):
    return [line.strip() for line in text.splitlines() if not line.startswith("#")]


def without_shares(lines):
    return [re.sub(r" +\d+\.\d\d%", "", line) for line in lines]


def test_a_live_report_has_callers_under_its_rows(memtrace, program):
    text = memtrace.run(*FAULTS, "-g", "--symbols", "touch", "-s", "symbol", "--", program).stdout
    assert without_shares(body(text)[1:4]) == ["|- fill", "|  |- parse < main",
                                               "|  `- print < main"]
    assert re.search(r"descend \(x3-25\d\)\n.* main\n.* \[truncated\]\n", text)
    assert re.search(r"# Stacks: \d+ complete, 1\d\d truncated \(1\d\d too deep", text)
    assert "debug info" not in text and "add -g" not in text


def test_a_store_shows_inlined_calls_and_can_hide_all(memtrace, store):
    report = ("report", "-i", store, "--symbols", "touch", "-s", "symbol")
    assert "% folded_in [inlined] < parse < main\n" in memtrace.run(*report).stdout
    assert "< _start\n" in memtrace.run(*report, "--caller-limit", 0).stdout
    assert without_shares(body(memtrace.run(*report, "--max-stack", 1).stdout)[1:2]) == [
        "|- fill < ..."]
    for hiding in ("-g", "none"), ("--call-graph=none",), ("-t", ","):
        assert len(body(memtrace.run(*report, *hiding).stdout)) == 1


def test_json_has_whole_chains_that_add_up(memtrace, store):
    event = event_of(memtrace, store)
    stacks, chains = event["stacks"], Counter()
    assert stacks["complete"] + stacks["truncated"] + stacks["without_callers"] == event["samples"]
    assert stacks["truncated"] == sum(stacks["causes"].values())
    for row in event["rows"]:
        assert sum(chain["samples"] for chain in row["callers"]) == row["samples"]
    for row in rows(event, symbol="touch"):
        for chain in row["callers"]:
            frames = chain["frames"]
            assert frames[-1] == ("descend" if chain["truncated"] else "_start")
            name = chain["truncated"] or " ".join(frames[:frames.index("main")])
            chains[name] += chain["samples"]
    # The stack's own pages can fault in touch() too.
    chains["too_deep"] = min(chains["too_deep"], 100)
    assert chains == {"fill parse": 3000, "fill print": 1000, " ".join(["descend"] * 3): 400,
                      " ".join(["descend"] * 7): 200, "too_deep": 100}


def test_keys_split_a_row_between_its_callers(memtrace, store):
    text = memtrace.run("report", "-i", store, "--format", "csv", "--symbols", "touch", "-s",
                        "variable,caller,caller_iaddr,caller_srcline").stdout
    found = [row for row in csv.DictReader(text.splitlines()) if row["variable"] == "[anon]"]
    assert {row["caller"]: int(row["samples"]) for row in found} == BY_CALLER
    source = (WORKLOADS / "callers.c").read_text().splitlines()
    for row in found:
        assert row["caller_iaddr"].startswith(row["caller"] + "+0x")
        assert source[int(row["caller_srcline"].split(":")[1]) - 1].strip() == "touch(pages);"


def test_under_keeps_the_stacks_with_a_function(memtrace, data):
    def kept(names):
        return {row["symbol"]: row["samples"]
                for row in event_of(memtrace, data, "-s", "symbol", "--under", names)["rows"]}

    assert kept("print") == {"touch": 20, "fill": 15}
    assert kept("parse, descend") == {"touch": 60}
    assert kept("fill") == {"touch": 70, "fill": 15}
    assert kept("absent") == {}


def test_annotating_a_mere_caller_points_to_its_callees(memtrace, store):
    assert "is a caller (--under" in memtrace.run("annotate", "-i", store, "print", status=1).stderr


def test_under_finds_an_inlined_function(memtrace, program, store):
    view = ("--format", "folded", "-s", "symbol", "--symbols", "touch", "--under", "folded_in")
    for source in ("report", "-i", store, *view), (*FAULTS, "-g", *view, "--", program):
        assert re.fullmatch(r".*;main;parse;fill;touch 3000\n", memtrace.run(*source).stdout)


def test_chains_without_frame_pointers_are_called_broken(memtrace, program, data, tmp_path):
    broken = recorded(program, tmp_path / "broken.data", {"touch": 30, "touch fill": 70})
    assert "frame pointers" in memtrace.run("report", "-g", broken).stdout
    assert "frame pointers" not in memtrace.run("report", "-g", data).stdout


def test_a_caller_s_name_stays_text(memtrace, program, tmp_path):
    name, renamed, store = '-a;b,"c"\x1b[2J\n</script>', tmp_path / "renamed", tmp_path / "its.db"
    output_of("objcopy", "--strip-debug", "--redefine-sym", f"fill={name}", program, renamed)
    memtrace.run("record", *FAULTS, "-g", "-o", store, "--", renamed)

    def shown(command, *args):
        return memtrace.run(command, "-i", store, "--symbols", "touch", *args).stdout

    printed = name.replace("\x1b", r"\x1b").replace("\n", r"\x0a")
    assert f"% {printed}\n" in shown("report", "-s", "symbol")
    assert f"  {printed}+0x" in shown("script")
    assert f";{printed.replace(';', ':')};touch " in shown("report", "--format", "folded")
    assert ["'" + printed, "4000"] in [[row["caller"], row["samples"]] for row in csv.DictReader(
        shown("report", "--format", "csv", "-s", "caller,variable").splitlines())]
    page = shown("report", "--format", "html")
    assert "a;b," in page and page.count("</script>") == page.count("<script")
    assert event_of(memtrace, store, "-s", "caller")["rows"][0]["caller"] == name


def test_stacks_change_no_row(memtrace, store, bare_store):
    def ours(path):
        return [{key: value for key, value in row.items() if key not in ("overhead", "callers")}
                for row in rows(event_of(memtrace, path, "-s", "symbol_iaddr,variable,srcline"),
                                symbol_iaddr=re.compile("touch.*"), variable="[anon]")]

    assert ours(store) == ours(bare_store) != []
    event = event_of(memtrace, bare_store)
    assert "stacks" not in event and not any("callers" in row for row in event["rows"])


def test_a_perf_data_shows_its_chains_only_when_asked(memtrace, data):
    report = ("report", "-i", data, "-s", "symbol")
    assert len(body(memtrace.run(*report).stdout)) == 3
    assert "stacks" not in event_of(memtrace, data)
    assert len(body(memtrace.run(*report, "-s", "caller").stdout)) == 4
    for asking in ("-g",), ("-g", "graph,0.5,callee"), ("--call-graph",):
        assert body(memtrace.run(*report, *asking).stdout) == [
            "80.00%       80  [.] touch", "|-  70.00% fill", "|  |-  50.00% parse < main",
            "|  `-  20.00% print < main", "`-  10.00% descend (x2) < main",
            "15.00%       15  [.] fill", "`-  15.00% print < main", "5.00%        5  [.] main"]
    assert event_of(memtrace, data, "-g")["stacks"]["complete"] is None
    assert "fill+0x1 < parse+0x1 < main+0x1" in memtrace.run("script", "-g", data).stdout


def test_diff_compares_by_caller(memtrace, program, data, tmp_path):
    new = recorded(program, tmp_path / "new.data", CHAINS | {"touch descend descend main": 900})
    text = memtrace.run("diff", "-g", data, new, "--format", "json", "--under", "touch").stdout
    (event,) = json.loads(text)["events"]
    assert [(row["symbol"], row["caller"], row["samples"]) for row in event["rows"]] == [
        ("touch", "descend", 900), ("touch", "fill", 70)]


def test_asking_for_callers_that_were_not_recorded(memtrace, program, bare_store, tmp_path):
    plain = recorded(program, tmp_path / "plain.data", CHAINS, fields="")
    for asking in ("-g",), ("-s", "caller"), ("--under", "main"), ("--max-stack", 3):
        assert "has no call stacks (record them with -g)" in memtrace.run(
            "report", "-i", bare_store, *asking, status=1).stderr
    assert "with perf record -g)" in memtrace.run("report", "-g", plain, status=1).stderr


@pytest.mark.parametrize("args, message", [
    (("-s", "caller", "--", "true"), "callers need -g"),
    (("--call-graph", "lbr", "--", "true"), "takes no 'lbr': -g alone"),
    (("report", "-g", "graph,0.5,caller"), "takes no 'caller'"),
    (("report", "--call-graph=tree"), "takes no 'tree'"),
    (("report", "--no-children"), "never includes its callees"),
    (("report", "--caller-limit", "101"), "from 0 to 100"),
    (("report", "--max-stack", "deep"), "a number of callers"),
    (("report", "--under", " "), "needs a name")])
def test_wrong_usage(memtrace, args, message):
    assert message in memtrace.run(*args, status=2).stderr


def test_a_report_on_library_code_suggests_callers(memtrace, program, bare_store):
    assert "# Callers: add -g.\n" in memtrace.run(*FAULTS, "--", program, "memset").stdout
    assert "add -g" not in memtrace.run("report", "-i", bare_store).stdout


def shows(*wanted):
    """A condition: these are the lines from the first row on."""
    def met(screen):
        lines = [" ".join(line.split()) for line in screen.lines[:-1] if line]
        heading = next((at for at, line in enumerate(lines) if line.startswith("Overhead")), None)
        return heading is not None and lines[heading + 1:] == list(wanted)

    return met


def on(text):
    return lambda screen: text in screen.selected


TOUCH, OTHERS = "80.00% 80 [.] touch", ("15.00% 15 [.] fill", "5.00% 5 [.] main")
FILL, DESCEND = "+ 70.00% fill < ...", "+ 10.00% descend (x2) < main"
PARSE, PRINT = "+ 50.00% parse < main", "+ 20.00% print < main"


def test_the_browser_opens_and_closes_callers(memtrace, terminal, data):
    tui = terminal(*memtrace.command("report", "--tui", "-g", "-i", data, "-s", "symbol"))
    tui.wait(shows(TOUCH, *OTHERS), "+ callers")
    tui.press("+")
    tui.wait(shows(TOUCH, FILL, DESCEND, *OTHERS), on("touch"))
    tui.press("Down", "+", "Down", "+", "Down")
    opened = shows(TOUCH, "- 70.00% fill", "- 50.00% parse", "< main", PRINT, DESCEND, *OTHERS)
    tui.wait(opened, on("< main"))
    tui.press("Up", "Enter")
    tui.wait("parse", lambda screen: "Overhead" not in screen)
    tui.press("Left")
    tui.wait(opened, on("parse"))
    tui.resize(60, 5)
    tui.press("Down", "Down", "Down")
    tui.wait(shows(PRINT, DESCEND), on("descend"))
    tui.resize(100, 30)
    tui.press("Up", "-")
    tui.wait(shows(TOUCH, FILL, DESCEND, *OTHERS), on("fill < ..."))
    tui.press("Down", "Down", "c")
    tui.wait(shows(TOUCH, OTHERS[0], "+ 15.00% print < main", OTHERS[1]), on("[.] fill"))
    tui.press("Left", "End", "+")
    tui.wait(shows(TOUCH, *OTHERS), "have no callers")
    tui.press("q")
    assert tui.finish().status == 0


def test_the_browser_says_how_to_get_callers(memtrace, terminal, bare_store):
    tui = terminal(*memtrace.command("report", "--tui", "-i", bare_store))
    assert "+ callers" not in tui.wait("Overhead", "q quit")
    tui.press("+")
    tui.wait("has no call stacks (record them with -g)")


def test_callers_stay_open_in_top(memtrace, terminal, spawn, program):
    target = spawn.ready(program, "wait")
    tui = terminal(*memtrace.command("top", *FAULTS, "-g", "-s", "symbol", "--symbols", "touch",
                                     "-p", target.pid))
    tui.wait("Samples: ")
    os.write(target.stdin.fileno(), b"p")
    tui.wait_selected("touch")
    tui.press("+", "Down", "+")
    tui.wait(on("fill"), "< print")
    os.write(target.stdin.fileno(), b"dd")
    tui.wait(re.compile(r"descend \(x3\) < main.*\n +- .* fill\n +< print\n"), on("fill"))
