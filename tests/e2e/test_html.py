"""--format html, in a real browser."""
import json
import os
import pty
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from urllib.parse import parse_qs, urlsplit

import pytest

from chromium import Chromium
from daemon import daemon_fixture  # noqa: F401
from harness import ROOT, rows, samples
from live import FAULTS, STALL, work
from perfdata import BASIC_FIELDS, IN_USER, MEMORY_FIELDS, Event, Recording

pytestmark = pytest.mark.real_cpu(reason="a browser is too slow under emulation")

SECTIONS = ("summary", "table", "flame", "heat", "layouts", "sharing", "code")
PID, CODE, HEAP, FAR = 10, 0x400000, 0x10000000, 0x7ffff0000000
L1_LOAD, RAM_LOAD, L1_STORE, HITM = 0x10268100142, 0x1a68101042, 0x229080144, 0x10668800842
SCRIPT = "</script><script>alert(1)</script>"
IMAGE = "<img src=x onerror=alert(1)>"
THREAD = "<svg onload=x>"


class Page(Chromium):
    def show(self, path, section="summary", **options):
        self.open(f"{path.as_uri()}#{section}", **options)

    def go(self, action, section):
        """Follows a link within the page."""
        self.value("window.moved = false; addEventListener('hashchange', () => moved = true)")
        action()
        self.until("moved")
        assert self.each("main", "it.className") == [section]

    def visit(self, section):
        if self.each("main", "it.className") != [section]:
            self.go(lambda: self.press(str(SECTIONS.index(section) + 1)), section)

    def table(self, rows="tbody tr"):
        """The rows of the section's one table, by header."""
        headers = self.each("main thead tr > *")
        return [dict(zip(headers, cells))
                for cells in self.each(f"main {rows}", "[...it.cells].map(td => td.textContent)")]

    def frames(self):
        return {tuple(label.rsplit(", ", 1)) for label in self.each(".frame", "it.ariaLabel")}

    def focused(self, expression="it.textContent"):
        return self.each(":focus", expression)[0]


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with closing(Page(tmp_path_factory.mktemp("chromium"), zone="Asia/Kolkata")) as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """Whatever a test does, the page must complain of nothing, and fetch nothing."""
    chromium.problems.clear()
    yield chromium
    assert chromium.value("performance.getEntriesByType('resource').length") == 0
    assert chromium.problems == []
    assert len(chromium.requests) <= 1 or chromium.requests[0].startswith("http://127.0.0.1:")


@pytest.fixture
def html(memtrace, tmp_path):
    def write(store, *args, command="report"):
        path = tmp_path / f"{len(list(tmp_path.glob('*.html')))}.html"
        memtrace.run(command, "-i", store, "--format", "html", "--report-file", path, *args)
        return path

    return write


def json_of(memtrace, command, store, *args):
    return json.loads(memtrace.run(command, "-i", store, "--format", "json", *args).stdout)


def percent(share):
    return f"{share:.2f}%"


@pytest.fixture(scope="module")
def typed(memtrace, build, tmp_path_factory):
    """A store of a program with types and source."""
    store = tmp_path_factory.mktemp("typed") / "typed.db"
    memtrace.run("record", "-e", "faults", "-c", 1, "-o", store, "--", build("typed.c", "-g"))
    return store


def server(*events):
    recording = Recording(*events)
    recording.comm(PID, "server", exec=True)
    recording.fork(PID, PID, tid=11)
    recording.mmap(PID, CODE, 0x100000, "/opt/server")
    recording.mmap(PID, HEAP, 1 << 30, "[heap]", prot="rw-")
    recording.mmap(PID, FAR, 1 << 20, "//anon", prot="rw-")
    return recording


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    """Loads sweep the heap upwards, and in the second half two threads fight over a far line."""
    loads, stores = (Event(name, MEMORY_FIELDS, type=4, config=number, mmap_data=True)
                     for number, name in enumerate(("loads", "stores")))
    recording = server(loads, stores)
    for step in range(1024):
        recording.sample(loads, pid=PID, ip=CODE + 16 * (step % 5), addr=HEAP + (step << 16),
                         weight=10 + step % 5 * 30, data_src=RAM_LOAD if step % 5 else L1_LOAD,
                         time=2 * 10**9 + step * 10**6)
        for event, source in ((loads, HITM), (stores, L1_STORE)) * (step >= 512 and step % 2):
            side = step >> 1 & 1
            recording.sample(event, pid=PID, tid=PID + side, cpu=side, ip=CODE + 0x100,
                             addr=FAR + 8 * side, weight=200 * (event is loads), data_src=source,
                             time=2 * 10**9 + step * 10**6)
    return recording.write(tmp_path_factory.mktemp("hardware") / "perf.data")


