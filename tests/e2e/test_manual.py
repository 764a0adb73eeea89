"""Runs every memtrace command that README.md and docs/ show, and follows their links.

No command runs on the target, address or path that its page gives. Each gets a workload, a cgroup,
a loopback port and files of the test's own in their place.
"""
import os
import re
import shlex
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

import pytest

from containers import Engine, new_id
from daemon import Daemon
from harness import ROOT, Spawner, output_of
from perfdata import MEMORY_FIELDS, Event, Recording
from pyroscope import Pyroscope
from runtime_state import Host
from test_tutorial import STEP

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```.*\n((?:.*\n)*?)```$", re.M)
INDENTED = re.compile(r"(?<=\n\n)(?:    .*\n)+")
SPAN = re.compile(r"`([^`]+)`")
# What stands before memtrace's arguments: its image, or its name, also after another program's.
LAUNCHER = re.compile(r"(?:.* run .* (?:IMAGE|memtrace:local)|(?:\$ )?(?:sudo )?memtrace"
                      r"|.*\bmemtrace(?= (?:-|record|report|script|annotate|sharing|c2c|diff|top"
                      r"|daemon|doctor))) (.+)")
SUBCOMMANDS_THAT_SAMPLE = ("", "record", "top", "daemon")
TARGETS = {"-p": "-p", "--pid": "-p", "--tid": "--tid", "--container": "--container",
           "--cgroup": "--cgroup", "-C": "--cgroup", "--cpu": "--cgroup"}
WHOLE_HOST = ("-a", "--all-cpus")
PLACEHOLDERS = {"FUNCTION": "spin", "TYPE": "unsigned long", "COMMAND": "report"}
# Options with which status 1 passes, if the output gives this cause. Wrong usage has status 2.
EXCUSES = {r"(-e|--event) (mem|loads|stores)\b": "PEBS|IBS",
           r"(^| )(-b|--branch-any)\b": "LBR|branch records",
           # Its verdict needs a quiet machine, which test_hardware.py gives it.
           "--self-test": " FAIL "}
# With the windows of the last hours, the daemon's store has these, for ranges that give a date.
DATES = ("2027-01-26T13:30Z", "2027-01-26T14:06Z")
MINUTES_AGO = (90, 1)
SAMPLED_WINDOWS = ("SELECT DISTINCT window_id FROM code "
                   "WHERE symbol = 'spin' AND container = 'web' ORDER BY 1")
HITM_LOAD, L1_STORE = 0x10668800842, 0x229080144


class Example(NamedTuple):
    words: tuple
    is_prose: bool  # a sentence may leave out the target and the store


def without_blocks(text):
    return INDENTED.sub("", FENCED.sub("", text))


def commands_in(line):
    """memtrace's arguments in each part of a pipeline or list."""
    for part in re.split(r" (?:\||&&|\|\|) |; ", re.sub(r"(^|\s)#.*", "", line).strip()):
        if found := LAUNCHER.fullmatch(" ".join(part.split())):
            yield tuple(shlex.split(re.sub(r" \d?[<>]+ ?\S+", "", found[1])))


def examples_in(text):
    blocks = "".join(FENCED.findall(text) + INDENTED.findall(FENCED.sub("", text)))
    for line in blocks.replace("\\\n", " ").splitlines():
        yield from (Example(words, False) for words in commands_in(line))
    for paragraph in without_blocks(text).split("\n\n"):
        for span in SPAN.findall(paragraph):
            yield from (Example(words, not paragraph.lstrip().startswith("|"))
                        for words in commands_in(span))


def all_examples():
    """Each command once, in its strictest form. test_tutorial.py follows the tutorial's steps."""
    found = {}
    for page in PAGES:
        text = page.read_text()
        for example in examples_in(STEP.sub("", text) if page.name == "tutorial.md" else text):
            if example.words not in found or not example.is_prose:
                found[example.words] = pytest.param(
                    example, id=f"{page.stem}: {' '.join(example.words)}".replace("@", "at"))
    return list(found.values())


