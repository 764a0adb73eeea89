"""The daemon on a whole machine whose CPUs, clock and disk change, and on the emulated PMU."""
import re
import signal
import socket
import sys
import tempfile
import time
import types
from contextlib import contextmanager, suppress
from pathlib import Path

# pytest takes 20 s to start under emulation, and the helpers only want its decorator.
sys.modules.setdefault("pytest", types.SimpleNamespace(fixture=lambda **_: lambda function: None))

from daemon import Daemon  # noqa: E402
from harness import output_of  # noqa: E402
from vm.checks import CPUS, PROGRAMS, memtrace, on_cpu, register, setting  # noqa: E402
from vm.emulated import machine_for, on  # noqa: E402
from vm.guest_targets import part  # noqa: E402
from vm.script import Script, advance, count  # noqa: E402

STORM = PROGRAMS / "storm"
DAY = 86400 * 10**9
LAST_CPU = f"/sys/devices/system/cpu/cpu{CPUS - 1}/online"


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        disk = Path(folder, "disk")
        disk.mkdir()
        output_of("mount", "-nt", "tmpfs", "-o", "size=8m", "none", disk)
        try:
            yield disk
        finally:
            output_of("umount", "-nl", disk)


def metric(daemon, name):
    """By hand, because urllib takes seconds to import under emulation."""
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", int(daemon.url.rpartition(":")[2])))
        connection.sendall(b"GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n")
        text = connection.makefile().read()
    return float(re.search(rf"^memtrace_{name} (\S+)", text, re.M)[1])


def await_metric(daemon, name, least, pause=0.1):
    daemon.await_while_alive(lambda: metric(daemon, name) >= least or time.sleep(pause), name)


def await_rows(daemon, query, *parameters):
    return daemon.await_while_alive(lambda: daemon.sql(query, *parameters) or time.sleep(0.1),
                                    query)


def storm_on_last_cpu(daemon, spawn):
    """Both the samples and the records of that CPU come."""
    before = metric(daemon, "processes_total")
    storm = spawn(*on_cpu(CPUS - 1), STORM)
    await_rows(daemon, "SELECT 1 FROM contexts JOIN images i ON i.id = image_id "
               "WHERE pid >= ? AND i.comm = 'storm'", storm.pid)
    await_metric(daemon, "processes_total", before + 50)
    return storm


def end(process):
    process.kill()
    process.wait()


def plug_cpus(daemon, spawn):
    """The last CPU has just come for the first time. It then goes and comes between two looks."""
    await_metric(daemon, "cpu_changes_total", 1)
    end(storm_on_last_cpu(daemon, spawn))
    with stopped(daemon), setting(LAST_CPU, 0):
        pass
    await_metric(daemon, "cpu_changes_total", 3)
    daemon.await_log(f"CPUs came or went: {CPUS} online")
    for note in "went offline", "came online":
        await_rows(daemon, "SELECT 1 FROM notes WHERE note LIKE ?", f"CPU {CPUS - 1} {note}%")


@contextmanager
def stopped(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def weather_storms(daemon, spawn):
    storm = storm_on_last_cpu(daemon, spawn)
    # Polling takes the one thread of the emulator from the storm.
    await_metric(daemon, "process_storms_total", 1, pause=0.5)
    end(storm)
    daemon.await_log("a storm of processes")
    with stopped(daemon):
        assert spawn(*on_cpu(0), STORM, 450).wait() == 0
    await_rows(daemon, "SELECT 1 FROM windows WHERE lost_mapping_records > 100")
    daemon.await_log(r"lost \d+ samples")


@contextmanager
def clock_ahead(nanoseconds):
    time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() + nanoseconds)
    try:
        yield
    finally:
        time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() - nanoseconds)


def step_clock(daemon):
    """By more than --retain."""
    with clock_ahead(100 * DAY):
        daemon.await_log("the clock stepped forward")
        (ahead,), *_ = await_rows(daemon, "SELECT id FROM windows WHERE start_time > ?",
                                  time.time_ns() - DAY)
    daemon.await_log("the clock stepped back")
    await_rows(daemon, "SELECT 1 FROM windows WHERE id > ? AND start_time < ?", ahead,
               time.time_ns())
    await_metric(daemon, "clock_steps_total", 2)

    windows = daemon.sql("SELECT id, start_time, clock_start, duration FROM windows ORDER BY id")
    assert [window[0] for window in windows] == list(range(1, len(windows) + 1))
    steps = []
    for (_, date, clock, duration), (_, next_date, next_clock, _) in zip(windows, windows[1:]):
        assert next_clock == clock + duration
        steps.append(next_date - date - duration)
    assert [round(step / DAY) for step in steps if step] == [100, -100]


def fill_disk(daemon, disk):
    with suppress(OSError), open(disk / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 18))
    daemon.await_log("each window tries again|its disk is full")
    (disk / "filler").unlink()
    await_metric(daemon, "windows_committed_total", metric(daemon, "windows_committed_total") + 1)
    assert daemon.sql("PRAGMA quick_check") == [("ok",)]


def the_daemon_outlasts_changes_to_its_host(spawn):
    with small_disk() as disk:
        with setting(LAST_CPU, 0):
            daemon = Daemon(memtrace, spawn, disk / "host.db", "--listen", 0, "--freq", 47,
                            "--interval", "500ms")
        plug_cpus(daemon, spawn)
        weather_storms(daemon, spawn)
        step_clock(daemon)
        fill_disk(daemon, disk)
        assert daemon.sql("SELECT DISTINCT whole_host FROM windows") == [(1,)]
        daemon.stop()


register("the_daemon_outlasts_changes_to_its_host", the_daemon_outlasts_changes_to_its_host,
         machine_for("ibs"))


@on("sapphire", "ibs")
def the_daemon_changes_the_period_of_hardware(pmu, spawn):
    """The emulated PMU makes each operation a sample, and counts one period for it."""
    folder = Path(tempfile.mkdtemp(), "store")
    folder.mkdir()
    config = folder / "settings"
    config.write_text("budget = 100\n")
    player = spawn.ready(*Script(pmu, "wait", *part(1), "wait", *part(2), "wait").command)
    daemon = Daemon(memtrace, spawn, folder / "host.db", "-p", player.pid, "-e", "mem", "-c",
                    1 << 24, "--config", config, defaults={"--interval": "300ms"})
    (first,), *_ = await_rows(daemon, "SELECT sample_period FROM events")
    advance(player)
    config.write_text("budget = 0.001\n")
    daemon.reload()
    await_rows(daemon, "SELECT 1 FROM events WHERE sample_period > ?", 4 * first)
    advance(player)
    daemon.stop()
    for name, op in ("loads", "load"), ("stores", "store"):
        assert daemon.sql("SELECT period / samples > ?, sum(samples) FROM code WHERE event = ? "
                          "GROUP BY 1", 4 * first, name) == [
                              (slow, count(part(1 + slow), op)) for slow in (0, 1)]
    assert daemon.sql("SELECT sum(expected_samples), sum(lost_skipped + lost_bypassed) FROM events"
                      ) == daemon.sql("SELECT sum(samples), 0 FROM (SELECT samples FROM code_rows "
                                      "UNION ALL SELECT samples FROM other_rows)")
