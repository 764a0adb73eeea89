"""Runs memtrace, and builds and starts the workloads that it is tested on."""
import functools
import hashlib
import json
import os
import re
import select
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "tests" / "workloads"
# In a guest of `make test-vm`, the one folder of the host that it can write to.
SHARE = os.getenv("MEMTRACE_SHARE")
EMULATED = SHARE is not None
# There, half of a store's wait lands on the instructions before it (docs/sources.md).
INTEL = "GenuineIntel" in Path("/proc/cpuinfo").read_text()
TIMEOUT = 300 if EMULATED else 120
# The workloads in which `stall` must find accesses, and what lets it under emulation.
STEPPED = ("accuracy.c", "forms.c", "interpreter.c", "lookalikes.c", "regions.c", "spin.c",
           "statics.c")
STEPPING = (ROOT / "tests/vm/suite_stepping.c", "-Wl,--wrap=mmap")


def output_of(*command):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          text=True, timeout=TIMEOUT).stdout


def tool_output(*command):
    """output_of a compiler or the like. A guest has the host run it, on the host's files."""
    if not EMULATED:
        return output_of(*command)
    draft = Path(SHARE, uuid.uuid4().hex)
    draft.write_text(json.dumps([str(word) for word in command]))
    draft.rename(draft.with_suffix(".request"))
    answer = draft.with_suffix(".answer")
    while not answer.exists():
        time.sleep(0.02)
    # A guest's clock lags, and memtrace refuses a file that seems to change just after it ran.
    time.sleep(max(0, answer.stat().st_mtime - time.time()))
    status, output, errors = json.loads(answer.read_text())
    sys.stderr.write(errors)
    if status:
        raise subprocess.CalledProcessError(status, command, output)
    return output


class Memtrace:
    def __init__(self, path):
        self.path = path

    def command(self, *args):
        return [str(word) for word in (self.path, *args)]

    def run(self, *args, status=0, prefix=(), **options):
        """Runs it to the end, under `prefix` (such as setpriv ...), and checks its status.

        A `status` of None allows any.
        """
        result = subprocess.run([*map(str, prefix), *self.command(*args)], capture_output=True,
                                text=True, timeout=TIMEOUT, **options)
        assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, \
            result.stderr
        assert status in (result.returncode, None), result.stderr
        return result

    def report(self, *args, **options):
        """The JSON report. A command after `--` must print nothing to stdout."""
        return checked_report(self.run("--format", "json", *args, **options).stdout)

    def event(self, *args, **options):
        (event,) = self.report(*args, **options)["events"]
        return event


def checked_report(text):
    """Parses a JSON report, and checks what must hold for every one."""
    report = json.loads(text)
    assert report["schema"] == 1
    for event in report["events"]:
        assert event["samples"] == samples(event)
        assert event["period"] == sum(row["period"] for row in event["rows"])
    return report


def reports_in(text):
    """The checked reports that follow one another in a text."""
    decoder, reports = json.JSONDecoder(), []
    while text := text.lstrip():
        _, end = decoder.raw_decode(text)
        reports.append(checked_report(text[:end]))
        text = text[end:]
    return reports


def notes_of(report):
    """Without the notes on debug info, which depend on where samples happen to fall."""
    return [note for note in report["notes"]
            if not note.startswith(("No internal names ", "No member names "))]


def rows(event, **wanted):
    """The rows whose members have these values. A compiled pattern must match a whole value."""
    def matches(value, want):
        if isinstance(want, re.Pattern):
            return value is not None and want.fullmatch(value)
        return value == want

    return [row for row in event["rows"]
            if all(matches(row.get(key) if key in ("inferred", "granularity") else row[key], want)
                   for key, want in wanted.items())]


def user_rows(event, **wanted):
    """rows() outside the kernel, some of whose 100,000 names fit almost any pattern."""
    return [row for row in rows(event, **wanted) if row["dso"] != "[kernel.kallsyms]"]


def samples(event, **wanted):
    return sum(row["samples"] for row in rows(event, **wanted))


def all_samples(event):
    """Those in rows and those at no access."""
    return event["samples"] + event["hidden_samples"] + event["other_samples"]


@functools.cache
def workloads_digest():
    """It changes with any workload, and with any package that is installed."""
    packages = Path("/var/lib/dpkg/status")
    digest = hashlib.sha256(packages.read_bytes() if packages.exists() else uuid.uuid4().bytes)
    for path in sorted(filter(Path.is_file, WORKLOADS.rglob("*"))):
        digest.update(repr((path, path.read_bytes())).encode())
    return digest.hexdigest()


def compile_once(cache, command, path):
    """Shares programs between workers and runs. Each gets a copy, which its tests may change."""
    words = [str(word) for word in command]
    key = repr((workloads_digest(), shutil.which(words[0]), os.getcwd(), words, path.name))
    kept = cache / hashlib.sha256(key.encode()).hexdigest()
    if kept.exists():
        output_of("cp", kept, path)
        return
    output_of(*words, "-o", path)
    reads_other_files = any("/" in word and str(WORKLOADS) not in word for word in words)
    if not reads_other_files and list(path.parent.iterdir()) == [path]:
        cache.mkdir(parents=True, exist_ok=True)
        draft = cache / uuid.uuid4().hex
        shutil.copy(path, draft)
        draft.rename(kept)


class Builder:
    """build("chase.c", "-fno-pie", compiler="clang") is the path of that program, built once."""

    def __init__(self, directory, cache=None):
        self.directory = directory
        self.cache = cache
        self.built = {}

    def __call__(self, source, *flags, compiler="gcc", name=None):
        key = (source, flags, compiler, name)
        if key not in self.built:
            path = self.directory / str(len(self.built)) / (name or Path(source).stem)
            tool_output("mkdir", "-p", path.parent)
            common = ["-O"] if compiler == "rustc" else ["-O2", "-Wall", "-Wextra", "-Werror",
                                                         "-pthread", "-D_GNU_SOURCE"]
            stepping = STEPPING if EMULATED and source in STEPPED else ()
            command = (compiler, *common, WORKLOADS / source, *stepping, *flags)
            if self.cache:
                compile_once(self.cache, command, path)
            else:
                tool_output(*command, "-o", path)
            self.built[key] = path
        return self.built[key]


class Spawner:
    def __init__(self):
        self.processes = []

    def __call__(self, *command, **options):
        options.setdefault("stdin", subprocess.PIPE)
        options.setdefault("stdout", subprocess.PIPE)
        process = subprocess.Popen([str(word) for word in command], text=True, **options)
        self.processes.append(process)
        return process

    def ready(self, *command, **options):
        """Starts a workload, and waits for the line that it prints once it is set up."""
        process = self(*command, **options)
        process.first_line = read_line(process)
        return process

    def kill_all(self):
        for process in self.processes:
            process.kill()
            process.wait()
            for stream in (process.stdout, process.stderr):
                if stream:
                    stream.close()


def read_line(process):
    """One line of a process's output. It reads no further, so select() stays truthful."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], TIMEOUT)[0], "the workload is silent"
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, "the workload ended early"
        line += byte
    return line.decode().strip()
