"""The browser's annotate view, as it looks in tmux."""
import re
import shutil

import pytest

import browsed
from browsed import body, selected
from harness import tool_output

HINTS = "h help"


@pytest.fixture(scope="module")
def data(build, tmp_path_factory):
    return browsed.recording(build).write(tmp_path_factory.mktemp("browsed") / "perf.data")


@pytest.fixture
def annotate(memtrace, terminal, data):
    def start(*args, symbol="main", path=data, size=(80, 24), **options):
        tui = terminal(*memtrace.command("annotate", "-i", path, symbol, "--tui", *args),
                       size=size, **options)
        tui.wait(HINTS)
        return tui

    return start


def step(tui, keys, *conditions):
    tui.press(*keys.split())
    return tui.wait(*conditions)


def search(tui, key, text, *conditions):
    tui.type(f"{key}{text}\r")
    return tui.wait(*conditions)


def title(start):
    return lambda screen: screen.lines[0].startswith(start)


def margin(*parts):
    """For wait(): the arrow reads so from top to bottom, with runs of the shaft as one."""
    def met(screen):
        found = "".join(re.findall("[┌└│↑↓][─→]?", "\n".join(body(screen))))
        return re.sub("│+", "│", found) == "".join(parts)

    return met


def test_it_opens_on_the_hottest_line_and_cycles_through_the_others(annotate):
    tui = annotate()
    tui.wait(title("main in browsed: 1000 samples"), selected("60.00", " d:  add 0x8(%rdi),%rax"))
    for place, line in enumerate(["8c:", " a:", "11:", " 0:"], 2):
        step(tui, "Tab", selected(line), f"Hot line {place} of 5")
    step(tui, "Tab", selected(" d:"), "Hot line 1 of 5")
    step(tui, "BTab", selected(" 0:"), "Hot line 5 of 5")
    step(tui, "BTab", selected("11:"), "Hot line 4 of 5")
    step(tui, "End", selected("ret"), HINTS)
    step(tui, "Tab", selected(" d:"))
    step(tui, "Home Down j k", selected("push"))
    step(tui, "NPage", selected("2d:"))
    step(tui, "PPage", selected("push"))


def test_colours(annotate):
    tui = annotate()
    screen = tui.screen()
    assert [screen.style_of(text).color for text in ("7.90", "2.00", "0.10")] == \
        ["red", "green", None]
    assert [screen.style_of(text).color for text in ("mov (%rdi)", "imul", "push")] == \
        ["red", "green", None]
    assert screen.style_of("11:").color == "magenta"
    assert screen.style_of(" d:").color is None
    assert {style.background for styles in screen.styles for style in styles} == {None}
    screen = step(tui, "j", selected("11:"), lambda screen: not screen.style_of(" d:").reverse)
    assert (screen.style_of(" d:").color, screen.style_of("11:").color) == ("magenta", None)

    for plain in (annotate("--color", "never"), annotate(env={"NO_COLOR": "1"})):
        assert not plain.wait(selected(" d:")).colors


def test_search(annotate):
    tui = annotate()
    step(tui, "n", "No search to repeat")
    search(tui, "/", "call", selected("call busy"), HINTS)
    step(tui, "n", selected("call idle"))
    step(tui, "n n", selected("call busy"), "Search wrapped round to the top")
    step(tui, "N", selected("call *%rdx"), "Search wrapped round to the bottom")
    search(tui, "?", "(%rdi)", selected(" d:"), HINTS)
    step(tui, "n", selected(" a:"))
    step(tui, "n", selected("8c:"), "Search wrapped round to the bottom")
    step(tui, "N", selected(" a:"), "Search wrapped round to the top")
    search(tui, "/", "", selected(" d:"), HINTS)
    search(tui, "/", "IMUL", selected(" d:"), "Not found: IMUL")
    search(tui, "/", "日本", selected("idling();"))
    search(tui, "/", "", selected("idling();"), "Search wrapped")
    step(tui, "s", selected("26:"))
    step(tui, "n", "Not found: 日本")


def test_the_prompt_can_be_edited_and_cancelled(annotate):
    tui = annotate(size=(40, 10))
    tui.type("/one tw語")
    step(tui, "BSpace o Home DC O End", lambda screen: screen.lines[-1] == "Search: One two")
    step(tui, "C-w Left Left C-k", lambda screen: screen.lines[-1] == "Search: On")
    assert (tui.variable("cursor_flag"), tui.variable("cursor_x")) == ("1", "10")
    tui.type("x" * 300 + "end")
    tui.wait(lambda screen: screen.lines[-1] == "x" * 36 + "end")
    step(tui, "Enter", "Search for at most 255 bytes")
    step(tui, "/ x C-u p o p", "Search: pop")
    step(tui, "Escape", HINTS, selected(" d:"))


