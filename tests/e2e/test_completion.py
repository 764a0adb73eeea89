"""What `memtrace complete` offers, and what bash and zsh make of it."""
import os
import re

import pytest

from containers import engine_fixture  # noqa: F401
from harness import ROOT

SCRIPTS = ROOT / "packaging/completion"
SHELLS = {
    "bash": (("bash", "--norc"), ". /usr/share/bash-completion/bash_completion; "
             f". {SCRIPTS}/memtrace.bash; PS1='> '"),
    "zsh": (("zsh", "-f"), f"fpath+={SCRIPTS}; autoload compinit; compinit -u -D; PS1='> '"),
}
# The line before Tab, and after it.
LINES = [
    ("rep", "report "),
    ("help rec", "help record "),
    ("doctor --s", "doctor --self-test "),
    ("record --sam", "record --sample-cpu "),
    ("report -s dso,dca", "report -s dso,dcacheline"),
    ("report --sort=+dca", "report --sort=+dcacheline"),
    ("report -Fcpu_t", "report -Fcpu_time"),
    ("-e stall,fa", "-e stall,faults"),
    ("report --format pp", "report --format pprof "),
    ("report --color=ne", "report --color=never "),
    ("report -i two", r"report -i two\ words.db "),
    ("report --input=two", r"report --input=two\ words.db "),
    ("diff two", r"diff two\ words.db "),
    ("report --symfs t", "report --symfs tree/"),
    ("-p 1,{pid}", "-p 1,{pid}"),
    ("--format=json -- sha512s", "--format=json -- sha512sum "),
]


def offered(memtrace, *words):
    return [line.split("\t")[0]
            for line in memtrace.run("complete", *words).stdout.splitlines()[1:]]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(memtrace, terminal, tmp_path, shell):
    (tmp_path / "two words.db").touch()
    (tmp_path / "tree").mkdir()
    command, setup = SHELLS[shell]
    tty = terminal(*command, cwd=tmp_path, stderr_on_screen=True,
                   env={"PATH": f"{memtrace.path.parent}:/usr/bin:/bin"})
    tty.type(setup + "; clear\n")
    tty.wait(lambda screen: screen.lines[0] == ">")
    for before, after in LINES:
        tty.type(f"memtrace {before}\tX".format(pid=os.getpid()))
        # In a list, zsh adds a comma that a blank would take away again.
        wanted = re.escape(f"> memtrace {after.format(pid=os.getpid())}") + ",?X"
        tty.wait(re.compile(f"^{wanted}$", re.M))
        tty.press("C-u", "C-l")
        tty.wait_gone("memtrace")


@pytest.mark.parametrize("command", ["record", "report", "script", "annotate", "sharing", "diff",
                                     "top", "daemon"])
def test_a_command_is_offered_the_options_of_its_help(memtrace, command):
    listed = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", memtrace.run("help", command).stdout, re.M)
    assert sorted(offered(memtrace, command, "--")) == sorted(listed)


@pytest.mark.parametrize("words, has, lacks", [
    ([""], "report", "complete"),
    (["script", "-F", ""], "brstack", "overhead"),
    (["report", "-F", ""], "overhead", "brstack"),
    (["annotate", "--format", ""], "json", "pprof"),
    (["diff", "--format", ""], "csv", "folded"),
    (["annotate", "-nM", ""], "intel", "or"),
    (["annotate", "--data-type", "--"], "--limit", "--sort"),
    (["report", "-t", "--", "--s"], "--sort", "--limit"),
    (["c2c", "--"], "--input", "--sort"),
])
def test_only_what_the_command_takes_is_offered(memtrace, words, has, lacks):
    candidates = offered(memtrace, *words)
    assert has in candidates and lacks not in candidates


def test_running_processes_and_units_are_offered(memtrace, engine, spawn):
    process = spawn.ready("sh", "-c", r"printf '\033[2J' >/proc/$$/comm; echo; read line")
    engine.move(process, "completed-here.service")
    assert f"\n{process.pid}\t\\x1b[2J\n" in memtrace.run("complete", "-p", "").stdout
    assert str(process.pid) in offered(memtrace, "--tid", "")
    assert offered(memtrace, "--container", "completed-") == ["completed-here.service"]
