"""Who is sampled, how a run ends, and what it leaves behind."""
import ctypes
import os
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from containers import wait_until
from harness import TIMEOUT, all_samples, checked_report, output_of, read_line, rows, samples
from live import (FAULTS, STALL, Live, accounted, go, needs_sys_admin, nobody_with, public_copies,
                  stopped, work)

BY_SYMBOL = (*FAULTS, "-s", "symbol")
BPFTOOL = shutil.which("bpftool") or "/usr/sbin/bpftool"
SYS_PIDFD_GETFD = 438


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


def wait_until_reading(process):
    wait_until(lambda: Path(f"/proc/{process.pid}/syscall").read_text().startswith("0 0x0 "),
               "it read its input")


def descriptors(pid, kind=""):
    """The numbers of a process's descriptors whose link holds `kind`."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            found += [int(link.name)] if kind in os.readlink(link) else []
        except FileNotFoundError:
            pass
    return found


def perf_counts(pid):
    """The present value of each perf event that a process has open."""
    counts = []
    pidfd = os.pidfd_open(pid)
    for number in descriptors(pid, "[perf_event]"):
        with open(ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, pidfd, number, 0), "rb", 0) as event:
            counts.append(int.from_bytes(event.read(64)[:8], "little"))
    os.close(pidfd)
    return counts


def sample_to_end(memtrace, spawn, target, *args, **options):
    live = Live(memtrace, spawn, "-p", target.pid, *args, **options)
    go(target)
    assert target.wait(TIMEOUT) == 0
    return live.event()


@pytest.mark.parametrize("mode, threads", [("waiting", 8), ("waiting", 100), ("orphans", 1),
                                           ("orphans", 4)])
def test_existing_threads(memtrace, build, spawn, mode, threads):
    target = spawn.ready(build("threads.c"), mode, threads, 100)
    event = sample_to_end(memtrace, spawn, target, *FAULTS, "-s", "symbol,tid,variable")
    touches = rows(event, symbol="touch", variable="[anon]")
    assert [row["samples"] for row in touches] == [100] * threads


def test_later_threads(memtrace, build, spawn):
    target = spawn.ready(build("pages.c"), "-w", 100, 10)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-s", "symbol,tid")
    work(target)
    assert [row["samples"] for row in rows(live.interrupt().event(), symbol="touch")] == [100] * 10


@pytest.mark.parametrize("attempt", range(4))
@pytest.mark.parametrize("pace", ["relay", "stroll"])
def test_threads_born_while_attaching(memtrace, build, spawn, pace, attempt):
    """A thread that was missed, or got two events, would pass that on to all its heirs."""
    target = spawn.ready(build("threads.c"), pace, 500, 10)
    event = sample_to_end(memtrace, spawn, target, *BY_SYMBOL)
    assert samples(event, symbol="touch") == 5000
    assert accounted(event) == event["expected_samples"]


def test_2000_threads_take_few_descriptors_and_need_no_drain(memtrace, build, spawn):
    target = spawn.ready(build("threads.c"), "waiting", 2000, 10)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-s", "symbol,tid")
    assert len(descriptors(live.pid)) <= 64 + 4 * os.cpu_count()
    # So many runnable threads can keep memtrace off the CPU until they are done.
    with stopped(live):
        go(target)
        assert target.wait(TIMEOUT) == 0
    event = live.event()
    # On per-CPU events, a skipped fault can be any task's.
    assert event["lost"]["table_full"] == event["lost"]["ring_full"] == 0
    assert Counter(row["samples"] for row in rows(event, symbol="touch")) == {10: 2000}


def test_process_is_followed_through_exec(memtrace, build, spawn):
    target = spawn.ready("sh", "-c", 'echo ready; read go; exec "$0" 3000 2', build("pages.c"))
    event = sample_to_end(memtrace, spawn, target, *FAULTS, "-s", "pid,comm,dso,symbol")
    assert samples(event, pid=target.pid, comm="pages", dso="pages", symbol="touch") == 6000


def test_children_of_a_process_are_left_out(memtrace, build, spawn):
    # The subshell is a real fork, after which the parent has faults of its own; vfork gives none.
    target = spawn.ready("sh", "-c", 'echo ready; read go; ("$0" 3000); exit', build("pages.c"))
    event = sample_to_end(memtrace, spawn, target, *FAULTS, "-s", "pid")
    assert {row["pid"] for row in event["rows"]} == {target.pid}


def test_several_pids_are_sampled_until_the_last_ends(memtrace, build, spawn):
    first, second = (spawn.ready(build("threads.c"), "waiting", 2, count) for count in (100, 350))
    live = Live(memtrace, spawn, "-p", f"{first.pid},{second.pid},{first.pid}", *FAULTS,
                "-s", "pid,symbol")
    for target in (first, second):
        go(target)
        target.wait()
    touches = rows(live.event(), symbol="touch")
    assert {row["pid"]: row["samples"] for row in touches} == {first.pid: 200, second.pid: 700}


@pytest.mark.real_cpu("an emulator takes too long to start them")
def test_hundreds_of_pids_are_told_from_their_neighbours(memtrace, build, spawn):
    started = [spawn.ready(build("threads.c"), "waiting", 1, 10) for _ in range(330)]
    targets = [process for number, process in enumerate(started) if number % 11]
    live = Live(memtrace, spawn, "-p", ",".join(str(target.pid) for target in targets), *FAULTS,
                "-s", "pid,symbol", "--table-size", 65536)
    for process in started:
        go(process)
    touches = rows(live.event(), symbol="touch")
    assert {row["pid"]: row["samples"] for row in touches} == {each.pid: 10 for each in targets}


@pytest.mark.parametrize("threads", [1, 300], ids=["per_task", "per_cpu"])
def test_bystander_never_shows(memtrace, build, spawn, threads):
    spawn(build("spin.c"), 0)
    bystander = spawn.ready(build("pages.c"), "-w", 20000)
    target = spawn.ready(build("threads.c"), "waiting", threads, 30000 // threads)
    live = Live(memtrace, spawn, "-p", target.pid, "-e", "stall,faults", "-s", "pid,symbol")
    work(bystander)
    go(target)
    stall, faults = live.report()["events"]
    assert {row["pid"] for row in stall["rows"] + faults["rows"]} == {target.pid}
    assert samples(faults, symbol="touch") == 30000
    assert accounted(faults) == faults["expected_samples"]


def test_small_process_interrupts_no_cpu_while_it_sleeps(memtrace, build, spawn):
    """A timer on a CPU would count all the time; one on a task counts only while it runs."""
    target = spawn.ready(build("pages.c"), "-w", 1000)
    wait_until_reading(target)
    live = Live(memtrace, spawn, "-p", target.pid, *STALL)
    assert set(perf_counts(live.pid)) == {0}
    work(target)
    assert any(perf_counts(live.pid))


def named_threads(build, spawn):
    target = spawn.ready(build("threads.c"), "named", 3, 400)
    return target, [int(word) for word in target.first_line.split()[:-1]]


@pytest.mark.parametrize("index", [0, 2])
def test_tid_samples_neither_siblings_nor_offspring(memtrace, build, spawn, index):
    target, tids = named_threads(build, spawn)
    live = Live(memtrace, spawn, "--tid", tids[index], *FAULTS, "-s", "tid,symbol")
    go(target)
    event = live.event()
    assert {row["tid"] for row in event["rows"]} == {tids[index]}
    assert samples(event, symbol="touch") == 400 * (index + 1)


def test_context_keys(memtrace, build, spawn):
    target, tids = named_threads(build, spawn)
    cpus = sorted(os.sched_getaffinity(0))
    (cgroup,) = re.findall("^0::(.*)", Path(f"/proc/{target.pid}/cgroup").read_text(), re.M)
    event = sample_to_end(memtrace, spawn, target, *FAULTS, "-s", "symbol,pid,tid,cpu,comm,cgroup")
    for index, tid in enumerate(tids):
        assert samples(event, symbol="touch", pid=target.pid, tid=tid, comm=f"worker-{index}",
                       cpu=cpus[index % len(cpus)], cgroup=cgroup) == 400 * (index + 1)


def test_command_with_its_children(memtrace, build):
    script = '"$0" 100 & sh -c \'"$0" 200; exit\' "$0"; wait; exec "$0" 300'
    event = memtrace.event(*FAULTS, "-s", "pid,comm,symbol", "--", "sh", "-c", script,
                           build("pages.c"))
    assert [row["samples"] for row in rows(event, comm="pages", symbol="touch")] == [300, 200, 100]
    assert not rows(event, comm="memtrace")


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 2", 2), ("exit 77", 77),
                                            ("kill -TERM $$", 143), ("kill -KILL $$", 137)])
def test_command_gives_its_status(memtrace, script, status):
    assert memtrace.event(*FAULTS, "--", "sh", "-c", script, status=status)["samples"] > 0


def test_duration_ends_the_sampling_but_not_the_command(memtrace, build, spawn):
    process = spawn(*memtrace.command("--format", "json", *BY_SYMBOL, "-d", "100ms", "--", "sh",
                                      "-c", 'read go; "$0" 500; exit 9', build("pages.c")))
    report = read_line(process)
    while not report.endswith("]}]}"):
        report += read_line(process)
    assert not rows(checked_report(report)["events"][0], symbol="touch")
    go(process)
    assert process.wait(TIMEOUT) == 9


def test_duration_leaves_a_process_running(memtrace, build, spawn):
    target = spawn.ready(build("spin.c"), "-w", 0)
    go(target)
    report = memtrace.report("-p", target.pid, *STALL, "-d", 0.5, "-s", "symbol")
    assert report["duration"] >= 0.5 and report["target"] == f"spin ({target.pid})"
    assert rows(report["events"][0], symbol="spin")
    assert target.poll() is None


@pytest.mark.parametrize("probe", [
    ("grep", "-E", "^(Sig(Blk|Ign)|Cpus_allowed|Umask)", "/proc/self/status"),
    ("cat", "/proc/self/limits"), ("ls", "/proc/self/fd"), ("env",),
], ids=["signals", "limits", "descriptors", "environment"])
def test_command_inherits_only_what_memtrace_did(memtrace, tmp_path, probe):
    prefix = ("prlimit", "--nofile=200:", "--memlock=65536:", "env", "--block-signal=USR1",
              "--ignore-signal=HUP,CHLD")
    result = memtrace.run("--report-file", tmp_path / "report", "--", *probe, prefix=prefix)
    assert result.stdout == output_of(*prefix, *probe)


def test_command_gets_its_input_and_arguments(memtrace, tmp_path):
    result = memtrace.run("--report-file", tmp_path / "report", "--", "sh", "-c",
                          'cat; printf "<%s>" "$@" >&2', "sh", "-p", "", "--", "a b", input="hello")
    assert (result.stdout, result.stderr) == ("hello", "<-p><><--><a b>")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_ends_the_run_with_a_report(memtrace, build, spawn, number):
    target = spawn.ready(build("pages.c"), "-w", 1000)
    live = Live(memtrace, spawn, "-p", target.pid, "-d", "10m", *BY_SYMBOL,
                prefix=("env", "--default-signal"))
    work(target)
    live.process.send_signal(number)
    assert samples(live.event(), symbol="touch") == 1000
    assert target.poll() is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_is_passed_on_to_a_command(memtrace, build, spawn, number):
    live = Live(memtrace, spawn, *BY_SYMBOL, "--", build("pages.c"), "-w", 1000,
                prefix=("env", "--default-signal"))
    read_line(live.process)
    work(live.process)
    live.process.send_signal(number)
    live.process.wait(TIMEOUT)
    assert samples(live.event(status=128 + number), symbol="touch") == 1000


def test_killed_target_ends_the_run_before_it_is_reaped(memtrace, build, spawn):
    target = spawn.ready(build("pages.c"), "-w", 1000)
    live = Live(memtrace, spawn, "-p", target.pid, "-d", "10m", *BY_SYMBOL)
    work(target)
    os.kill(target.pid, signal.SIGKILL)
    assert samples(live.event(), symbol="touch") == 1000


def test_terminal_shows_progress_and_is_left_clean(memtrace, build, spawn):
    target = spawn.ready(build("pages.c"), "-w", 1000)
    live = Live(memtrace, spawn, "-p", target.pid, "-d", 600, *FAULTS)
    work(target)
    line = rb"\rSampling pages \(%d\): [\d.]+ of 600 s, 10\d\d samples; Ctrl-C" % target.pid
    wait_until(lambda: re.search(line, live.terminal), "it showed its progress")
    live.interrupt().report()
    assert live.terminal.endswith(b"\r\033[K") and b"\n" not in live.terminal


def test_no_progress_without_a_terminal(memtrace, build, spawn):
    target = spawn.ready(build("pages.c"), "-w", 1)
    assert memtrace.run("-p", target.pid, "-d", 0.25).stderr == ""


def test_kill_9_leaves_nothing_loaded(memtrace, build, spawn):
    def loaded(kind, number):
        return subprocess.run([BPFTOOL, kind, "show", "id", number],
                              capture_output=True).returncode == 0

    target = spawn.ready(build("spin.c"), "-w", 0, 2)
    live = Live(memtrace, spawn, "-p", target.pid, "-e", "stall,faults")
    go(target)
    objects = {found for number in descriptors(live.pid, "bpf")
               for found in re.findall(r"^(prog|map)_id:\s*(\d+)",
                                       Path(f"/proc/{live.pid}/fdinfo/{number}").read_text(), re.M)}
    assert {kind for kind, _ in objects} == {"prog", "map"}
    assert all(loaded(*found) for found in objects)
    live.process.kill()
    live.process.wait()
    wait_until(lambda: not any(loaded(*found) for found in objects), "its BPF objects were gone")
    assert target.poll() is None


def test_target_is_never_stopped_or_traced(memtrace, build, spawn):
    """Either would wake the sleeper, which would then have gone to sleep once more."""
    sleeper = spawn.ready(build("pages.c"), "-w", 1)
    spinner = spawn.ready(build("spin.c"), "-w", 0)
    go(spinner)
    wait_until_reading(sleeper)
    sleeps = status_of(sleeper.pid)["voluntary_ctxt_switches"]
    live = Live(memtrace, spawn, "-p", f"{sleeper.pid},{spinner.pid}", *STALL, "-d", 0.5)
    assert status_of(sleeper.pid)["TracerPid"] == status_of(spinner.pid)["TracerPid"] == "0"
    assert all_samples(live.event()) > 0
    assert status_of(sleeper.pid)["voluntary_ctxt_switches"] == sleeps
    assert os.waitid(os.P_PID, spinner.pid, os.WSTOPPED | os.WCONTINUED | os.WNOHANG) is None


def test_memtrace_in_its_own_pid_namespace(memtrace, build):
    event = memtrace.event(*FAULTS, "-s", "pid,tid,symbol", "--", build("pages.c"), 500, 2,
                           prefix=("unshare", "--pid", "--fork", "--mount-proc"))
    touches = rows(event, symbol="touch", pid=2)
    assert [row["samples"] for row in touches] == [500, 500]
    assert all(2 <= row["tid"] < 10 for row in touches)


def test_target_in_its_own_pid_namespace(memtrace, build, spawn):
    parent = spawn.ready("unshare", "--pid", "--kill-child", build("pages.c"), "-w", 500)
    pid = int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())
    live = Live(memtrace, spawn, "-p", pid, *FAULTS, "-s", "pid,symbol")
    work(parent)
    assert samples(live.interrupt().event(), pid=pid, symbol="touch") == 500


def test_low_limits(memtrace, build, spawn):
    target = spawn.ready(build("threads.c"), "waiting", 100, 20)
    limits = ("prlimit", f"--nofile={40 + 3 * os.cpu_count()}", "--memlock=0")
    event = sample_to_end(memtrace, spawn, target, *BY_SYMBOL, prefix=limits)
    assert samples(event, symbol="touch") == 2000


@pytest.fixture
def capable(memtrace, build):
    """memtrace and pages where nobody can run them, and a prefix that gives capabilities."""
    # Debian's level 3 refuses CAP_PERFMON; tests/vm covers that.
    least = ("bpf", "perfmon", *["sys_admin"] * needs_sys_admin())
    with public_copies(memtrace, build("pages.c")) as copies:
        yield *copies, lambda *more: ("prlimit", "--memlock=0", *nobody_with(*least, *more))


def test_two_capabilities_sample_a_command(capable):
    memtrace, pages, prefix = capable
    stall, faults = memtrace.report("-e", "stall,faults", "-s", "symbol,variable", "--", pages,
                                    20000, prefix=prefix())["events"]
    assert samples(faults, symbol="touch", variable="[anon]") == 20000
    assert all_samples(stall) > 0


@pytest.mark.parametrize("more", [("sys_ptrace",), ()], ids=["ptrace", "no_ptrace"])
def test_capabilities_sample_another_user(capable, spawn, more):
    memtrace, pages, prefix = capable
    target = spawn.ready(pages, "-w", 1000)
    live = Live(memtrace, spawn, "-p", target.pid, *BY_SYMBOL, prefix=prefix(*more))
    work(target)
    report = live.interrupt().report()
    (event,) = report["events"]
    assert event["expected_samples"] == event["samples"] >= 1000
    # Whether CAP_PERFMON alone may read another user's mappings depends on the kernel.
    explained = not more and any("CAP_SYS_PTRACE" in note for note in report["notes"])
    assert explained or samples(event, symbol="touch") == 1000


def test_a_signal_reaches_the_command_after_the_report(memtrace, spawn):
    script = "trap 'exit 7' TERM; while :; do sleep 0.05; done"
    process = spawn(*memtrace.command("-d", 0.5, "--", "sh", "-c", script))
    while not read_line(process).startswith("# Samples"):
        pass
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 7
