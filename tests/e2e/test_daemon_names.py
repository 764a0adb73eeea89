"""The daemon's names for files that do not last, and what it holds of them."""
import os
import select
import shutil
import socket
import sys
from pathlib import Path

import pytest

from actors import KEYS, actor, advance, identity, open_files, rounds, wait_until_held
from containers import engine_fixture, wait_until  # noqa: F401
from daemon import daemon_fixture  # noqa: F401
from harness import rows
from live import FAULTS, go

MAP_AS_CODE = """
import mmap, sys
print("ready", flush=True)
input()
files = [open(path, "rb") for path in sys.argv[1:]]
maps = [mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC) for file in files]
print("ready", flush=True)
while True:
    sum(area[0] for area in maps)
"""


def watch(daemon, engine, *args, **options):
    return daemon("--cgroup", engine.make("app"), *args, **options)


def run_once(running, engine, spawn, path):
    """A run of an actor that the daemon is sure to see."""
    process = spawn.ready(*engine.within("app"), path, "ready", "wait", "faults", "ready", "wait")
    advance(process)
    wait_until_held(running, path)
    go(process)
    assert process.wait() == 0


def event_of(running, *args):
    (event,) = running.report(*args)["events"]
    return event


def held_paths(running):
    paths = []
    for link in Path(f"/proc/{running.pid}/fd").iterdir():
        try:
            paths.append(os.readlink(link))
        except FileNotFoundError:
            pass
    return " ".join(paths)


@pytest.mark.parametrize("how", ["deleted", "overwritten"])
def test_both_builds_of_a_deploy_are_named(daemon, engine, build, spawn, tmp_path, how):
    builds, path = [actor(build, "one"), actor(build, "two")], tmp_path / "deployed"
    running = watch(daemon, engine, *FAULTS, "--interval", "1h")
    for source in builds:
        if how == "deleted":
            path.unlink(missing_ok=True)
        shutil.copy(source, path)
        run_once(running, engine, spawn, path)
    running.stop()
    assert rounds(event_of(running, *KEYS)) == {"one": 1, "two": 1}


def test_a_file_overwritten_as_it_is_read_gives_no_names(daemon, engine, build, spawn, tmp_path):
    one, two = actor(build, "one"), actor(build, "two")
    path = Path(shutil.copy(one, tmp_path / "deployed"))
    slow_first_read = ("strace", "-Df", "-o", os.devnull, "-P", path, "-e",
                       "inject=pread64:delay_enter=500ms:when=1")
    running = watch(daemon, engine, *FAULTS, "--interval", "1h", prefix=slow_first_read,
                    env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    process = spawn.ready(*engine.within("app"), path, "ready", "wait", "faults", "ready", "wait")
    advance(process)
    wait_until(lambda: identity(path) in open_files(running), "the daemon opened it")
    go(process)
    assert process.wait() == 0
    shutil.copy(two, path)
    running.stop()
    event = event_of(running, *KEYS)
    assert rows(event, dso="deployed") and "two" not in rounds(event)


def test_a_deleted_program_keeps_its_lines_and_code(daemon, memtrace, engine, build, spawn,
                                                    tmp_path):
    path = Path(shutil.copy(actor(build, "one"), tmp_path / "deployed"))
    running = watch(daemon, engine, *FAULTS)
    run_once(running, engine, spawn, path)
    file = identity(path)
    path.unlink()
    wait_until(lambda: file not in open_files(running) and "memfd:memtrace" not in
               held_paths(running), "the daemon let go of it")
    running.stop()
    event = event_of(running, "-s", "symbol,srcline")
    assert {row["srcline"].split(":")[0] for row in rows(event, symbol="one_touch_bss")} <= {
        "statics.c", "refault.h"}
    assert rows(event, symbol="one_touch_bss")
    assert "ret" in memtrace.run("annotate", "-i", running.store, "--stdio", "one_touch_bss").stdout


def test_kernel_code_has_the_names_of_kallsyms(daemon, engine, spawn):
    running = watch(daemon, engine, *FAULTS)
    spawn(*engine.within("app"), "sh", "-c",
          "while :; do dd if=/dev/zero of=/dev/null bs=1M count=1 status=none; sleep 0.05; done")
    found = running.await_while_alive(
        lambda: running.last_window() and rows(event_of(running, "-s", "dso,symbol"),
                                               dso="[kernel.kallsyms]"), "the kernel faulted")
    listed = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    assert {row["symbol"] for row in found} <= listed


def locks_of(pid):
    """The inodes on which it has POSIX locks."""
    return {int(words[5].split(":")[2]) for words in map(str.split, open("/proc/locks"))
            if words[1] == "POSIX" and words[4] == str(pid)}


def test_a_process_that_maps_the_store_costs_the_daemon_no_lock(daemon, engine, spawn):
    running = watch(daemon, engine)
    running.await_windows()
    files = [running.store, Path(f"{running.store}-shm")]
    process = spawn.ready(*engine.within("app"), sys.executable, "-c", MAP_AS_CODE, *files)
    advance(process)
    running.await_windows(2)
    process.kill()
    process.wait()
    running.await_windows(4)
    assert {file.stat().st_ino for file in files} <= locks_of(running.pid)


def test_debuginfod_is_never_asked(daemon, engine, build, spawn):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        running = watch(daemon, engine, *FAULTS, env={**os.environ, "DEBUGINFOD_URLS": url})
        run_once(running, engine, spawn, actor(build, "one", "-s"))
        running.stop()
        assert not select.select([server], [], [], 0)[0]
    assert rows(event_of(running, "-s", "dso"), dso="app")
