"""The browser's hist view and menus, on a terminal."""
import re
from types import SimpleNamespace

import pytest

import objdump
from harness import WORKLOADS, tool_output
from perfdata import MEMORY_FIELDS, Event, Recording

CODE, HEAP = 0x400000, 0x10000000
L1_LOAD, L3_LOAD, L1_STORE = 0x10268100142, 0x10668100842, 0x229080144
WIDE, UNRULY = "読み込み", "a\x1b[2Jb\a"
WEB, DB = "a1" * 32, "b2" * 32
# Processes 10 and 11 run one program. Process 12 runs another of the same name, in DB.
LOADS = [(10, "own_touch_data", "own_data", 500),
         (10, "own_touch_bss", "own_bss", 200),
         (11, "own_touch_data", "own_bss", 150),
         (11, "own_touch_rodata", None, 96),
         (12, WIDE, "own_data", 40),
         (12, UNRULY, "own_bss", 10),
         (10, "main", None, 4)]
BY_SYMBOL = [(650, "own_touch_data"), (200, "own_touch_bss"), (96, "own_touch_rodata"), (40, WIDE),
             (10, r"a\x1b[2Jb\x07"), (4, "main")]
ROW = re.compile(r" *\d+\.\d\d% +(\d+) +(?:\[\.\] )?(.*)")