def test_jumps_and_calls_are_followed_and_retraced(annotate):
    tui = annotate()
    step(tui, "Enter", "Only a jump or a call can be followed", margin())
    screen = step(tui, "j j j", selected("jne main+0xa"), margin("┌→", "│", "└─"))
    assert "mov (%rdi),%rax" in screen.line_with("┌→")
    step(tui, "Enter", selected(" a:"), margin())
    step(tui, "k k", selected("je main+0x8a"), margin("┌─", "│", "↓"))
    step(tui, "Right", selected("8a:  xor"))
    step(tui, "j j", selected("js main+0xa"), margin("↑", "│", "└─"))
    step(tui, "Enter", selected(" a:"))

    search(tui, "/", "call busy", selected("call busy"))
    step(tui, "Enter", title("busy in browsed: 50 samples"), selected("100.00", "bswap"))
    step(tui, "j Enter", title("idle in browsed: no samples"), "cpuid")
    step(tui, "Tab", "No line of this function has samples")
    step(tui, "Left", title("busy"), selected("jmp idle"))
    step(tui, "Left", title("main"), selected("call busy"))
    step(tui, "j Right", title("idle"), "identify();")
    step(tui, "Escape", title("main"), selected("call idle"))
    step(tui, "j Enter", selected("call *%rdx"), "known only when the program runs")

    for line in ("js main+0xa", "je main+0x8a", "jne main+0xa"):
        step(tui, "Left", selected(line))
    tui.press("Left")
    assert tui.finish()[:2] == (0, True)


def test_the_style_keeps_the_selection_and_carries_over(memtrace, terminal, build, data):
    def address(place):
        return f"{browsed.address(build, place):x}"

    tui = terminal(*memtrace.command("report", "-i", data, "--tui", "-s", "symbol"), size=(80, 24))
    tui.wait_selected("main")
    step(tui, "a", selected("60.00", " d:"), "Percent", "story.c:2  do sum *= table->a;")
    step(tui, "t", selected(" 600 ", " d:"), "Samples")
    step(tui, "t", selected(f" {600 * browsed.PERIOD} ", " d:"), "Period")
    step(tui, "t", selected("60.00", " d:"), "Percent")
    row = tui.wait("jne main+0xa").row_of(" d:")
    screen = step(tui, "o", selected(address("main+0xd") + ":"), f"jne {address('main+0xa')}")
    assert screen.row_of("add 0x8") == row
    step(tui, "t s", selected(" 600 ", "add 0x8"), lambda screen: "story.c" not in screen)

    search(tui, "/", "busy", selected("call"))
    screen = step(tui, "Enter", title("busy"), selected(" 50 ", address("busy+0x3")), HINTS)
    assert "story.c" not in screen
    step(tui, "o", selected(" 3:"))
    step(tui, "Left", title("main"), selected("1a:  call busy"))
    step(tui, "Left", "Overhead")
    step(tui, "Enter", selected(" 600 ", " d:"))
    step(tui, "s k k", selected("do sum"))
    step(tui, "s", selected(" a:"))


def test_a_row_of_one_instruction_opens_on_it(memtrace, terminal, data):
    tui = terminal(*memtrace.command("report", "-i", data, "--tui", "-s", "symbol_iaddr"))
    tui.wait("main+0x8c")
    step(tui, "j Enter", title("main in"), selected("30.00", "8c:"))


def test_a_small_screen_scrolls_sideways(annotate):
    tui = annotate(size=(40, 10))
    search(tui, "/", "idling", selected("story.c:4  /* 日本語"), "24:  call")
    step(tui, "> >", selected("日本語 cafe\u0301 \\x1b[31m\\x07"), "Percent")
    step(tui, "> > > > > >", selected("idling();"))
    step(tui, "< < < < < <", selected("story.c:4"), "Offset")
    # Half a wide character is left blank.
    tui.resize(30, 10)
    tui.wait(re.compile(r"/\* 日\n +26:"))


def test_details_and_notes(annotate, build, tmp_path):
    step(annotate(), "i", re.compile(r"story\.c:2"),
         f"60.00% of the function, 600 samples, period {600 * browsed.PERIOD}")

    program = shutil.copy(browsed.program(build), tmp_path)
    with open(program, "r+b") as file:
        moved = file.read().replace(b"story.c", b"moved.c")
        file.seek(0)
        file.write(moved)
    tui = annotate(path=browsed.recording(build, path=program).write(tmp_path / "perf.data"))
    tui.wait(lambda screen: "--source-path" in " ".join(body(screen)[-3:]))
    tui.resize(40, 10)
    tui.wait("(i: more)", selected(" d:"))
    step(tui, "i End", "--source-path")


def test_a_function_of_100_000_lines(annotate):
    tui = annotate(symbol="huge")
    tui.wait(selected("186a0:"))
    search(tui, "?", "rdtsc", selected("30d40:"), "Search wrapped")
    step(tui, "o t s o Tab", selected(" 5 ", "186a0:"))


@pytest.mark.parametrize("length", [20, 200], ids=["long", "huge"])
@pytest.mark.real_cpu("it runs binutils on files of its own")
def test_a_long_name_leaves_room_for_offsets_and_figures(annotate, build, tmp_path, length):
    name, program = f"first{'_名' * length}_last", tmp_path / "browsed"
    tool_output("objcopy", "--redefine-sym", f"main={name}", browsed.program(build), program)
    tui = annotate(symbol=name,
                   path=browsed.recording(build, path=program).write(tmp_path / "perf.data"))
    tui.wait(re.compile(r"^first_名.*\.\..*_last in browsed: 1000 samples, 94\.79% of '.*'"),
             re.compile(r"jne first_名.*\.\..*_last\+0xa\n"))
    step(tui, ">", re.compile(r"jne first[_名]+\n"))
