"""Runs a program in tmux, and reads its screen as a user would see it.

    def test_quit(memtrace, terminal):
        tui = terminal(*memtrace.command("report", "--tui"), size=(80, 24))
        tui.wait("Samples: ")
        tui.press("Down", "Enter")
        screen = tui.wait(lambda screen: "mov" in screen.selected)
        assert screen.style_of("12.50%").color == "red"
        tui.press("q")
        assert tui.finish().status == 0
"""
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import namedtuple
from contextlib import suppress
from pathlib import Path

from harness import EMULATED
from procfs import task_stat

PATIENCE = 300 if EMULATED else 30
SETTLING = 0.3
COLORS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
# What the parameters of "select graphic rendition" change.
RENDITIONS = {
    1: {"bold": True}, 2: {"dim": True}, 4: {"underline": True}, 7: {"reverse": True},
    22: {"bold": False, "dim": False}, 24: {"underline": False}, 27: {"reverse": False},
    39: {"color": None}, 49: {"background": None},
    **{30 + number: {"color": name} for number, name in enumerate(COLORS)},
    **{40 + number: {"background": name} for number, name in enumerate(COLORS)},
}
# Shift-out selects the VT100's line drawing set.
LINE_DRAWING = dict(zip("jklmnqtuvwx", "┘┐┌└┼─├┤┴┬│"))
CONFIGURATION = """
set -g status off
set -g default-shell /bin/sh
set -s escape-time 0
set -s exit-unattached on
"""
# The title passes through the terminal after all that the program wrote.
WRAPPER = """
trap : INT QUIT
stty -g >{folder}/modes-before
sh -c 'echo $$ >{folder}/pid; exec "$@" {redirection}' sh {command}
status=$?
stty -g >{folder}/modes-after
printf '\\033]2;exit %s\\007' $status
exec cat >/dev/null
"""

Style = namedtuple("Style", "color background bold dim underline reverse",
                   defaults=(None, None, False, False, False, False))
# `restored`: the terminal's modes, screen, cursor and keypad are as they were at the start.
Ending = namedtuple("Ending", "status restored screen stderr")


def restyled(style, parameters):
    numbers = [int(word or 0) for word in parameters.split(";")]
    while numbers:
        number = numbers.pop(0)
        if number in (38, 48):
            count = 2 if numbers[0] == 5 else 4
            color, numbers = tuple(numbers[1:count]), numbers[count:]
            style = style._replace(**{"color" if number == 38 else "background": color})
        else:
            style = style._replace(**RENDITIONS.get(number, {})) if number else Style()
    return style


class Screen:
    """`lines` are texts with no blanks at the end; `styles` has a Style for each character."""

    def __init__(self, captured):
        self.lines, self.styles = [], []
        style, drawing = Style(), False
        for line in captured:
            text, styles = "", []
            for piece in re.split(r"(\x1b\[[\d;]*m|[\x0e\x0f])", line):
                if piece.startswith("\x1b"):
                    style = restyled(style, piece[2:-1])
                elif piece in ("\x0e", "\x0f"):
                    drawing = piece == "\x0e"
                else:
                    text += piece.translate(str.maketrans(LINE_DRAWING)) if drawing else piece
                    styles += [style] * len(piece)
            self.lines.append(text.rstrip())
            self.styles.append(styles)
        self.text = "\n".join(self.lines)

    def __contains__(self, wanted):
        """A text, or a compiled pattern."""
        return wanted in self.text if isinstance(wanted, str) else bool(wanted.search(self.text))

    def __repr__(self):
        return "".join(f"\n{'>' if self.reversed_in(row) else ' '}|{line}"
                       for row, line in enumerate(self.lines))

    def reversed_in(self, row):
        return "".join(character for character, style in zip(self.lines[row], self.styles[row])
                       if style.reverse).strip()

    @property
    def reversed(self):
        """For each line that has some, its text in reverse video."""
        return list(filter(None, map(self.reversed_in, range(len(self.lines)))))

    @property
    def selected(self):
        """The text in reverse video, with no blanks around it; "" if there is none."""
        return "\n".join(self.reversed)

    def row_of(self, text):
        """The number of the first line that holds a text."""
        assert text in self, f"no {text!r} on the screen:{self}"
        return next(row for row, line in enumerate(self.lines) if text in line)

    def line_with(self, text):
        return self.lines[self.row_of(text)]

    def style_of(self, text, row=None):
        """The one style that a text has, where it first stands on the screen or in a row."""
        row = self.row_of(text) if row is None else row
        start = self.lines[row].index(text)
        styles = {style for character, style in zip(text, self.styles[row][start:])
                  if character != " "}
        assert len(styles) == 1, f"{text!r} has the styles {styles}:{self}"
        return styles.pop()

    @property
    def colors(self):
        return {style.color for styles in self.styles for style in styles} - {None}