def test_a_live_run_says_all_that_its_text_says(memtrace, build, page, tmp_path):
    path, store = tmp_path / "live.html", tmp_path / "live.db"
    memtrace.run(*STALL, "--format", "html", "--report-file", path, "-o", store, "--",
                 build("spin.c"), 200)
    text = memtrace.run("report", "-i", store, "--limit", 0, "-F", "+inferred").stdout
    event = json_of(memtrace, "report", store)["events"][0]
    page.show(path)
    shown = " ".join(page.text("body").split())
    comments = re.findall(r"^# (?:- |  Remedy: )?(.*(?:\n#   (?!Remedy).*)*)", text, re.M)
    sentences = [" ".join(each.replace("\n#", "").split()) for each in comments[1:]
                 if not re.match(r"CPU time:|Overhead |\.\.\.|Findings:", each)]
    assert len(sentences) >= 3 and [each for each in sentences if each not in shown] == []
    assert page.each(".legend b") == [percent(share) for share in event["time_split"].values()]
    page.visit("flame")
    assert ("all", "100.00%") in page.frames()
    assert ("[other] is CPU time" in page.text()) == (event["time_split"]["other"] > 0)


@pytest.mark.parametrize("view", [("-s", "mem,symbol_iaddr"),
                                  ("-s", "symbol", "--limit", 2, "--percent-limit", 1),
                                  ("-s", "symbol", "--symbols", "server+0x100")])
def test_rows_equal_those_of_json(memtrace, html, page, hardware, view):
    page.show(html(hardware, *view), "table")
    for event in json_of(memtrace, "report", hardware, *view)["events"]:
        assert page.each("#events [aria-current]") == [event["name"]]
        assert [list(row.values()) for row in page.table()] == [
            [percent(row["overhead"]), str(row["samples"]), *map(row.get, view[1].split(","))]
            for row in event["rows"]]
        page.go(lambda: page.press("e"), "table")


def test_the_table_sorts_filters_and_regroups(memtrace, html, page, hardware):
    page.show(html(hardware, "-s", "symbol,mem", "-F", "+local_weight"), "table")
    page.click("th button", "Local Weight")
    assert [row["Local Weight"] for row in page.table()] == [
        "200.0", "130.0", "100.0", "70.0", "40.0", "10.0"]
    page.press("Enter")
    assert page.table()[0]["Local Weight"] == "10.0"
    assert page.each("[aria-sort]", "[it.textContent, it.ariaSort]") == [
        ["Local Weight", "ascending"]]
    page.press(*"/ram -0x20")
    assert [row["Symbol"] for row in page.table()] == ["server+0x10", "server+0x30", "server+0x40"]
    by_symbol = json_of(memtrace, "report", hardware, "-s", "symbol")["events"][0]
    share = sum(rows(by_symbol, symbol=row["Symbol"])[0]["overhead"] for row in page.table())
    assert page.text("[role=status]") == f"3 of 6 rows, {percent(share)}"
    page.click(".choice button", "Level")
    assert [(row["Memory access"], row["Samples"]) for row in page.table()] == [
        ("Local RAM hit", "819")]


def test_the_flame_graph_adds_up_zooms_and_takes_keys(memtrace, html, page, typed):
    event = json_of(memtrace, "report", typed, "-s", "symbol")["events"][0]
    shares = {row["symbol"]: percent(row["overhead"]) for row in event["rows"]}
    page.show(html(typed), "flame")
    assert {(name, share) for name, share in shares.items() if name} <= page.frames()
    page.press(*"/write_")
    both = sum(row["overhead"] for row in rows(event, symbol=re.compile("write_.*")))
    assert page.text("[role=status]") == f"{percent(both)} matches"
    page.click(".frame", "write_static")
    assert page.each(".frame", "it.style.width") == ["100%"] * 5
    page.press("Escape", "ArrowDown", "ArrowDown", "ArrowDown")
    first = page.focused()
    page.press("ArrowRight")
    assert {first, page.focused()} == {"write_static", "write_through"}
    page.press("ArrowLeft", "Enter")
    page.go(lambda: page.press("c"), "code")
    assert page.text(".heading h2") == first
    page.go(lambda: page.value("history.back()"), "flame")
    assert page.each(".frame[aria-selected=true]") == [first]


