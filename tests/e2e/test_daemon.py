"""The daemon's windows, budget, signals to stop, and settings."""
import os
import pty
import random
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from containers import engine_fixture, wait_until  # noqa: F401
from daemon import daemon_fixture, sql  # noqa: F401
from harness import checked_report, output_of, read_line, samples
from live import FAULTS, STALL, go, work
from procfs import task_stat

BILLION = 10 ** 9
UNLIMITED = resource.RLIM_INFINITY


@pytest.fixture
def idle(spawn):
    """The target of a test that needs no samples."""
    return ("-p", spawn("cat").pid)


@pytest.fixture
def busy(spawn, build):
    return ("-p", spawn(build("spin.c"), 0).pid, *STALL)


def windows(running):
    return running.sql("SELECT start_time, duration FROM windows ORDER BY id")


def periods(running):
    return [period for period, in running.sql("SELECT sample_period FROM events ORDER BY id")]


def test_windows_touch_and_hold_each_fault_once(daemon, spawn, build):
    targets = [spawn.ready(build("pages.c"), "-w", 3000) for _ in range(3)]
    running = daemon("-p", ",".join(str(target.pid) for target in targets), *FAULTS)
    for target in targets:
        running.await_windows()
        work(target)
    running.stop()
    (event,) = running.report("-s", "symbol,pid")["events"]
    assert [samples(event, symbol="touch", pid=target.pid) for target in targets] == [3000] * 3
    assert event["lost"]["table_full"] == event["lost"]["ring_full"] == 0
    # The kernel may skip some faults of a bystander just before one of ours (docs/exports.md).
    # A burst that was both sampled and counted as skipped would make it 3000.
    assert event["lost"]["skipped"] < 1500
    spans = windows(running)
    assert len(spans) > 3
    assert [start + length for start, length in spans[:-1]] == [start for start, _ in spans[1:]]


def test_sigterm_stores_the_open_window(daemon, spawn, build):
    target = spawn.ready(build("pages.c"), "-w", 2000)
    running = daemon("-p", target.pid, *FAULTS, "--interval", "1h")
    work(target)
    assert "1 window stored, 0 lost" in running.stop()
    assert samples(running.report("-s", "symbol")["events"][0], symbol="touch") == 2000


def test_it_ends_with_its_command_and_has_its_status(daemon, build):
    running = daemon(*FAULTS, "--", "sh", "-c", f"read x; {build('pages.c')} 1500; exit 7")
    running.process.stdin.close()
    assert "the target has ended" in running.wait(7)
    assert samples(running.report("-s", "symbol")["events"][0], symbol="touch") == 1500


def test_the_first_faults_of_a_brief_command_are_sampled(memtrace, build, tmp_path):
    store = tmp_path / "s.db"
    memtrace.run("daemon", "--store", store, "--budget", 100, *FAULTS, "--", build("pages.c"), 50)
    (event,) = checked_report(memtrace.run("report", "-i", store, "--format", "json", "-s",
                                           "symbol,dso").stdout)["events"]
    assert samples(event, symbol="touch") == 50
    assert samples(event, dso="ld-linux-x86-64.so.2")


def test_a_report_says_when_the_rate_left_it_little(daemon, memtrace, busy, idle, tmp_path):
    def report(running):
        running.stop()
        text = memtrace.run("report", "-i", running.store).stdout
        return " ".join(text.replace("#", "").split())

    running = daemon(*busy, "--freq", 10)
    running.await_while_alive(lambda: running.sql("SELECT 1 FROM code_rows"), "a sample")
    assert ", so all figures are rough (try a longer range" in report(running)
    assert "too little for the daemon's rate" in report(
        daemon(*idle, *STALL, "--freq", 1, store=tmp_path / "store/idle.db"))


def test_sigterm_reaches_its_command_and_sighup_does_not(daemon):
    running = daemon("--", "cat")
    running.reload()
    running.await_windows()
    running.stop(128 + signal.SIGTERM)


def test_ctrl_c_reaches_its_command_once(daemon):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", 0) as keys, open(terminal) as stdin:
        running = daemon("--", "sh", "-c", "trap 'echo INT' INT; echo; until read x; do :; done",
                         prefix=("env", "--default-signal", "setsid", "--ctty"), stdin=stdin)
        read_line(running.process)
        # Stopped, it sends nothing that could merge with the terminal's signal.
        running.process.send_signal(signal.SIGSTOP)
        keys.write(b"\x03")
        read_line(running.process)
        running.process.send_signal(signal.SIGCONT)
        running.await_log("stopped: ")
        keys.write(b"\n")
        running.wait()
    assert running.process.stdout.read() == ""