@pytest.fixture(scope="module")
def files(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    first, second = (build("statics_main.c", WORKLOADS / "statics.c", "-g", "-no-pie",
                           f"-Wl,--build-id=0x{digits * 20}", name="program")
                     for digits in ("03", "04"))
    address = {name: objdump.symbol(first, name).address for name in (
        "own_touch_data", "own_touch_bss", "own_touch_rodata", "main", "own_data", "own_bss")}
    address |= {WIDE: address["own_touch_data"], UNRULY: address["own_touch_bss"], None: HEAP}
    tool_output("objcopy", "--redefine-sym", f"own_touch_data={WIDE}", "--redefine-sym",
                f"own_touch_bss={UNRULY}", second)

    def begun(*events):
        recording = Recording(*events)
        recording.cgroup(1, f"/system.slice/docker-{WEB}.scope")
        recording.cgroup(2, f"/system.slice/docker-{DB}.scope")
        recording.build_id(str(first), "03" * 20)
        recording.build_id(str(second), "04" * 20)
        for pid, program in (10, first), (11, first), (12, second):
            recording.comm(pid, "server", exec=True)
            recording.mmap(pid, CODE, 0x10000, str(program))
            recording.mmap(pid, HEAP, 0x100000, "[heap]", prot="rw-")
        return recording

    def add(recording, event, pid, function, variable, count, offset=0, data_src=L1_LOAD):
        for _ in range(count):
            recording.sample(event, pid=pid, ip=address[function], addr=address[variable] + offset,
                             weight=10, data_src=data_src, cgroup=1 + (pid == 12))

    def memory(name):
        return Event(name, MEMORY_FIELDS + " cgroup", type=4)

    loads = begun(memory("loads"))
    for load in LOADS:
        add(loads, None, *load)
    loads.lost_samples(7)
    events = begun(memory("idle"), memory("loads"), memory("stores"))
    add(events, events.events[1], 10, "own_touch_data", "own_data", 5000, data_src=L3_LOAD)
    add(events, events.events[2], 10, "own_touch_bss", "own_bss", 3, data_src=L1_STORE)
    many = begun(memory("loads"))
    for n in range(3000):
        add(many, None, 10, "main", None, 1 + (n % 7 == 0), offset=8 * n)
    bare = begun(Event("cycles", "identifier ip tid time period"))
    add(bare, None, 10, "main", None, 3)
    recordings = dict(loads=loads, events=events, many=many, bare=bare, empty=begun(memory("idle")))
    return SimpleNamespace(**{name: recording.write(folder / f"{name}.data")
                              for name, recording in recordings.items()})


@pytest.fixture
def browse(memtrace, terminal):
    def start(path, *args, **options):
        tui = terminal(*memtrace.command("report", "--tui", "-i", path.name, *args),
                       cwd=path.parent, **options)
        tui.wait("Samples: ")
        return tui

    return start


def rows(screen):
    return [(int(row[1]), " ".join(row[2].split())) for row in map(ROW.fullmatch, screen.lines)
            if row]


def listing(*wanted):
    """A condition: the rows are these, each as its samples and the rest of its text."""
    return lambda screen: rows(screen) == list(wanted)


def on(text):
    return lambda screen: text in screen.selected


def without(text):
    return lambda screen: text not in screen


def enter(tui, text):
    tui.type(text)
    tui.press("Enter")


def sort_by(tui, keys):
    tui.press("s", "End", "Enter")
    enter(tui, keys)


def leave(tui):
    tui.press("q")
    ending = tui.finish()
    assert (ending.status, ending.restored) == (0, True), ending


def report_rows(memtrace, *args):
    return [line.split() for line in memtrace.run("report", *args).stdout.splitlines()
            if not line.startswith("#")]


def table(screen):
    return [line.split() for line in screen.lines if ROW.fullmatch(line)]


def test_it_shows_the_header_and_the_rows_of_the_report(memtrace, files, browse):
    expected = report_rows(memtrace, "-i", files.loads)
    tui = browse(files.loads, size=(220, 24))
    screen = tui.wait(lambda screen: table(screen) == expected, "h help")
    assert len(expected) == len(LOADS)
    assert re.fullmatch(r"Samples: 1K of event 'loads', Event count \(approx.\): 1000000 +7 lost",
                        screen.lines[0])
    assert "Overhead is the share of latency" in screen and "row 1 of 7" in screen
    assert [screen.style_of(share).color for share in ("50.00%", "9.60%", "4.00%", "0.40%")] == [
        None, "red", "green", None]
    leave(tui)


def test_no_color(files, browse):
    tui = browse(files.loads, "-s", "symbol", env={"NO_COLOR": "1"})
    assert not tui.wait(listing(*BY_SYMBOL)).colors


def test_the_notes_and_the_whole_row_are_one_key_away(memtrace, files, browse):
    report = memtrace.run("report", "-i", files.loads).stdout
    tui = browse(files.loads, size=(104, 40))
    tui.press("Down", "i")
    screen = tui.wait("Details and notes", "close")
    assert re.search(r"Data Symbol +\[\.\] own_bss\+0x0", screen.text)
    assert re.search(r"TLB access +L1 or L2 hit", screen.text)
    words = " ".join(screen.text.replace("│", " ").split())
    for note in "Lost 7 samples: dropped by the PMU's driver.", "Samples  Latency  Mean cycles":
        assert note in report and " ".join(note.split()) in words


def test_moving_through_many_rows(memtrace, files, browse):
    expected = report_rows(memtrace, "-i", files.many, "-s", "symbol_daddr", "--limit", 0)
    tui = browse(files.many, "-s", "symbol_daddr", size=(80, 14))
    for keys, row, top in ((["End"], 3000, 2991), (["PPage", "Up"], 2989, 2981),
                           (["Home", "Up"], 1, 1), (["NPage"] * 43 + ["Down"], 432, 431)):
        tui.press(*keys)
        tui.wait(f"row {row} of 3000", on(expected[row - 1][-1]),
                 lambda screen: table(screen) == expected[top - 1:top + 9])


def test_the_command_lines_filters_and_limits_hold(files, browse):
    tui = browse(files.loads, "-F", "overhead,samples,symbol", "--limit", 2, "--containers", DB)
    tui.wait(listing(*BY_SYMBOL[3:5]))
    sort_by(tui, "pid")
    tui.wait(listing((50, "12:server")))
    tui = browse(files.loads, "-s", "symbol", "--limit", 2)
    tui.press("End")
    tui.wait(listing(*BY_SYMBOL[:2]), "row 2 of 2 (6 in all)")


def test_sorting(files, browse):
    tui = browse(files.loads)
    tui.press("s", *["Down"] * 9)
    tui.wait(on("Process"))
    tui.press("Enter")
    by_process = listing((704, "10:server"), (246, "11:server"), (50, "12:server"))
    tui.wait(by_process)
    sort_by(tui, "symbl")
    tui.wait("unknown key 'symbl' in --sort; did you mean 'symbol'?", by_process)
    sort_by(tui, "srcfile")
    tui.wait(lambda screen: [(count, text[-9:]) for count, text in rows(screen)] == [
        (996, "statics.c"), (4, "cs_main.c")])
    tui.press("s", "Enter")
    tui.wait("Local Weight", "row 1 of 7")
    leave(tui)


def test_what_was_not_recorded_names_its_option(files, browse):
    tui = browse(files.bare, size=(120, 24))
    sort_by(tui, "cpu")
    tui.wait("has no CPU numbers (record them with perf record --sample-cpu)")
    tui.press("v")
    tui.wait("Cannot zoom: event 'cycles' has no data addresses", "perf record -d")
    tui.press("C")
    tui.wait("perf record --all-cgroups")
    tui.press("p")
    tui.wait("Only memtrace top can pause.")


def test_filtering(files, browse):
    tui = browse(files.loads, "-s", "symbol")
    tui.press("Down", "Down", "/")
    enter(tui, "DATA")
    tui.wait(listing(BY_SYMBOL[0], BY_SYMBOL[2]), on("rodata"),
             re.compile(r"Filter: DATA +74\.60%"))
    tui.press("Left")
    tui.wait(listing(*BY_SYMBOL), on("rodata"), without("Filter"))
    tui.press("/")
    enter(tui, WIDE[1:3])
    tui.wait(listing((40, WIDE)))
    tui.press("/")
    enter(tui, "nothing")
    tui.wait("No row matches the filters.")
    tui.press("Enter")
    tui.wait(on("Undo the filter"))
    tui.press("Enter")
    tui.wait(listing(*BY_SYMBOL))
    leave(tui)


def test_zooming_in_and_back_out(files, browse):
    tui = browse(files.loads, "-s", "symbol")
    tui.press("Down", "Down", "C")
    tui.wait(f"Zoom: container {WEB[:12]}", "95.00%", listing(*BY_SYMBOL[:3], BY_SYMBOL[5]))
    tui.press("P")
    tui.wait(f"Zoom: process 11:server, container {WEB[:12]}", on("rodata"),
             listing((150, "own_touch_data"), BY_SYMBOL[2]))
    tui.press("P")
    tui.wait("Already zoomed into process 11:server.")
    sort_by(tui, "variable")
    tui.wait(listing((150, "own_bss"), (96, "[heap]")), "15.00%")
    tui.press("Left")
    tui.wait("Zoom: container", on("rodata"), "row 3 of 4")
    tui.press("Up", "Escape")
    tui.wait(listing(*BY_SYMBOL), on("rodata"), without("Zoom"))
    tui.press("Left")
    tui.wait("There is nothing to go back to; q quits.")
    leave(tui)


def test_a_zoom_tells_namesakes_apart(files, browse):
    tui = browse(files.loads, "-s", "symbol", size=(160, 24))
    tui.press("Down", "Down", "Down", "d")
    tui.wait("Zoom: object program", listing(*BY_SYMBOL[3:5]))
    tui.press("Left", "v")
    tui.wait("Zoom: variable own_data", listing(BY_SYMBOL[3]))
    tui.press("Left")
    sort_by(tui, "dso")
    tui.wait(listing((1000, "program")))
    tui.press("d")
    tui.wait(re.compile(r"95\.00%  program \(.*03030303\)"),
             re.compile(r" 5\.00%  program \(.*04040404\)"))
    tui.press("Down", "Enter")
    tui.wait(listing((50, "program")))


def test_a_zoomed_row_and_its_annotation_add_up(files, browse):
    tui = browse(files.loads, "-s", "symbol", size=(140, 24))
    tui.press("v")
    tui.wait("Zoom into which variable?", on("76.92%  own_data"), "23.08%  own_bss")
    tui.press("Down", "Enter")
    tui.wait("Zoom: variable own_bss", listing(BY_SYMBOL[1], (150, "own_touch_data")),
             on("own_touch_data"))
    tui.press("Enter", "t")
    tui.wait(lambda screen: "own_touch_data" in screen.lines[0],
             lambda screen: any(re.match(r"150 ", line) for line in screen.reversed))
    tui.press("Left")
    tui.wait("Zoom: variable own_bss", on("own_touch_data"))
    leave(tui)


def titled(text):
    return lambda screen: text in screen.lines[0]


def test_a_row_of_several_functions(files, browse):
    tui = browse(files.loads, "-s", "pid")
    tui.press("a")
    tui.wait(titled("own_touch_data"), "The hottest of the row's 3 functions, with 71% of it.")
    tui.press("Left", "m")
    tui.wait(on("Annotate own_touch_data (71%)"), "Annotate main (1%)",
             "Zoom into process 10:server", "Zoom into one variable of 3...", "Exit")
    tui.press("Down", "Enter")
    tui.wait(titled("own_touch_bss"))
    tui.press("Left", "m", "Down", "Down", "Down", "Enter")
    tui.wait("Zoom: process 10:server", listing((704, "10:server")))
    tui.press("m", "End", "Enter")
    assert tui.finish().status == 0


def test_the_event_menu(files, browse):
    tui = browse(files.events, "-s", "symbol")
    tui.wait("0 idle", on("5K loads"), "3 stores")
    tui.press("Down", "Enter")
    tui.wait("Samples: 3 of event 'stores'", listing((3, "own_touch_bss")))
    tui.press("BTab")
    tui.wait("Samples: 5K of event 'loads'", listing((5000, "own_touch_data")))
    tui.press("Left", "Up", "Enter")
    tui.wait("Samples: 0 of event 'idle'", "No samples: perf recorded none of this event.")
    tui.press("Tab", "e")
    tui.wait(on("5K loads"))
    tui.press("Enter", "?")
    tui.wait("? does nothing here; h lists the keys.")
    tui.press("a", "t")
    tui.wait(on(" 5000 "), "Showing samples")


def test_an_empty_view_takes_every_key_and_offers_only_exit(files, browse):
    tui = browse(files.empty)
    keys = ["Up", "Down", "Left", "Right", "PPage", "NPage", "Home", "End", "Tab", "BTab", "Enter",
            "BSpace", "DC", "IC", "F1", "F12", "C-b", "C-f", "C-l",
            *(chr(code) for code in range(32, 127) if chr(code) != "q")]
    for key in keys:
        # Left closes a window, and Enter a prompt.
        tui.press(key, "Enter" if key == "/" else "Left")
    tui.press("m")
    screen = tui.wait("Samples: 0 of event 'idle'", on("Exit"), "└")
    assert [line.strip(" │") for line in screen.lines if "│" in line] == ["Exit"]
    tui.press("Enter")
    assert tui.finish()[:2] == (0, True)


def test_wide_characters_and_control_bytes_keep_the_columns(files, browse):
    tui = browse(files.loads, "-s", "symbol,variable")
    screen = tui.wait(WIDE, r"a\x1b[2Jb\x07", "main", "h help")
    start = screen.line_with("Variable").index("Variable")
    assert screen.line_with(WIDE).index("own_data") == start - len(WIDE)
    assert screen.line_with(r"a\x1b").index("own_bss") == start
    tui.press("End", "Up", "m")
    tui.wait(on(r"Annotate a\x1b[2Jb\x07"))


def test_a_small_screen_and_resizing(files, browse):
    tui = browse(files.loads, size=(40, 10))
    tui.press("Down")
    tui.wait("Samples: 1K of event 'loads'", "7 lost", "Event count (approx.): 1000000",
             on("20.00%  [.] own_touch_bss"), re.compile(r"\+\d+>"))
    tui.press(*">" * 30)
    tui.wait("Blocked", without("Overhead"))
    tui.press(*"<" * 30, "P")
    tui.wait("Zoom: process 10:server", on("own_touch_bss"))
    tui.resize(3, 2)
    tui.press("m", "Left", "i", "Left", "s", "Left", "/", "Enter")
    tui.resize(220, 24)
    tui.wait("Overhead", "Blocked", on("own_touch_bss"), "row 2 of 3")
    leave(tui)


def test_a_small_screen_keeps_the_first_sort_key_and_marks_cut_lines(files, browse):
    tui = browse(files.loads, "-s", "symbol_daddr,symbol", size=(40, 10))
    tui.wait(on("[.] own_data+0x0"), "+2>", re.compile(r"\nEvent count .*\.\.\n"))


def test_a_live_run_and_its_store(memtrace, build, terminal, browse, tmp_path):
    store = tmp_path / "faults.db"
    tui = terminal(*memtrace.command("--tui", "-e", "faults", "-c", 1, "-o", store, "--",
                                     build("pages_static.c"), 1))
    for again in False, True:
        tui = browse(store) if again else tui
        tui.wait("of event 'faults'", "Their cost and op are not measured.", on("right"))
        tui.press("Enter")
        tui.wait(titled("touch"), on("mov"))
        tui.press("Left")
        sort_by(tui, "cpu")
        tui.wait("has no CPU numbers (record them with --sample-cpu)")
        sort_by(tui, "symbol")
        tui.press("v")
        tui.wait(on("right"), "left")
        tui.press("Left")
        sort_by(tui, "variable")
        tui.wait(lambda screen: rows(screen)[:2] == [(1501, "right"), (1001, "left")])
        leave(tui)


def test_with_no_terminal_it_prints_the_report(memtrace, files):
    result = memtrace.run("report", "--tui", "-i", files.loads)
    assert result.stdout == memtrace.run("report", "-i", files.loads).stdout
    assert "terminal" in result.stderr