def test_callers_stand_above_their_function(html, page, tmp_path):
    recording = server(Event("cycles", BASIC_FIELDS + " callchain"))
    for caller in 0x100, 0x100, 0x100, 0x200:
        recording.sample(pid=PID, ip=CODE, callchain=[IN_USER, CODE, CODE + caller, CODE + 0x300])
    page.show(html(recording.write(tmp_path / "perf.data")), "flame")
    assert page.each(".frame", "[it.ariaLevel, it.ariaLabel]")[1:6] == [
        ["2", "server (10), 100.00%"], ["3", "server+0x300, 100.00%"],
        ["4", "server+0x100, 75.00%"], ["5", "server+0x0, 75.00%"], ["6", "server+0x0, 75.00%"]]


def test_a_run_s_stacks_are_in_the_flame_graph_and_under_the_rows(memtrace, build, html, page,
                                                                  tmp_path):
    store = tmp_path / "stacks.db"
    memtrace.run("record", "-g", *FAULTS, "-o", store, "--", build("exported.c", "-g"), "faults")
    whole = json_of(memtrace, "report", store)["events"][0]["samples"]
    first, second, deep = (percent(100 * count / whole) for count in (300, 100, 50))
    page.show(html(store, "--symbols", "touch"), "flame")
    assert {("first", first), ("second", second), ("recurse", deep)} <= page.frames()
    assert page.each(".frame.truncated", "[it.ariaLevel, it.ariaLabel]") == [
        ["3", f"[truncated], {deep}"]]
    page.visit("table")
    page.click(".opener button")
    assert re.fullmatch(rf"{first} first < main\n"
                        rf"{second} inside \[inlined\] < second < main\n"
                        rf"{deep} recurse \(x\d+\) < \[truncated\]",
                        "\n".join(page.each(".callers p")))
    page.click(".opener button")
    assert page.each(".callers") == []
    page.show(html(store, "--under", "second"), "flame")
    assert ("all", second) in page.frames()
    page.show(html(store, "--under", "second", "-g", "none"), "flame")
    assert ("touch", second) in page.frames() and ("second", second) not in page.frames()


def test_a_row_counts_the_callers_that_it_leaves_out(html, page, tmp_path):
    recording = server(Event("cycles", BASIC_FIELDS + " callchain"))
    for caller in range(1, 1001):
        recording.sample(pid=PID, ip=CODE, callchain=[IN_USER, CODE, CODE + 16 * caller])
    page.show(html(recording.write(tmp_path / "perf.data"), "-g"), "table")
    page.click(".opener button")
    assert page.each(".callers p")[415:] == ["0.10% server+0x1a00", "58.40% 584 more callers"]


def test_the_heat_map_has_each_access_at_its_address_and_time(html, page, hardware):
    page.show(html(hardware), "heat")
    assert page.each(".band h2", "it.innerText.split(/\\s+/).slice(0, 2)") == [
        ["[heap]", "80.00%"], ["[anon]", "20.00%"]]
    assert page.each(".band .scale span:first-child") == [hex(HEAP), hex(FAR)]
    # For each row of each band, how far across its painted cells are.
    sweep, line = page.each("canvas", """(({data, width, height}) =>
        [...Array(height).keys()].map(y => [...Array(width).keys()]
            .filter(x => data[4 * (y * width + x) + 3]).map(x => x / width))
        )(it.getContext('2d').getImageData(0, 0, it.width, it.height))""")
    for row, columns in enumerate(sweep):
        assert (min(columns), max(columns)) == pytest.approx(
            (row / len(sweep), (row + 1) / len(sweep)), abs=0.03)
    assert 0.45 < min(line[0]) < 0.55 and max(line[0]) > 0.95
    page.value("document.querySelector('.cells').focus()")
    page.press("End", *["ArrowDown"] * len(sweep), "ArrowLeft", "ArrowRight")
    assert re.match(r"\[heap\] 0x13\w{6}\n1.00 s to 1.02 s\n[1-9]", page.text(".readout"))
    page.go(lambda: page.press("Enter"), "code")


