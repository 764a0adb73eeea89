"""Names for processes and files that do not last."""
import os
import re
import shutil
import time

import pytest

from actors import (FEW_DESCRIPTORS, KEYS, PRIVILEGES, SOURCES, STEPS, TURNS_TO_DRAIN, UNSTEPPED,
                    actor, advance, catch_up, counters, identity, library, open_files, prefix_for,
                    rounds, stored_event, wait_until_held, watch)
from containers import wait_until
from harness import WORKLOADS, read_line, user_rows
from live import FAULTS, STALL, Live, go, stopped

OWN_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc")


def put(source, path, old=False):
    """Writes in place, as cp does. memtrace makes no copy of an `old` file."""
    shutil.copy(source, path)
    if old:
        os.utime(path, (1, 1))
    return path


@pytest.fixture(params=STEPS)
def step(request):
    return request.param


@pytest.fixture(params=["live", "stored"])
def ran(request, memtrace, tmp_path, step):
    """Runs a command, in which WORK is the step that suits the source, and checks the names."""
    source = SOURCES[step]

    def run(*command, expected, prefix=()):
        command = ["--", *(str(word).replace("WORK", step) for word in command)]
        if request.param == "live":
            event = memtrace.event(*source, *KEYS, *command, prefix=prefix)
        else:
            memtrace.run("record", *source, "-o", tmp_path / "store", *command, prefix=prefix)
            event = stored_event(memtrace, tmp_path / "store")
        if step == "faults":
            assert rounds(event) == expected
        else:
            assert counters(event) == set(expected)
        return event

    return run


def test_a_pid_that_is_reused_by_another_program(ran, build):
    turns = [word for prefix in ("one", "two", "one")
             for word in ("next-pid", 500, "run", actor(build, prefix), "WORK", ".")]
    event = ran(actor(build, "own"), *turns, expected={"one": 2, "two": 1},
                prefix=OWN_PID_NAMESPACE)
    assert {row["pid"] for row in user_rows(event, symbol=re.compile("(one|two)_.*"))} == {500}


def test_a_pid_that_is_reused_without_an_exec(memtrace, build):
    turns = ("next-pid", 500, "run", actor(build, "one"), "faults", ".",
             "next-pid", 500, "fork-faults") * 20
    event = memtrace.event(*FAULTS, *KEYS, "--", actor(build, "own"), *turns,
                           prefix=OWN_PID_NAMESPACE)
    assert rounds(event, pid=500) == {"one": 20, "own": 20}


def test_libraries_that_take_turns(ran, build):
    turns = [word for prefix in ("one", "two", "one")
             for word in ("load", library(build, prefix), "WORK", "unload")]
    ran(actor(build, "own"), *turns, expected={"one": 2, "two": 1})


def test_a_program_and_a_library_in_memory(ran, build):
    event = ran(actor(build, "own"), "run-memfd", actor(build, "one"), "WORK", ".",
                "load-memfd", library(build, "two"), "WORK", "run", "/bin/sleep", 0.5, ".",
                expected={"one": 1, "two": 1})
    assert {row["dso"] for row in user_rows(event, symbol=re.compile("(one|two)_.*"))} == \
        {"memfd:in/memory"}


@PRIVILEGES
def test_a_program_in_memory_that_is_gone_before_it_is_seen(memtrace, build, spawn, privileged):
    live = watch(memtrace, spawn, "--", actor(build, "own"), "wait", "run-memfd",
                 actor(build, "one"), "faults", ".", "load-memfd", library(build, "two"), "faults",
                 "unload", "ready", "wait", prefix=prefix_for(privileged))
    with stopped(live):
        advance(live.process)
    catch_up(live)
    go(live.process)
    assert rounds(live.event()) == {"one": 1, "two": 1}


def replace(how, source, path):
    if how == "renamed over":
        put(source, path.with_suffix(".new")).rename(path)
        return
    if how == "deleted":
        path.unlink()
    put(source, path)


@pytest.mark.parametrize("how", ["deleted", "renamed over", "overwritten"])
@pytest.mark.parametrize("kind", ["program", "library"])
def test_a_file_that_is_replaced_between_two_runs(memtrace, build, spawn, tmp_path, kind, how):
    make, path = actor if kind == "program" else library, tmp_path / "file"
    turn = ("run", path, "faults", ".") if kind == "program" else ("load", path, "faults", "unload")
    put(make(build, "one"), path)
    live = watch(memtrace, spawn, "--", actor(build, "own"), *("wait", *turn, "ready") * 2, "wait")
    for successor in "two", "own":
        advance(live.process)
        catch_up(live)
        replace(how, make(build, successor), path)
    go(live.process)
    assert rounds(live.event()) == {"one": 1, "two": 1}


