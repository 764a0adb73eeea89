"""memtrace top, in a terminal and without one. Page faults make the counts exact."""
import json
import os
import re
import select
import signal
import subprocess

import pytest

from containers import engine_fixture, new_id  # noqa: F401
from harness import TIMEOUT, checked_report, read_line, reports_in, rows, samples, tool_output
from runtime_state import Host

FAULTS = ("top", "-e", "faults")
COUNTS = (*FAULTS, "-s", "symbol,variable", "-F", "+insn")
DECAYED = "Older samples have decayed"


@pytest.fixture
def phases(build, spawn):
    return spawn.ready(build("top_phases.c", "-g"))


def change_phase(process, pid, ticks=0):
    """Returns once it has changed, and then run for at least a tenth of a second for each tick."""
    os.kill(pid, signal.SIGUSR1)
    while read_line(process) != "changed":
        pass
    for _ in range(ticks):
        read_line(process)


def counts_on(screen):
    """The samples of each of the workload's functions, in the order of the rows."""
    found = re.findall(r"% +(\d+) +\[\.\] (reader|writer|once)\b", screen.text)
    return {name: int(count) for count, name in found}


def report_on(memtrace, folder):
    return checked_report(memtrace.run("report", "--format", "json", "-s", "symbol",
                                       cwd=folder).stdout)


def counts_in(report):
    return {row["symbol"]: row["samples"] for row in report["events"][0]["rows"]
            if row["symbol"] in ("reader", "writer", "once")}


def save_as(tui, path):
    tui.press("w")
    tui.wait("Save as: ")
    tui.press("C-u")
    tui.type(path)
    tui.press("Enter")


def exit_of(pid_file):
    """A file that is readable once the process has ended."""
    return open(os.pidfd_open(int(pid_file.read_text())))


def test_a_session_from_start_to_the_targets_end(memtrace, terminal, phases, tmp_path):
    tui = terminal(*memtrace.command(*COUNTS, "-p", phases.pid), size=(120, 30), cwd=tmp_path)
    tui.wait("of event 'faults'", "first_page", "second_page", "movb $0x1",
             lambda screen: list(counts_on(screen)) == ["reader", "writer"])
    tui.press("Down", "p")
    paused = counts_on(tui.wait("paused", lambda screen: "writer" in screen.selected))

    # More than a second passes under a prompt, and the view stays. So does the store of it.
    tui.press("w")
    tui.wait("Save as: memtrace.db")
    change_phase(phases, phases.pid, ticks=12)
    tui.press("Enter")
    assert counts_on(tui.wait("Saved memtrace.db")) == paused
    stored = report_on(memtrace, tmp_path)
    assert counts_in(stored) == paused
    assert any(note.startswith(DECAYED) for note in stored["notes"])

    # What ran only during the pause was sampled, the new phase leads, and the selection follows.
    tui.press("p")
    screen = tui.wait("once", " 0 lost", lambda screen: list(counts_on(screen))[:1] == ["writer"],
                      lambda screen: "writer" in screen.selected)
    before = counts_on(screen)

    tui.press("a")
    tui.wait_selected("movb")
    tui.press("Up")
    first = tui.wait("REFAULT_BY_WRITING", lambda screen: len(screen.reversed) == 2 and
                     "movb" not in screen.selected)
    tui.wait("movb", lambda screen: screen.lines[0] != first.lines[0] and
             screen.reversed[1:] == first.reversed[1:])
    tui.press("Left")
    tui.wait(lambda screen: 0 < counts_on(screen).get("once", 0) < before["once"])

    save_as(tui, "nowhere/top.db")
    tui.wait("Not saved: cannot write nowhere/top.db: No such file")

    phases.kill()
    tui.wait("The target has ended.")
    save_as(tui, "memtrace.db")
    last = counts_on(tui.wait("Saved memtrace.db", "once"))
    tui.press("q")
    ending = tui.finish()
    assert (ending.status, ending.restored, ending.stderr) == (0, True, "")
    assert counts_in(report_on(memtrace, tmp_path)) == last
    assert (tmp_path / "memtrace.db.old").exists()


def test_a_command_stays_off_the_terminal_and_ends_with_top(memtrace, terminal, build, tmp_path):
    program = tmp_path / "phases"
    program.write_bytes(build("top_phases.c", "-g").read_bytes())
    program.chmod(0o755)
    script = "cat; printf 'noise\\033[2J\\n' >&2; echo more >/dev/tty; echo $$ >pid; exec ./phases"
    tui = terminal(*memtrace.command(*FAULTS, "-o", "left.db", "--", "sh", "-c", script),
                   cwd=tmp_path, stderr_on_screen=True)
    screen = tui.wait("reader", "first_page")
    assert "noise" not in screen and "ready" not in screen and "more" not in screen
    program.unlink()
    with exit_of(tmp_path / "pid") as ended:
        tui.press("q")
        ending = tui.finish()
        assert select.select([ended], [], [], 0)[0]
    assert (ending.status, ending.restored) == (128 + signal.SIGTERM, True)
    told = "\n".join(tui.tmux("capture-pane", "-p", "-J", "-S", "-"))
    for text in ("Saved the last view to left.db", "was sent SIGTERM", "noise\\x1b[2J", "ready"):
        assert text in told

    # The store needs the program no more.
    annotated = memtrace.run("annotate", "-i", tmp_path / "left.db", "reader", "--format", "json")
    (function,) = json.loads(annotated.stdout)["functions"]
    (hot,) = [line for line in function["lines"] if line["samples"]]
    assert "first_page" in json.dumps(function) and "top_phases.c:" in hot["srcline"]