def test_its_command_inherits_nothing_of_the_daemon(memtrace, tmp_path):
    command = ("sh", "-c", "ls /proc/$$/fd; exec grep -E '^(SigBlk|SigIgn|THP)' /proc/self/status")
    assert memtrace.run("daemon", "--store", tmp_path / "s.db", "--listen", 0, "--",
                        *command).stdout == output_of(*command)


def test_a_duration_ends_it(daemon, idle):
    running = daemon(*idle, "-d", "300ms")
    running.wait()
    assert sum(length for _, length in windows(running)) >= 0.3 * BILLION


def test_kill_9_loses_no_committed_window(daemon, busy):
    chance, known = random.Random(8), []
    for _ in range(4):
        running = daemon(*busy, "--interval", "100ms")
        running.await_windows()
        time.sleep(chance.uniform(0, 0.1))
        committed = windows(running)
        running.process.kill()
        running.wait(-signal.SIGKILL)
        assert len(committed) > len(known) and committed[:len(known)] == known
        known = windows(running)
        assert known[:len(committed)] == committed
        assert running.sql("PRAGMA integrity_check") == [("ok",)]
    assert samples(running.report("-s", "symbol")["events"][0], symbol="spin")


def test_a_second_daemon_is_refused(daemon, memtrace, idle, tmp_path):
    running = daemon(*idle)
    (tmp_path / "alias").symlink_to(running.store.parent)
    for store in (running.store, tmp_path / "alias" / running.store.name):
        refusal = memtrace.run("daemon", "--store", store, *idle, status=1).stderr
        assert "daemon" in refusal and running.store.name in refusal
    running.await_windows()
    running.stop()


@pytest.mark.real_cpu("under emulation that budget buys one sample")
def test_a_small_budget_lowers_the_rate_and_periods_keep_the_time(daemon, spawn, build, tmp_path):
    config = tmp_path / "daemon.conf"
    config.write_text("budget = 100\n")
    target = spawn.ready(build("spin.c"), "-w", 1000)
    running = daemon("-p", target.pid, *STALL, "--freq", 5000, "--config", config,
                     defaults={"--interval": "300ms"})
    running.await_windows()
    fastest = periods(running)[-1]
    config.write_text("budget = 1\n")
    running.reload()
    running.await_windows(2)
    before = task_stat(target.pid).own_ticks
    go(target)
    used = sum(os.wait4(target.pid, 0)[2][:2]) - before / os.sysconf("SC_CLK_TCK")
    running.wait()
    (event,) = running.report()["events"]
    assert max(periods(running)) > 2 * fastest
    assert (event["period"] + event["other_period"]) / BILLION == pytest.approx(used, rel=0.5)


def test_a_budget_that_no_rate_keeps_is_logged(daemon, idle):
    daemon(*idle, "--budget", 0.001).await_log(r"no rate keeps the budget of 0.001%: .*--interval")


def test_a_full_disk_is_survived_counted_and_logged(daemon, busy):
    running = daemon(*busy, "--interval", "100ms")
    running.await_windows()
    # Its log is a file too, so that must stay under the limit.
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (4096, UNLIMITED))
    running.await_log("each window tries again")
    running.await_log("windows are being lost")
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (UNLIMITED, UNLIMITED))
    lost = running.await_log(r"takes windows again; (\d+) were lost, with (\d+) samples")
    assert f"{lost[1]} lost" in running.stop()
    assert f"The daemon could not store {lost[1]} windows with {lost[2]} samples: see its log." \
        in " ".join(running.report()["notes"])
    assert running.sql("PRAGMA integrity_check") == [("ok",)]


def test_it_fails_if_its_last_window_cannot_be_stored(daemon, idle):
    running = daemon(*idle, "--interval", "1h")
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (4096, UNLIMITED))
    assert "the last windows could not be written" in running.stop(1)


