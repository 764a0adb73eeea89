"""Each mistake and each refusal gets one clear line on stderr, and the right status."""
import os
import re
import shlex
import subprocess

import pytest

from harness import TIMEOUT, checked_report, samples
from live import FAULTS, NOBODY, nobody_with, public_copies

WITHOUT_BTF = ("unshare", "--mount", "--propagation", "private", "sh", "-c",
               'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh")
NO_SUCH_PID = 2**22 + 1


def assert_says(result, *phrases):
    assert result.stdout == ""
    assert re.fullmatch(r"memtrace: .+\n", result.stderr) and result.stderr[:-1].isprintable()
    for phrase in phrases:
        assert str(phrase) in result.stderr


def redirected(redirection):
    return ("sh", "-c", f'exec "$@" {redirection}', "sh")


def verdicts(text):
    """What doctor says: name -> (whether it works, why)."""
    return {name: (verdict == "yes", reason)
            for name, verdict, reason in re.findall(r"^  (\S.*?) +(yes|no) +(.+)", text, re.M)}


@pytest.fixture
def public(memtrace):
    with public_copies(memtrace) as (copy,):
        yield copy


@pytest.mark.parametrize("line, phrases", [
    ("", ["nothing to sample", "-p PID"]),
    ("-d 1", ["nothing to sample"]),
    ("--", ["needs a command"]),
    ("-p", ["-p needs a value"]),
    ("-p ''", ["-p needs a pid"]),
    ("-p redis", ["'redis'", "pgrep"]),
    ("-p 0", ["'0' is not a pid"]),
    ("-p -5", ["'-5' is not a pid"]),
    ("-p 99999999999999999999", ["not a pid"]),
    (f"-p {NO_SUCH_PID} -- true", ["only one of"]),
    (f"-p {NO_SUCH_PID} {NO_SUCH_PID}", ["unexpected argument", "commas"]),
    ("-d 1 true", ["'true'", "after --"]),
    ("doctr", ["'doctr'", "did you mean 'doctor'?"]),
    ("./a.out", ["'./a.out'", "memtrace -- PROGRAM"]),
    ("doctor now", ["'now'"]),
    ("--frobnicate -- true", ["unknown option --frobnicate", "--help"]),
    ("--duraton=1 -- true", ["--duraton", "did you mean --duration?"]),
    ("--dur 1 -- true", ["unknown option --dur"]),
    ("-Z -- true", ["unknown option -Z"]),
    ("--stdio=1 -- true", ["--stdio takes no value"]),
    ("-s symbl -- true", ["'symbl'", "did you mean 'symbol'?"]),
    ("-F +symbol_iadr -- true", ["'symbol_iadr'", "did you mean 'symbol_iaddr'?"]),
    ("-s dso,zzzzzzzz -- true", ["'zzzzzzzz'", "--help"]),
    ("-s '' -- true", ["--sort needs a key"]),
    ("-s '\033[2J\n' -- true", ["unknown key", r"\x1b[2J"]),
    ("-e fault -- true", ["'fault'", "did you mean 'faults'?"]),
    ("--freq 0 -- true", ["--freq", "'0'"]),
    ("--freq 99 -c 100000 -- true", ["--freq and -c"]),
    ("-e stall -c 1 -- true", ["-c 1", "nanoseconds", "-e faults"]),
    ("--ldlat 0 -- true", ["--ldlat", "'0'"]),
    ("--ldlat 65536 -- true", ["--ldlat", "65535"]),
    ("-e stall,stores --ldlat 50 -- true", ["--ldlat is for loads"]),
    ("--table-size 0 -- true", ["--table-size", "'0'"]),
    ("--limit -1 -- true", ["--limit", "'-1'"]),
    ("--percent-limit 101 -- true", ["--percent-limit", "'101'"]),
    ("--percent-limit nan -- true", ["--percent-limit", "'nan'"]),
    ("--format xml -- true", ["'xml'", "json"]),
    ("--color blue -- true", ["'blue'", "always"]),
    ("-t '' -- true", ["-t needs a separator"]),
])
def test_wrong_usage(memtrace, line, phrases):
    assert_says(memtrace.run(*shlex.split(line), status=2), *phrases)


@pytest.mark.parametrize("duration", ["", "ten", "0", "-1", "1x", "1.5.2", "ms", "nan", "inf",
                                      "1e400", "99999999999999999999"])
def test_bad_duration(memtrace, duration):
    assert_says(memtrace.run("-d", duration, "--", "true", status=2), f"'{duration}'", "500ms")


@pytest.mark.parametrize("option, noun", [("-p", "process"), ("--tid", "thread")])
def test_missing_target(memtrace, option, noun):
    assert_says(memtrace.run(option, NO_SUCH_PID, status=1), NO_SUCH_PID, f"no such {noun}")


def test_one_missing_pid_among_several(memtrace, spawn):
    result = memtrace.run("-p", f"{spawn('cat').pid},{NO_SUCH_PID}", status=1)
    assert_says(result, f"pid {NO_SUCH_PID}: no such process")


def test_zombie(memtrace, spawn):
    pid = spawn("true").pid
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert_says(memtrace.run("-p", pid, status=1), pid, "exited")


@pytest.mark.parametrize("prefix", [NOBODY, nobody_with("bpf"), nobody_with("perfmon")],
                         ids=["none", "only_bpf", "only_perfmon"])
def test_no_privilege(public, spawn, prefix):
    pid = spawn("cat").pid
    assert_says(public.run("-p", pid, prefix=prefix, status=1), pid, "CAP_BPF", "sudo")
    assert_says(public.run("--", "echo", "ran", prefix=prefix, status=1), "'echo'", "sudo")


def test_no_btf(memtrace):
    result = memtrace.run("--", "echo", "ran", prefix=WITHOUT_BTF, status=1)
    assert_says(result, "/sys/kernel/btf/vmlinux", "CONFIG_DEBUG_INFO_BTF")


def test_every_descriptor_limit_works_or_is_named(memtrace, build):
    """Each limit runs out at another step of the start."""
    command = memtrace.command("--format", "json", *FAULTS, "--", build("pages.c"), 100)
    for limit in range(8, 64 + 3 * os.cpu_count()):
        result = subprocess.run(["prlimit", f"--nofile={limit}", *command], capture_output=True,
                                text=True, timeout=TIMEOUT)
        if result.returncode != 1:
            break
        assert_says(result, "ulimit -n")
    assert result.returncode == 0, result.stderr
    assert samples(checked_report(result.stdout)["events"][0], symbol="touch") == 100


def test_command_that_cannot_run(memtrace, tmp_path):
    assert_says(memtrace.run("--", "no-such-program", status=1), "'no-such-program'", "No such")
    (tmp_path / "data").touch()
    assert_says(memtrace.run("--", tmp_path / "data", status=1), tmp_path, "Permission denied")


@pytest.mark.parametrize("name, cause", [("absent/report", "No such"), (".", "Is a directory")])
def test_unwritable_report_file_is_found_before_the_run(memtrace, tmp_path, name, cause):
    result = memtrace.run("--report-file", tmp_path / name, "--", "echo", "ran", status=1)
    assert_says(result, tmp_path / name, cause)


def test_failed_run_leaves_the_report_file_as_it_was(memtrace, tmp_path):
    file = tmp_path / "report"
    memtrace.run("--report-file", file, "-p", NO_SUCH_PID, status=1)
    assert not file.exists()
    file.write_text("an earlier report")
    memtrace.run("--report-file", file, "-p", NO_SUCH_PID, status=1)
    assert file.read_text() == "an earlier report"


@pytest.mark.parametrize("line", ["-- true", "--format json -- true",
                                  "--report-file /dev/full -- true", "--help", "doctor"])
def test_full_disk(memtrace, line):
    result = memtrace.run(*line.split(), prefix=redirected(">/dev/full"), status=1)
    assert_says(result, "No space left")


def test_a_long_option_takes_the_next_word_as_its_value(memtrace, spawn):
    target = spawn("sleep", 1000)
    event = memtrace.event("--event", "faults", "--pid", target.pid, "--duration", "10ms")
    assert event["name"] == "faults"
    for command in (), ("report",), ("diff",), ("daemon",):
        text = memtrace.run(*command, "--help").stdout
        names = re.findall(r"^ +(?:-\w, )?(--[\w-]+) (?:\[\S+\])?[A-Z]", text, re.MULTILINE)
        assert len(names) > 5
        for name in names:
            assert_says(memtrace.run(*command, name, status=2), name, "needs a value")


def test_closed_stdout(memtrace):
    assert_says(memtrace.run("--", "true", prefix=redirected(">&-"), status=1), "standard output")


def test_help_and_version_need_no_privilege(public):
    for word, start in (("--help", "Usage: "), ("help", "Usage: "), ("--version", "memtrace ")):
        result = public.run(word, prefix=NOBODY)
        assert result.stdout.startswith(start) and result.stderr == ""


def test_doctor(memtrace):
    result = memtrace.run("doctor")
    said = verdicts(result.stdout)
    assert all(said[name][0] for name in ("privileges", "BTF", "stall", "faults", "auto"))
    assert result.stderr == ""


def test_doctor_without_privilege(public):
    said = verdicts(public.run("doctor", prefix=NOBODY, status=1).stdout)
    for name in ("privileges", "stall", "faults"):
        assert not said[name][0] and "sudo" in said[name][1]
    assert said["BTF"][0] and not said["auto"][0]


def test_doctor_without_btf(memtrace):
    said = verdicts(memtrace.run("doctor", prefix=WITHOUT_BTF, status=1).stdout)
    for name in ("BTF", "stall", "faults"):
        assert not said[name][0] and "CONFIG_DEBUG_INFO_BTF" in said[name][1]
    assert said["privileges"][0]