@pytest.mark.parametrize("how", ["deleted", "overwritten"])
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build id", "none"])
def test_a_file_that_was_missed_never_gets_its_successors_names(memtrace, build, spawn, tmp_path,
                                                                how, flags):
    path = put(actor(build, "one", *flags), tmp_path / "app")
    successor = actor(build, "two", *flags)
    live = watch(memtrace, spawn, "--", actor(build, "own"),
                 *("wait", "run", path, "faults", ".", "ready") * 2)
    with stopped(live):
        advance(live.process)
        time.sleep(0.02)  # Files are stamped with the time of the last tick.
        replace(how, successor, path)
        os.utime(path, (1, 1))
        advance(live.process)
    report = live.report()
    assert rounds(report["events"][0]) == {"two": 1}
    assert any(str(path) in note for note in report["notes"])


def test_an_old_file_that_is_overwritten_has_no_names(memtrace, build, spawn, tmp_path):
    path = put(actor(build, "one"), tmp_path / "app", old=True)
    live = watch(memtrace, spawn, "--", actor(build, "own"), "wait", "run", path, "faults", ".",
                 "ready", "wait")
    advance(live.process)
    catch_up(live)
    put(actor(build, "two"), path, old=True)
    go(live.process)
    report = live.report()
    assert rounds(report["events"][0]) in ({}, {"one": 1})
    assert rounds(report["events"][0]) or any(str(path) in note for note in report["notes"])


@PRIVILEGES
@pytest.mark.parametrize("how", ["deleted", "renamed over"])
def test_files_that_went_before_the_attach(memtrace, build, spawn, tmp_path, how, privileged):
    program = put(actor(build, "own"), tmp_path / "app")
    plugin = put(library(build, "one"), tmp_path / "plugin.so")
    target = spawn.ready(program, "ready", "wait", "faults", "load", plugin, "ready", "wait",
                         "faults")
    replace(how, actor(build, "two"), program)
    first = watch(memtrace, spawn, "-p", target.pid, prefix=prefix_for(privileged))
    advance(target)
    assert rounds(first.interrupt().event(), dso="app") == {"own": 1}

    replace(how, library(build, "two"), plugin)
    second = watch(memtrace, spawn, "-p", target.pid, prefix=prefix_for(privileged))
    go(target)
    # Only map_files leads to a deleted library.
    assert rounds(second.event(), dso="plugin.so") == ({} if prefix_for(privileged) else {"one": 1})


@PRIVILEGES
def test_a_process_whose_main_thread_has_exited(memtrace, build, spawn, tmp_path, privileged):
    program = put(actor(build, "own"), tmp_path / "app")
    target = spawn.ready(program, "leave-main", "ready", "wait", "faults")
    program.unlink()
    live = watch(memtrace, spawn, "-p", target.pid, prefix=prefix_for(privileged))
    go(target)
    assert rounds(live.event()) == {"own": 1}


@pytest.mark.parametrize("others", ["still on disk",
                                    pytest.param("without samples", marks=UNSTEPPED)])
def test_a_file_with_samples_outlasts_a_flood_of_others(memtrace, build, spawn, tmp_path, others):
    program = put(actor(build, "one"), tmp_path / "app", old=True)
    plain = build("actor.c", WORKLOADS / "statics.c", "-shared", "-fPIC")
    flood = [put(plain, tmp_path / f"{i}.so", old=True) for i in range(50)]
    # Loading a library takes faults in it, but next to no time.
    idle = others == "without samples"
    live = Live(memtrace, spawn, *((*STALL, "--freq", 200) if idle else FAULTS), *KEYS, "--",
                actor(build, "own"), "wait", "run", program, "stalls" if idle else "faults",
                "ready", "wait", ".", *(word for path in flood for word in ("load", path)),
                "ready", "wait",
                prefix=(*FEW_DESCRIPTORS, *prefix_for(False)))
    advance(live.process)
    catch_up(live, TURNS_TO_DRAIN)
    if not idle:
        program.unlink()
    advance(live.process)
    catch_up(live)
    program.unlink(missing_ok=True)
    go(live.process)
    assert set((counters if idle else rounds)(live.event())) == {"one"}


def test_more_deleted_files_with_samples_than_descriptors(memtrace, build, spawn, tmp_path):
    source = actor(build, "one", "-Wl,--build-id=none")
    programs = [put(source, tmp_path / str(i), old=True) for i in range(60)]
    live = watch(memtrace, spawn, "--", actor(build, "own"), "wait",
                 *(word for path in programs for word in ("run", path, "faults", ".")), "ready",
                 "wait", prefix=FEW_DESCRIPTORS)
    advance(live.process)
    catch_up(live)
    for path in programs:
        path.unlink()
    go(live.process)
    assert rounds(live.event()) == {"one": 60}


def test_a_file_without_samples_is_let_go(memtrace, build, spawn, tmp_path):
    program = put(actor(build, "one"), tmp_path / "app")
    # At this period, nothing has samples.
    live = Live(memtrace, spawn, "-e", "faults", "-c", 1000000, "--", actor(build, "own"),
                "run", program, "ready", "wait", ".", "wait")
    assert read_line(live.process) == "ready"
    wait_until_held(live, program)
    go(live.process)
    wait_until(lambda: identity(program) not in open_files(live), "memtrace let go")
    go(live.process)
    assert live.event()["samples"] == 0