class Terminal:
    """One program, on a tmux server of its own that ends with its only client."""

    def __init__(self, *command, size=(100, 30), env=None, cwd=None, stderr_on_screen=False):
        """`env` adds to a plain UTF-8 environment; None as a value takes a variable out."""
        # The path of a socket has to be short.
        self.folder = Path(tempfile.mkdtemp(prefix="tmux-"))
        self.unread = b""
        plain = {"PATH": os.getenv("PATH", os.defpath), "HOME": self.folder, "LANG": "C.UTF-8",
                 "TERM": "screen"}
        passed = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        settings = [f"{name}={value}" for name, value in {**plain, **passed, **(env or {})}.items()
                    if value is not None]
        (self.folder / "stderr").touch()
        (self.folder / "tmux.conf").write_text(CONFIGURATION)
        (self.folder / "run").write_bytes(os.fsencode(WRAPPER.format(
            folder=self.folder, command=shlex.join(["env", "-i", *settings, *map(str, command)]),
            redirection="" if stderr_on_screen else f"2>{self.folder}/stderr")))
        self.client = subprocess.Popen(
            ["tmux", "-u", "-S", self.folder / "socket", "-f", self.folder / "tmux.conf", "-C",
             "new-session", "-f", "no-output", "-x", str(size[0]), "-y", str(size[1]),
             "/bin/sh", self.folder / "run"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, cwd=cwd,
            env={name: str(value) for name, value in plain.items()})
        self.answer()
        self.group = int(self.variable("pane_pid"))

    def read_line(self):
        while b"\n" not in self.unread:
            assert select.select([self.client.stdout], [], [], PATIENCE)[0], "tmux is silent"
            more = self.client.stdout.read(1 << 16)
            assert more, "tmux ended early"
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return line.decode(errors="replace")

    def answer(self):
        while not (first := self.read_line()).startswith("%begin "):
            pass
        stamp, lines = first.removeprefix("%begin"), []
        while (line := self.read_line()) not in ("%end" + stamp, "%error" + stamp):
            lines.append(line)
        assert line.startswith("%end"), lines
        return lines

    def tmux(self, *words):
        """Runs a tmux command, and returns its lines."""
        self.client.stdin.write(f"{shlex.join(map(str, words))}\n".encode())
        return self.answer()

    def variable(self, name):
        """One of tmux's, such as cursor_x or alternate_on."""
        return self.tmux("display-message", "-p", "#{" + name + "}")[0]

    def press(self, *keys):
        """By tmux's names: "a", "Enter", "Escape", "Up", "NPage", "BTab", "BSpace", "C-c", "F1"."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        """A text or bytes, as they are."""
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in os.fsencode(text)))

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def capture(self):
        return self.tmux("capture-pane", "-p", "-e", "-N")

    def screen(self):
        return Screen(self.capture())

    def is_running(self):
        with suppress(OSError, ValueError):
            return task_stat(self.pid).state in "RD"
        return False

    def whole_screen(self):
        """One that stays as it is while the program sleeps; the latest if it never rests."""
        deadline, earlier = time.monotonic() + SETTLING, None
        while time.monotonic() < deadline:
            if self.is_running():
                earlier = None
                time.sleep(0.001)
            elif (lines := self.capture()) == earlier:
                return Screen(lines)
            else:
                earlier = lines
        return self.screen()

    @property
    def pid(self):
        """The program's, once it has shown something."""
        return int((self.folder / "pid").read_text())

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text(errors="replace")

    def status(self):
        """None while it runs; 128 + N after signal N."""
        ended = re.fullmatch(r"exit (\d+)", self.variable("pane_title"))
        return ended and int(ended[1])

    def until(self, condition, wanted):
        deadline, pause = time.monotonic() + PATIENCE, 0.001
        while True:
            status = self.status()
            if result := condition():
                return result
            assert status is None and time.monotonic() < deadline, \
                f"waited for {wanted}; exit status {status}:{self.screen()}\n{self.stderr}"
            time.sleep(pause)
            pause = min(pause * 1.5, 0.03)

    def wait(self, *conditions):
        """A screen that meets all: texts, compiled patterns, or functions of a Screen.

        The first to do so may be half drawn, so the whole one after it is preferred.
        """
        def met(screen):
            return all(condition(screen) if callable(condition) else condition in screen
                       for condition in conditions) and screen

        first = self.until(lambda: met(self.screen()), conditions)
        return met(self.whole_screen()) or first

    def wait_gone(self, text):
        return self.wait(lambda screen: text not in screen)

    def wait_selected(self, text):
        return self.wait(lambda screen: text in screen.selected)

    def finish(self):
        """Waits for the program's end."""
        self.until(lambda: self.status() is not None, "the program's end")
        self.check_sanitizers()
        modes = [(self.folder / f"modes-{when}").read_text() for when in ("before", "after")]
        flags = [self.variable(name) for name in ("alternate_on", "keypad_cursor_flag",
                                                  "cursor_flag")]
        return Ending(self.status(), modes[0] == modes[1] and flags == ["0", "0", "1"],
                      self.screen(), self.stderr)

    def check_sanitizers(self):
        text = "\n".join([self.stderr, *self.tmux("capture-pane", "-p", "-J", "-S", "-")])
        assert "Sanitizer" not in text and "runtime error" not in text, text

    def close(self):
        try:
            self.check_sanitizers()
        finally:
            # The wrapper leads the group of all that it started.
            with suppress(ProcessLookupError):
                os.killpg(self.group, signal.SIGKILL)
            self.client.communicate(timeout=PATIENCE)
            shutil.rmtree(self.folder, ignore_errors=True)