class Stage:
    """What the examples' names stand for."""

    def __init__(self, memtrace, program, folder):
        self.memtrace, self.program, self.folder = memtrace, program, folder
        self.engine = Engine(folder)
        self.container = new_id()
        self.cgroup = f"docker/{self.container}"
        host = Host(folder / "host")
        host.docker(self.container, "web")
        self.env = {**host.env, "HOME": str(folder), "DEBUGINFOD_URLS": "", "TZ": "UTC"}
        self.server = Pyroscope()

    def close(self):
        self.server.close()
        self.engine.close()

    def start_workload(self, spawn):
        process = spawn.ready(*self.engine.within(self.cgroup), self.program, "-w", 0)
        process.stdin.write("\n")
        process.stdin.flush()
        return process

    def record(self):
        self.memtrace.run("record", "-e", "stall", "-g", "--allocs", "-o", self.folder / "run.db",
                          "--", self.program, 200, env=self.env)

    def record_as_perf_mem(self):
        """Two threads contend for a line, in the workload's function."""
        (offset,) = re.findall(r"^(\w+) t spin$", output_of("nm", self.program), re.M)
        (build_id,) = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", self.program))
        base, ip = 0x400000, 0x400000 + int(offset, 16)
        recording = Recording(Event("loads", MEMORY_FIELDS + " callchain", type=4))
        recording.comm(10, "spin", exec=True)
        recording.fork(10, 10, tid=11)
        recording.mmap(10, base, 0x10000, str(self.program), build_id=build_id)
        for tid, data_src in [(10, HITM_LOAD), (11, L1_STORE)] * 50:
            recording.sample(pid=10, tid=tid, cpu=tid % 2, ip=ip, addr=0x7f0000000000 + 8 * tid,
                             weight=90, data_src=data_src, callchain=[ip, ip + 1], exact_ip=True)
        recording.write(self.folder / "perf.data")

    def record_as_daemon(self):
        """A real daemon's windows, moved to the times that the examples ask for."""
        store = self.folder / "daemon/host.db"
        store.parent.mkdir()
        starts = sorted([datetime.fromisoformat(date).timestamp() for date in DATES]
                        + [time.time() - 60 * minutes for minutes in MINUTES_AGO])
        spawn = Spawner()
        try:
            self.start_workload(spawn)
            daemon = Daemon(self.memtrace, spawn, store, "--container", self.container, "-e",
                            "stall", "--interval", "100ms", env=self.env)
            daemon.await_while_alive(lambda: len(daemon.sql(SAMPLED_WINDOWS)) >= len(starts),
                                     "enough windows had samples")
            daemon.stop()
        finally:
            spawn.kill_all()
        with closing(sqlite3.connect(store)) as db, db:
            # Each start holds from a window with samples on, until the next start overwrites it.
            for (first,), start in zip([(0,), *db.execute(SAMPLED_WINDOWS).fetchall()[1:]], starts):
                db.execute("UPDATE windows SET start_time = ? + (id - ?) * 200000000 WHERE id >= ?",
                           (int(start * 1e9), first, first))
        shutil.copy(store, self.folder / "host.db")

    def file_for(self, word, folder):
        """Makes a recording that a word names, and gives its name in the folder."""
        name = os.path.basename(word)
        kept = "host.db" if name == "host.db" else "perf.data" if ".data" in name else "run.db"
        shutil.copy(self.folder / kept, folder / name)
        return name


@pytest.fixture(scope="module")
def stage(memtrace, build, tmp_path_factory):
    with closing(Stage(memtrace, build("spin.c", "-g"), tmp_path_factory.mktemp("manual"))) as it:
        it.record()
        it.record_as_perf_mem()
        it.record_as_daemon()
        yield it


def own_value(option, value, stage, folder):
    """What stands for an option's value, or None if the page's own will do."""
    if option in ("--symfs", "--debug-dir", "--source-path"):
        return "."
    if option in ("-o", "--output", "--report-file", "--store"):
        return "new-" + os.path.basename(value)
    texts = {"--kallsyms": "ffffffff81000000 T _text\n", "--token-file": "secret" * 6 + "\n",
             "--push-credentials": "secret\n", "--config": "budget = 1\n"}
    if option in texts:
        (folder / option[2:]).write_text(texts[option])
        return option[2:]
    return {"--listen": "127.0.0.1:0", "--push": stage.server.url}.get(option)


