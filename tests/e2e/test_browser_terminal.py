"""The browser's dealings with the terminal, its help window, and the file of key bindings."""
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import termios

import pytest

import browsed
from browsed import selected
from harness import ROOT, TIMEOUT, tool_output

HINTS = "h help"
HOTTEST = selected("60.00", " d:")


@pytest.fixture(scope="module")
def data(build, tmp_path_factory):
    return browsed.recording(build).write(tmp_path_factory.mktemp("browsed") / "perf.data")


@pytest.fixture
def command(memtrace, data):
    return memtrace.command("annotate", "-i", data, "main", "--tui")


@pytest.fixture
def keys_file(tmp_path):
    (tmp_path / "memtrace").mkdir()
    return tmp_path / "memtrace/keys"


def set_size(tui, columns, rows):
    """Only what the program is told: tmux would put off each resize but the first."""
    tty = os.open(tui.variable("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
    termios.tcsetwinsize(tty, (rows, columns))
    os.close(tty)


def test_any_size_will_do(terminal, command):
    tui = terminal(*command, size=(80, 24), env={"LINES": "24", "COLUMNS": "80"})
    tui.wait(HINTS)
    for keys, shown in ((["h"], "Help"), (["q", "/", "x"], "Search: x"), (["Enter", "Tab"], "Hot")):
        tui.press(*keys)
        tui.wait(shown)
        for columns, rows in ((79, 5), (5, 4), (2, 2), (1, 1)):
            set_size(tui, columns, rows)
            tui.wait(lambda screen: not any(screen.lines[rows:]))
        set_size(tui, 80, 24)
        tui.wait(shown, lambda screen: screen.lines[23])
    tui.press("Home", "Tab", "C-l")
    tui.resize(40, 10)
    tui.wait(HOTTEST, lambda screen: screen.lines[9].endswith(HINTS))
    tui.resize(120, 40)
    tui.wait(HOTTEST, lambda screen: screen.lines[39].endswith("q quit  " + HINTS))


@pytest.mark.parametrize("locale, source, arrow", [
    ({"LANG": None}, "/* ?????? cafe \\x1b[31m\\x07 */", "+>"),
    ({"LC_ALL": "POSIX", "TERM": "vt100"}, "/* ?????? cafe \\x1b[31m\\x07 */", "+>"),
    ({"LANG": "xx_XX.UTF-8"}, "/* 日本語 cafe\u0301 \\x1b[31m\\x07 */", "┌→"),
], ids=["none", "posix", "not-installed"])
def test_locales(terminal, command, locale, source, arrow):
    tui = terminal(*command, env=locale)
    tui.wait(HOTTEST, HINTS)
    tui.press("j", "j", "j")
    assert tui.wait(selected("jne"), source, arrow).text.isascii() == source.isascii()
    tui.type("/本\r")
    tui.wait(selected(source))


@pytest.mark.real_cpu("it runs binutils on files of its own")
def test_hostile_names_are_escaped(memtrace, terminal, build, tmp_path):
    program = tmp_path / "表\x1b[2J"
    tool_output("objcopy", "--redefine-sym", "busy=忙\x1b]2;x\x07\u202e", browsed.program(build),
                program)
    path = browsed.recording(build, path=program).write(tmp_path / "perf.data")
    tui = terminal(*memtrace.command("annotate", "-i", path, "main", "--tui"))
    name = r"忙\x1b]2;x\x07\xe2\x80\xae"
    tui.wait(r"main in 表\x1b[2J", f"call {name}", HINTS)
    tui.type("/忙\r\r")
    tui.wait(rf"{name} in 表\x1b[2J", selected("bswap"))


def test_keys_that_the_terminal_type_lacks(terminal, command):
    tui = terminal(*command, env={"TERM": "vt100"})
    tui.wait(HINTS)
    # Ctrl-Left and a broken character mean nothing. Read as Esc, the first would leave.
    tui.type(b"\x1b[1;5D\xe6\x1b[Z")
    tui.wait(selected("push"), "Hot line 5 of 5")


@pytest.mark.parametrize("name, why", [("dumb", "cannot move its cursor"), (None, "not set"),
                                       ("no-such-type", "'no-such-type' is unknown")])
def test_a_useless_terminal_gets_plain_text(terminal, memtrace, data, name, why):
    ending = terminal(*memtrace.command("annotate", "-i", data, "busy", "--tui"),
                      env={"TERM": name}).finish()
    assert ending[:2] == (0, True) and "bswap" in ending.screen and why in ending.stderr


def test_the_recording_can_come_through_a_pipe(memtrace, terminal, build, tmp_path):
    path = browsed.recording(build).write(tmp_path / "perf.data", pipe=True)
    tui = terminal("sh", "-c", 'cat "$0" | "$@"', path,
                   *memtrace.command("report", "-i", "-", "--tui"))
    tui.wait_selected("main")
    tui.press("a")
    tui.wait(HOTTEST)
    tui.press("q")
    assert tui.finish()[:2] == (0, True)


@pytest.mark.parametrize("end", ["q", "C-c", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT"])
def test_every_end_restores_the_terminal(terminal, command, end):
    tui = terminal("prlimit", "--core=0", *command)
    tui.wait(HINTS)
    assert tui.variable("alternate_on") == "1"
    number = getattr(signal, end, None)
    if number:
        os.kill(tui.pid, number)
    else:
        tui.press(end)
    ending = tui.finish()
    assert ending[:2] == (128 + number if number else 0, True) and "Percent" not in ending.screen


def test_it_can_be_suspended(terminal, command):
    tui = terminal("sh", "-i", env={"PS1": "prompt>"}, stderr_on_screen=True)
    tui.wait("prompt>")
    tui.type(f"before=$(stty -g); {shlex.join(command)}\r")
    tui.wait(HOTTEST, HINTS)
    for _ in range(2):
        tui.press("C-z")
        tui.wait(re.compile(r"Stopped.*(\n.+)*\nprompt>\n\n"))
        assert (tui.variable("alternate_on"), tui.variable("cursor_flag")) == ("0", "1")
        tui.type('[ "$before" = "$(stty -g)" ] && printf "\\033[H\\033[J" && fg\r')
        tui.wait(HOTTEST, HINTS, lambda _: tui.variable("cursor_flag") == "0")
    tui.press("Down")
    tui.wait(selected("imul"))
    tui.press("q")
    tui.wait_gone("Percent")
    tui.type("exit\r")
    assert tui.finish()[:2] == (0, True)


def test_it_ends_when_the_terminal_goes_without_a_signal(spawn, command, tmp_path):
    master, slave = pty.openpty()
    process = spawn(*command, stdin=slave, stdout=slave, start_new_session=True,
                    env=os.environ | {"TERM": "xterm", "XDG_CONFIG_HOME": str(tmp_path)})
    os.close(slave)
    shown = b""
    while b"help" not in shown:
        shown += os.read(master, 1 << 16)
    os.close(master)
    assert process.wait(TIMEOUT) == 0


def help_lines(tui):
    """The keys and the text of each action, in a help window that shows them all."""
    text = tui.wait("Everywhere", "Ctrl-C always quits", "┘").text
    return {action: (keys, text)
            for keys, text, action in re.findall(r"│  (\S.*?)  +(.+) \[([\w-]+)\] +│", text)}


def test_help_and_manual_list_every_action(memtrace, terminal, data):
    tui = terminal(*memtrace.command("report", "-i", data, "--tui"), size=(100, 50))
    tui.wait_selected("main")
    tui.press("h")
    shown = help_lines(tui)
    tui.press("q", "a", "F1")
    tui.wait("Annotate view")
    shown |= help_lines(tui)
    manual = re.findall(r"^\| `([\w-]+)` \| `(.+)` \| (.+) \|$",
                        (ROOT / "docs/browser.md").read_text(), re.MULTILINE)
    assert shown == {action: (keys, text) for action, keys, text in manual}
    assert len(shown) == (ROOT / "user/ui/tui/bindings.c").read_text().count("] = { SCOPE_")

    tui.resize(40, 10)
    tui.wait("Annotate view", " 1-6 of ")
    tui.press("Down", "NPage")
    tui.wait(" 8-13 of ")
    tui.press("End")
    tui.wait("memtrace/keys")
    tui.press("Escape")
    tui.wait(HOTTEST)


def test_a_file_overrides_the_keys(terminal, command, keys_file, tmp_path):
    keys_file.write_bytes("\ufeff# mine\r\n\r\nNext_Hot\t=\tj, f2  # was Tab\r\nhelp=é\r\n"
                          "quit =\xa0ctrl-x\rsearch = none".encode())
    tui = terminal(*command, size=(100, 50), env={"XDG_CONFIG_HOME": tmp_path})
    assert "search" not in tui.wait("j next hot", "Ctrl-X quit  é help")
    tui.press("q", "Tab", "/", "j", "F2")
    tui.wait("Hot line 3 of 5")
    tui.type("é")
    keys = {action: keys for action, (keys, _) in help_lines(tui).items()}
    assert (keys["next-hot"], keys["down"], keys["search"]) == ("j F2", "Down", "None")
    tui.press("C-x", "C-x")
    assert tui.finish().status == 0


MISTAKES = {
    "\n# comment\r\nserach = s": ":3: unknown action 'serach'; did you mean 'search'?",
    "quit = Entre": ":1: unknown key 'Entre'; did you mean 'Enter'?",
    "quit q": ":1: expected 'ACTION = KEY...', such as 'quit = q', but found 'quit q'",
    "search = #": ":1: no key for 'search'",
    "up = x\nsearch = x": ":2: line 1 already gives the key 'x' to 'up'",
    "up = x\nup = y": ":2: line 1 already sets 'up'",
    "up = 1 2 3 4 5 6 7 8 9": ":1: 'up' can have at most 8 keys",
    "up = Ctrl-C": ":1: the terminal keeps Ctrl-C",
    "\x1b[2J = x": r":1: unknown action '\x1b[2J'",
    "q\0u\0": ": it has NUL bytes",
    "#" * 65537: ": it is larger than 64 KiB",
    None: ": it is not a regular file",
}


def test_a_mistake_in_the_file_is_told_before_the_screen_opens(command, tmp_path):
    path = tmp_path / ".config/memtrace/keys"
    path.parent.mkdir(parents=True)
    master, slave = pty.openpty()
    with open(master, "rb") as screen, open(slave, "wb") as tty:
        for text, message in MISTAKES.items():
            path.unlink(missing_ok=True)
            path.write_bytes(text.encode()) if text else os.mkfifo(path)
            result = subprocess.run(command, stdin=tty, stdout=tty, stderr=subprocess.PIPE,
                                    text=True, timeout=TIMEOUT, env=os.environ | {
                                        "TERM": "xterm", "HOME": str(tmp_path),
                                        "XDG_CONFIG_HOME": ""})
            assert result.returncode == 1 and f"{path}{message}" in result.stderr
        assert not select.select([screen], [], [], 0)[0]