def test_the_heat_map_weighs_by_period(html, page, tmp_path):
    recording = server(Event("loads", MEMORY_FIELDS, type=4, freq=True, mmap_data=True))
    for code, data, period in [(0, HEAP, 100)] * 30 + [(16, FAR, 900)] * 10:
        recording.sample(pid=PID, ip=CODE + code, addr=data, period=period, data_src=L1_LOAD)
    page.show(html(recording.write(tmp_path / "perf.data")), "heat")
    assert page.each(".band h2 span:first-of-type") == ["75.00%", "25.00%"]
    assert page.text(".band h2").startswith("[anon]")


def test_a_row_leads_to_its_code_and_its_member(memtrace, html, page, typed):
    page.show(html(typed), "table")
    (row,) = rows(json_of(memtrace, "report", typed)["events"][0], symbol="write_static")
    page.go(lambda: page.click("td a", row["symbol_iaddr"]), "code")
    (function,) = json_of(memtrace, "annotate", typed, "write_static")["functions"]
    assert [(line["Offset"], line["Instruction"], line["Samples"])
            for line in page.table("tbody tr:not(.source)")] == [
        (hex(line["offset"]), line["text"], str(line["samples"] or ""))
        for line in function["lines"]]
    assert row["insn"] in page.focused() and "books.counts.writes = 1;" in page.text()
    page.go(lambda: page.click("td a", row["typeoff"]), "layouts")
    assert "long writes" in page.focused().replace("long int", "long")
    (layout,) = json_of(memtrace, "annotate", typed, "--data-type=ledger")["types"]
    members = page.table("tbody tr:not(.divider)")
    assert [(member["Offset"], member["Share"]) for member in members] == [
        (hex(member["offset"]), percent(member["percent"]) if member["samples"] else "")
        for member in layout["members"]]
    assert "padding of 4,064 bytes" in page.text()
    page.go(lambda: page.click("td a", row["symbol_iaddr"]), "code")
    page.press("h")
    assert row["insn"] in page.focused()
    page.value("document.querySelector('.picks [aria-current=true]').focus()")
    page.press("End")
    assert page.text(".heading h2") == page.each(".picks span")[-1]


@pytest.mark.parametrize("args, section, title", [
    (("write_through", "--percent-limit", 99), "code", "write_through"),
    (("--data-type=ledger", "--percent-limit", 99), "layouts", "struct ledger")])
def test_annotate_opens_at_what_it_names_however_cold(html, page, typed, args, section, title):
    page.open(html(typed, *args, command="annotate").as_uri())
    assert page.each("main", "it.className") == [section]
    assert page.each(".heading h2") == page.each(".picks span") == [title]


def test_annotate_and_sharing_write_the_whole_page(memtrace, html, hardware):
    def data(command):
        text = html(hardware, command=command).read_text()
        return json.loads(text.partition('id="data">')[2].partition("</script>")[0])

    report = data("report")
    for command, section in ("annotate", "code"), ("sharing", "sharing"):
        assert data(command) == report | {"opening": {"section": section, "is_named": False}}
    refused = memtrace.run("annotate", "-i", hardware, "--format", "html", "nothing", status=1)
    assert "'nothing'" in refused.stderr and not refused.stdout


def test_no_source_leaves_the_text_out_of_the_file(html, typed):
    whole, bare = (html(typed, *more).read_text() for more in ((), ("--no-source",)))
    assert [text.count("books.counts.writes = 1;") for text in (whole, bare)] == [1, 0]
    assert bare.count('"typed.c"') == whole.count('"typed.c"') > 0


def test_a_finding_leads_to_its_contended_line(memtrace, html, page, hardware):
    page.show(html(hardware))
    findings = json_of(memtrace, "report", hardware)["findings"]
    assert page.each(".findings p:first-child") == [finding["text"] for finding in findings]
    page.go(lambda: page.click(".findings a", f"line {FAR:#x}"), "sharing")
    (line,) = json_of(memtrace, "sharing", hardware)["lines"]
    assert page.text(".heading h2") == f"False sharing: line {FAR:#x} of [anon]"
    assert sorted((row["Offset"], row["Thread"], row["Op"], row["Samples"], row["Local HitM"])
                  for row in page.table()) == sorted(
        (hex(access["offset"]), f"server ({access['tid']})", access["op"], str(access["samples"]),
         str(access["local_hitm"])) for access in line["accesses"])


def test_a_contended_line_names_each_variable_on_it(html, page, hardware):
    path = html(hardware, command="sharing")
    page.open(path.as_uri())
    assert "Data Symbol" not in page.table()[0]
    path.write_text(path.read_text().replace('"variable": "[anon]", "symbol_daddr": "',
                                             '"variable": "stop", "symbol_daddr": "stop '))
    page.open(path.as_uri())
    assert {row["Data Symbol"].split()[0] for row in page.table()} == {"stop"}