def localized(example, stage, spawn, folder):
    """The example's arguments, with all that it names outside the test replaced."""
    words = list(example.words)
    subcommand = "" if words[0].startswith("-") else words.pop(0)
    words = [part for word in words
             for part in (word.split("=", 1) if word.startswith("--") else [word])]
    kept, target = [], None
    while words:
        word = words.pop(0)
        if word == "--":
            target, words = word, []
        elif word in WHOLE_HOST:
            target = "--cgroup"
        elif word in TARGETS:
            target, _ = TARGETS[word], words.pop(0)
        elif word in ("-d", "--duration"):
            assert re.fullmatch(r"N|[\d.]+(ms|s|m|h)?", words.pop(0))
        elif words and (value := own_value(word, words[0], stage, folder)):
            kept += word, value
            words.pop(0)
        elif re.search(r"\.(db|data)(\.old)?$", word):
            kept.append(stage.file_for(word, folder))
        else:
            assert not re.match(r"-\w\w|/|\w+://", word), f"{word} may reach outside the test"
            kept.append(PLACEHOLDERS.get(word, word))

    only_prints = {"--help", "--version"} & set(kept)
    if subcommand == "daemon" and example.is_prose and "--store" not in kept:
        kept += "--store", "new.db"
    if subcommand == "daemon" or (subcommand in SUBCOMMANDS_THAT_SAMPLE and example.is_prose
                                  and not only_prints):
        target = target or "--cgroup"
    # It fails without samples, and only a command's CPU time is sure on a busy machine.
    if target == "--" or (target and subcommand == "annotate"):
        kept += "--", stage.program, 30
    elif target:
        pid = stage.start_workload(spawn).pid
        own = {"--cgroup": stage.engine.path(stage.cgroup), "--container": stage.container}
        kept += "-d", "30ms", target, own.get(target, pid)
    return [subcommand] * bool(subcommand) + kept


@pytest.mark.real_cpu("its recordings need samples at the accesses of one function")
@pytest.mark.parametrize("example", all_examples())
def test_a_command_works(memtrace, stage, spawn, tmp_path, example):
    stage.file_for("memtrace.db", tmp_path)
    arguments = localized(example, stage, spawn, tmp_path)
    with (stage.folder / "perf.data").open("rb") as stdin:
        result = memtrace.run(*arguments, status=None, cwd=tmp_path, env=stage.env, stdin=stdin,
                              errors="replace")
    is_excused = any(re.search(options, " ".join(example.words))
                     and re.search(cause, result.stdout + result.stderr)
                     for options, cause in EXCUSES.items())
    assert result.returncode in ((0, 1) if is_excused else (0,)), f"{arguments}\n{result.stderr}"


def test_commands_are_found_however_they_are_written():
    text = ("Run `sudo memtrace\ntop`, see `man memtrace`.\n\n"
            "    $ sudo A=b memtrace -a \\\n        -s 'x y' > out  # memtrace no\n"
            "    perf record -o - | memtrace report -i - && ls\n\n"
            "```sh\npodman run --rm IMAGE doctor\n```\n\n| `memtrace c2c` | b |\n")
    assert set(examples_in(text)) == {
        (("top",), True), (("-a", "-s", "x y"), False), (("report", "-i", "-"), False),
        (("doctor",), False), (("c2c",), False)}


def test_the_options_offered_to_perf_s_users_exist(memtrace):
    subcommands = {"mem record": "record", "mem report": "report", "c2c": "sharing"}
    sections = re.findall(r"^## `perf (.*)`\n((?:(?!## ).*\n)*)",
                          (ROOT / "docs/from-perf.md").read_text(), re.M)
    assert len(sections) == 7
    for name, section in sections:
        offered = set()
        for theirs, ours in re.findall(r"^\| (`-.*) \| (.*) \|$", section, re.M):
            if ours.startswith("none"):
                continue
            if ours.startswith("the same") and "short forms" not in ours:
                ours += theirs
            offered |= set(re.findall(r"`(--?\w[\w-]*)", ours)) - {"-FIELD"}
        known = re.findall(r"--?\w[\w-]*", memtrace.run("help", subcommands.get(name, name)).stdout)
        # Those that sample take -F for --freq too.
        assert offered and offered - {*known, "-F"} == set(), name


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", without_blocks(page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)",
                                       without_blocks(page.read_text())):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    listed = re.findall(r"\]\(([\w-]+\.md)\)", (ROOT / "docs/README.md").read_text())
    assert {page.name for page in PAGES} - set(listed) == {"README.md"}


def test_the_pages_name_files_that_exist():
    named = {path for page in PAGES for path in re.findall(
        r"(?<![\w/.-])(?:bpf|include|packaging|scripts|tests|user)/[\w/.-]*\w(?![\w/.-]*\*)",
        page.read_text())}
    assert named and {path for path in named if not (ROOT / path).exists()} == set()


def test_the_sources_name_pages_that_exist():
    named = output_of("grep", "-rhoIE", r"\bdocs/[a-z-]+\.md",
                      *(ROOT / folder for folder in ("bpf", "packaging", "tests", "user")))
    assert {path for path in named.split() if not (ROOT / path).exists()} == set()