def test_another_writer_costs_no_window(daemon, idle):
    running = daemon(*idle, "--interval", "400ms")
    with closing(sqlite3.connect(running.store, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        time.sleep(0.5)
    running.await_windows()
    assert ", 0 lost" in running.stop()


def test_a_storm_of_processes_is_logged(daemon, engine):
    engine.make("storm")
    running = daemon("--cgroup", engine.top + "/storm", *STALL, "--interval", "1s")
    storm = engine.spawn(*engine.within("storm"), "sh", "-c", "while :; do (:); done")
    running.await_log(r"a storm of processes: \d+ ")
    storm.kill()
    running.await_windows()
    assert ", 0 lost" in running.stop()


def test_old_windows_go(daemon, idle):
    running = daemon(*idle, "--retain", "400ms")
    first = wait_until(lambda: windows(running), "a window was stored")[0]
    wait_until(lambda: first not in windows(running), "the first window went")
    assert time.time_ns() >= sum(first) + 0.4 * BILLION


@pytest.mark.parametrize("text", [
    "interval = 2s\nbudget = 7\nmax-size = 10M",
    "\ufeff# the store\r\n\r\n  Interval=2S\r\n\tBUDGET =\t7%\r\nmax_size = 10M\r\n",
    "interval: 2s\rbudget:7 # of all CPUs\r",
    "--interval 2s\n--budget=7\nsample-cpu\nbranch-any = No\n",
    "interval\u00a0=\u00a0'2s'  # quoted\nbudget = \"7\"\n",
    "interval = 1h\ninterval = 2s\nbudget = 7\ncgroup = /overridden\nstore = /overridden\n",
])
def test_a_config_is_read_however_it_was_typed(memtrace, text, tmp_path):
    (tmp_path / "conf").write_bytes(text.encode())
    log = memtrace.run("daemon", "--store", tmp_path / "s.db", "--config", tmp_path / "conf",
                       "--", "true").stderr
    assert "s.db: a window every 2 s, within 7% " in log


@pytest.mark.parametrize("text, message", [
    ("\n\ninterval = soon", ":3: --interval takes a time from 100ms to 1h"),
    ("budget = 0", ":1: --budget takes a percentage"),
    ("# x\r\nretain =", ":2: retain needs a value: retain = TIME"),
    ("[daemon]", ":1: unknown setting '[daemon]'"),
    ("config = other", ":1: unknown setting 'config'"),
    ("sort = symbol", ":1: unknown setting 'sort'"),
    ("sample-cpu = maybe", ":1: sample-cpu takes yes or no"),
    ("retain = '1d", ":1: the value must end at its closing '"),
    ("retain = 1d\0", "it has NUL bytes"),
    ("#" * 70000, "it is larger than 64 KiB"),
], ids=lambda value: value[:20])
def test_a_bad_config_is_named_and_nothing_starts(memtrace, text, message, tmp_path):
    (tmp_path / "conf").write_text(text)
    assert message in memtrace.run("daemon", "--store", tmp_path / "s.db", "--config",
                                   tmp_path / "conf", "--", "true", status=1).stderr
    assert not (tmp_path / "s.db").exists()


def test_the_rate_of_the_command_line_wins_in_either_spelling(memtrace, tmp_path):
    (tmp_path / "conf").write_text("freq = 100\n")
    memtrace.run("daemon", "--store", tmp_path / "s.db", "--config", tmp_path / "conf", *STALL,
                 "--budget", 100, "-c", 2000000, "--", "true")
    assert sql(tmp_path / "s.db", "SELECT DISTINCT sample_period FROM events") == [(2000000,)]


def test_a_fifo_is_no_config(memtrace, tmp_path):
    os.mkfifo(tmp_path / "conf")
    assert "it is not a regular file" in memtrace.run(
        "daemon", "--store", tmp_path / "s.db", "--config", tmp_path / "conf", "--", "true",
        status=1).stderr


@pytest.mark.parametrize("args, message", [
    ((), "give --store FILE"),
    (("-o", "s.db"), "--store FILE names its store"),
    (("--store", "s.db", "--allocs"), "daemon takes no --allocs"),
    (("--store", "s.db", "--interval", "2h"), "from 100ms to 1h"),
    (("--store", "s.db", "--max-size", "10"), "1M or more"),
    (("--store", "s.db", "--retain", "30"), "30d is 30 days"),
    (("--store", "s.db", "--push-tenant", "a"), "are for --push URL"),
])
def test_wrong_usage(memtrace, args, message, tmp_path):
    assert message in memtrace.run("daemon", *args, "--", "true", status=2, cwd=tmp_path).stderr