def test_an_empty_section_says_why(html, page, hardware, tmp_path):
    recording = server(Event("cycles"), Event("idle", config=1))
    recording.sample(pid=PID, ip=CODE)
    page.show(html(recording.write(tmp_path / "perf.data")))
    for section, why in (("heat", "no data addresses"), ("layouts", "build with -g"),
                         ("sharing", "perf c2c record")):
        page.visit(section)
        assert why in page.text(".nothing")
    page.go(lambda: page.press("e"), "sharing")
    for section in "table", "flame", "heat", "layouts", "code":
        page.visit(section)
        assert "perf recorded none of this event" in page.text(".nothing")
    page.show(html(hardware, "--comms", "nobody"), "flame")
    assert "No row matches the filters" in page.text(".nothing")


def test_names_like_markup_stay_text(memtrace, build, html, page, tmp_path):
    program, store = tmp_path / "<b>\u202e", tmp_path / "marked.db"
    code = build("marked_up.c", "-g").read_bytes()
    for name in set(re.findall(rb"[a-z]+_named_like_\w+", code)):
        markup = SCRIPT if b"script" in name else IMAGE
        code = code.replace(name, (name.split(b"_")[0] + markup.encode()).ljust(len(name), b"-"))
    program.write_bytes(code)
    program.chmod(0o755)
    memtrace.run("record", *FAULTS, "-o", store, "--", program)
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE contexts SET container = ?", ["container" + SCRIPT])
    path = html(store, "-s", "+comm,container")
    page.show(path)
    for section, names in dict(
            summary=["<b>\\xe2\\x80\\xae"], flame=["function" + SCRIPT],
            heat=["variable" + IMAGE, "container" + SCRIPT],
            table=[THREAD, "container" + SCRIPT, "variable" + IMAGE, "function" + SCRIPT],
            layouts=["type" + IMAGE, "member" + IMAGE, "hole of 7 bytes"],
            code=["function" + SCRIPT, SCRIPT + "<!-- &amp;"]).items():
        page.visit(section)
        shown = page.text("body")
        assert [name for name in names if name not in shown] == [] and "\u202e" not in shown
        assert page.each("img, svg, script", "it.type") == ["", "application/json"]
    assert path.read_text().count("</script>") == 2


def test_the_policy_lets_no_markup_in(html, page, hardware):
    page.show(html(hardware))
    assert page.value("try { document.body.innerHTML = '<b>' } catch (error) { error.name }"
                      ) == "TypeError"
    assert page.value("fetch('data:,').then(() => 'fetched', () => 'refused')") == "refused"
    page.problems.clear()


def test_a_file_that_was_cut_short_says_so(html, page, hardware):
    path = html(hardware)
    path.write_bytes(path.read_bytes()[:-1000])
    page.show(path)
    assert "cut short" in page.text()


def test_the_theme_follows_the_system_until_it_is_chosen(html, page, hardware):
    def background():
        return page.value("getComputedStyle(document.body).backgroundColor")

    path = html(hardware)
    page.show(path, scheme="dark")
    dark = background()
    page.show(path)
    assert background() == "rgb(255, 255, 255)" != dark
    page.press("t")
    assert background() == dark and page.each("#theme", "it.ariaPressed") == ["true"]
    page.loading(lambda: page.call("Page.reload"))
    assert background() == dark
    page.value("localStorage.clear()")
    page.requests.clear()


def test_a_phone_needs_no_sideways_scrolling_and_each_control_has_a_name(html, page, typed):
    page.show(html(typed), width=400)
    for section in SECTIONS:
        page.visit(section)
        assert page.each("html", "it.scrollWidth - it.clientWidth") == [0], section
        controls = page.each("a, button, input, [tabindex='0']",
                             "it.ariaLabel || it.textContent || it.labels[0].textContent")
        assert all(controls), section


def test_a_huge_profile_is_cut_and_says_what_is_missing(html, page, tmp_path):
    events = [Event(f"loads{i}", MEMORY_FIELDS, type=4, config=i) for i in range(10)]
    recording = server(*events)
    for i in range(8000):
        recording.sample(events[-1], pid=PID + i % 20, ip=CODE + 16 * i, addr=HEAP + 64 * i,
                         weight=1 + i % 100, data_src=L1_LOAD)
    path = html(recording.write(tmp_path / "perf.data"))
    assert path.stat().st_size < 4 << 20
    page.show(path, "summary/7")
    assert "2 of 10 events" in page.text()
    for section, missing in dict(table="6,000 more rows", flame="thinner frames",
                                 heat="4 more of these bands", code="colder functions").items():
        page.visit(section)
        assert re.search(f"Left out of this page: .*{missing}", page.text()), section