def test_the_view_outlasts_a_command_whose_status_is_tops(memtrace, terminal):
    tui = terminal(*memtrace.command(*FAULTS, "--", "sh", "-c", "seq 100000; exit 7"))
    tui.wait("The command has ended with status 7.", "[.] ")
    tui.press("q")
    ending = tui.finish()
    assert ending.status == 7
    assert ending.stderr.startswith("memtrace: The end of the output of 'sh':\n98")
    assert ending.stderr.endswith("\n99999\n100000\n")


def test_the_view_outlasts_the_duration_and_a_deaf_command_is_killed(memtrace, terminal, tmp_path):
    script = "trap '' INT; sleep 1000 & echo $! >new; mv new pid; wait"
    tui = terminal(*memtrace.command(*FAULTS, "-d", "0.1", "--", "sh", "-c", script), cwd=tmp_path)
    tui.wait("the duration is up", lambda _: (tmp_path / "pid").exists())
    tui.press("C-c")
    tui.until(lambda: "Ctrl-C kills it now" in tui.stderr, "the offer to kill it")
    with exit_of(tmp_path / "pid") as child_ended:
        tui.press("C-c")
        assert select.select([child_ended], [], [], TIMEOUT)[0]
    ending = tui.finish()
    assert (ending.status, ending.restored) == (128 + signal.SIGKILL, True)
    assert "was sent SIGINT" in ending.stderr and "It was killed." in ending.stderr


@pytest.mark.parametrize("arguments, message", [
    (("--", "memtrace-absent"), "cannot run 'memtrace-absent'"),
    (("-o", "nowhere/top.db", "--", "touch", "ran"), "cannot write nowhere/top.db"),
])
def test_an_error_comes_before_the_screen(memtrace, terminal, tmp_path, arguments, message):
    ending = terminal(*memtrace.command(*FAULTS, *arguments), cwd=tmp_path).finish()
    assert (ending.status, ending.screen.text.strip()) == (1, "")
    assert message in ending.stderr and len(ending.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_without_a_terminal_each_refresh_is_printed_whole(memtrace, build, spawn, engine, tmp_path):
    """The target is in a container, and its names are in a debug file that only that has."""
    whole = build("top_phases.c", "-g")
    debug, stripped = whole.with_name("app.debug"), whole.with_name("app")
    tool_output("objcopy", "--only-keep-debug", whole, debug)
    tool_output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", whole, stripped)
    host, container_id = Host(tmp_path / "host"), new_id()
    host.docker(container_id, "web")
    root = engine.rootfs({"/opt/app": stripped, "/usr/lib/debug/opt/app.debug": debug})
    container = engine.ready(root, "/opt/app", container_id=container_id)
    top = spawn(*memtrace.command(*FAULTS, "--container", "web", "--format", "json", "-s",
                                  "symbol,variable,srcline,container"),
                stderr=subprocess.PIPE, env=host.env)
    text = read_line(top)
    change_phase(container.process, container.pid)
    top.send_signal(signal.SIGINT)
    rest, errors = top.communicate(timeout=TIMEOUT)
    assert (top.returncode, errors) == (0, "")
    first, *_, last = (report["events"][0] for report in reports_in(text + rest))
    assert rows(first, symbol="reader", variable="first_page", container="web",
                srcline=re.compile(r".*top_phases\.c:\d+"))
    assert not rows(first, symbol="once") and 0 < samples(last, symbol="once") <= 1000
    assert not any(first["lost"].values()) and not any(last["lost"].values())


def test_a_closed_pipe_ends_it_and_its_command(memtrace, spawn):
    top = spawn(*memtrace.command(*FAULTS, "--", "sleep", 1000), stderr=subprocess.PIPE)
    top.stdout.close()
    assert top.wait(TIMEOUT) == 128 + signal.SIGTERM
    assert re.fullmatch(r"memtrace: 'sleep' \(\d+\) was still running.*\n", top.stderr.read())


def test_without_a_terminal_the_default_is_text(memtrace):
    result = memtrace.run(*FAULTS, "--", "sh", "-c", "exit 3", status=3)
    assert result.stdout.startswith("# Samples: ") and DECAYED in result.stdout


def test_more_new_files_than_descriptors_keep_their_names(memtrace, build, tmp_path):
    image = build("pages.c").read_bytes()
    for number in range(60):
        (tmp_path / f"pages{number}").write_bytes(image)
        (tmp_path / f"pages{number}").chmod(0o755)
    result = memtrace.run(*FAULTS, "--format", "json", "-s", "dso,symbol", "--limit", 10000, "--",
                          "sh", "-c", "for file in ./pages*; do $file 50 >/dev/null; done",
                          prefix=("prlimit", f"--nofile={90 + 5 * os.cpu_count()}"), cwd=tmp_path)
    (event,) = reports_in(result.stdout)[-1]["events"]
    assert len(rows(event, symbol="touch")) == 60


def test_a_format_of_rows_alone_is_written_once(memtrace, phases):
    result = memtrace.run(*FAULTS, "-p", phases.pid, "-d", "1.3", "--format", "csv", "-s", "symbol")
    assert result.stdout.count("reader") == 1
    assert result.stderr.count(DECAYED) == 1