def test_a_released_store_has_a_page(html, page, tmp_path):
    page.show(html(shutil.copy(ROOT / "tests/fixtures/format-1.db", tmp_path)))
    for section in SECTIONS:
        page.visit(section)
        assert page.text() and not page.each(".plot, #range")


def test_the_timeline_selects_a_range_of_a_daemon(daemon, spawn, build, html, page):
    first, second = (spawn.ready(build("pages.c"), "-w", count) for count in (300, 500))
    running = daemon("-p", f"{first.pid},{second.pid}", *FAULTS, "--listen", 0)
    for process in first, second:
        ((ended,),) = running.sql("SELECT (max(start_time) + 1000000) / 1000000 FROM windows")
        work(process)
        running.await_windows(2)
    page.open(running.url + "/")
    assert len(page.each(".bar:has(span)")) >= 2
    # The windows before the second process began. A short one may share the next one's bar.
    earlier = page.value(f"readData().events[0].timeline.bars.filter(bar => bar.start < {ended})"
                         ".length")
    page.value("document.querySelector('.plot').focus()")
    page.press("Home")
    page.press(*["ArrowRight"] * (earlier - 1), shift=True)
    page.loading(lambda: page.press("Enter"))
    query = {name: value for name, (value,) in
             parse_qs(urlsplit(page.value("location.href")).query).items()}
    (event,) = running.report("--since", query["since"], "--until", query["until"])["events"]
    assert samples(event, symbol="touch") == 300
    assert len(page.each(".bar")) == earlier
    page.visit("table")
    assert [row["Samples"] for row in page.table() if "touch+" in row["Code Symbol"]] == ["300"]

    # The form has the reader's time, which is not the server's.
    since = datetime.fromisoformat(query["since"].replace("Z", "+00:00")).replace(microsecond=0)
    typed = datetime.fromisoformat(page.each("[name=since]", "it.value")[0] + "+05:30")
    assert typed == since
    page.value("document.querySelector('[name=until]').value = ''")
    page.loading(lambda: page.click("#range button"))
    assert parse_qs(urlsplit(page.value("location.href")).query) == {
        "since": [since.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")]}
    page.loading(lambda: page.click("#range a", "15m"))
    assert page.each("#range [aria-current], .tabs [aria-current]") == ["15m", "Table"]
    running.stop()

    with closing(sqlite3.connect(running.store)) as db, db:
        db.execute("UPDATE contexts SET container = ?, pod = 'db-0', namespace = iif((SELECT pid "
                   "FROM images WHERE id = image_id) = ?, 'first', 'second')", (IMAGE, first.pid))
    (event,) = running.report("-s", "pid")["events"]
    page.show(html(running.store))
    assert not page.each("#range, img")
    legend = page.each("[aria-label=Containers] li",
                       "[it.childNodes[1].data, it.lastChild.innerText]")
    assert [name for name, _ in legend] == [f"second/db-0/{IMAGE}", f"first/db-0/{IMAGE}"]
    rates = [float(rate.replace("K", "e3")) for _, rate in legend]
    assert rates[0] / rates[1] == pytest.approx(
        samples(event, pid=second.pid) / samples(event, pid=first.pid), rel=0.02)
    page.drag(".plot", 0.001, 1.005)
    selected = page.text(".readout code").split()
    assert running.report(*selected, "-s", "pid")["events"] == [event]


@pytest.mark.parametrize("command, why", [
    (("top", "--", "true"), "no html form"), (("script",), "text, json or csv"),
    (("diff", "old.db", "new.db"), "no html form")])
def test_other_commands_refuse(memtrace, command, why):
    assert why in memtrace.run(command[0], "--format", "html", *command[1:], status=2).stderr


def test_a_terminal_gets_no_page(memtrace, hardware):
    master, slave = pty.openpty()
    try:
        errors = memtrace.run("report", "-i", hardware, "--format", "html", "--report-file",
                              os.ttyname(slave), status=2).stderr
    finally:
        os.close(master)
        os.close(slave)
    assert "is a terminal: give --report-file FILE" in errors
