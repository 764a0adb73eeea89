"""--cgroup and --container, on cgroups of the tests' own and on real containers."""
import os
import re
import time
from pathlib import Path

import pytest

from actors import catch_up, identity, open_files, wait_until_held
from containers import engine_fixture, new_id, remove_cgroup  # noqa: F401
from harness import all_samples, read_line, rows, samples
from live import FAULTS, STALL, STEADY_TIMER, Live, accounted, go, work

KEYS = ("-s", "symbol,pid,cgroup,container,container_id")
# Where perf's controller is not, BPF filters in its place.
HIERARCHIES = ("v2", "pids")
RUNTIMES = [("crun", "v2"), ("crun", "v1"), ("runc", "hybrid")]


@pytest.fixture(scope="module")
def pages(build):
    return build("pages.c")


def refusal(memtrace, *args, status=1):
    message = memtrace.run(*args, "-d", 0.01, status=status).stderr
    assert re.fullmatch(r"memtrace: .*\n", message), message
    return message


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_a_cgroup_is_its_descendants_and_nothing_else(memtrace, engine, pages, spawn, hierarchy):
    old = spawn.ready(*engine.within("shop/old", hierarchy), pages, "-w", 300, 2)
    beside = spawn.ready(*engine.within("shopping", hierarchy), pages, "-w", 400)
    above = spawn.ready(*engine.within("", hierarchy), pages, "-w", 400)
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "--cgroup", engine.path("shop", hierarchy))
    for process in (old, beside, above):
        work(process)
    new = spawn.ready(*engine.within("shop/made/later", hierarchy), pages, "-w", 500)
    work(new)
    event = live.interrupt().event()
    assert {(row["pid"], row["cgroup"], row["samples"]) for row in rows(event, symbol="touch")} == {
        (old.pid, f"{engine.top}/shop/old", 600), (new.pid, f"{engine.top}/shop/made/later", 500)}
    assert {row["pid"] for row in event["rows"]} == {old.pid, new.pid}
    assert accounted(event) == event["expected_samples"]
    assert hierarchy != "v2" or not any(event["lost"].values())


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_a_process_counts_only_while_it_is_inside(memtrace, engine, build, spawn, hierarchy):
    """Nothing records the exec that it makes outside, and both programs have one address."""
    first = build("pages_exec.c", "-no-pie", name="first")
    second = build("pages.c", "-no-pie", name="second")
    live = Live(memtrace, spawn, *FAULTS, "-s", "dso,symbol", "--cgroup",
                engine.make("in", hierarchy))
    mover = spawn.ready(first, 100, second, "-w", 700)
    for place in ("out", "in", "out", "in", "out"):
        engine.move(mover, place, hierarchy)
        go(mover)
        read_line(mover)
    wait_until_held(live, first)
    # Its return is checked against /proc, which the exec will change.
    catch_up(live)
    mover.stdin.write("exec\n")
    mover.stdin.flush()
    read_line(mover)
    engine.move(mover, "in", hierarchy)
    work(mover)
    event = live.interrupt().event()
    assert {row["dso"]: row["samples"] for row in rows(event, symbol="touch")} == {
        "first": 200, "second": 700}


@pytest.mark.parametrize("way", ["the process comes back", "a threaded cgroup"])
def test_a_library_loaded_outside_the_cgroup(memtrace, engine, build, spawn, way):
    """It takes the place of one that had samples inside, and the cgroup's events do not see it."""
    def step():
        go(mover)
        read_line(mover)

    def move(place):
        file = "cgroup.threads" if "threaded" in way else "cgroup.procs"
        (engine.path(f"both/{place}") / file).write_text(str(mover.pid))

    for place in "in", "out":
        directory = engine.make(f"both/{place}")
        if "threaded" in way:
            (directory / "cgroup.type").write_text("threaded")
    libraries = [build("statics.c", "-shared", "-fPIC", f"-DPREFIX={name}", name=f"lib{name}.so")
                 for name in ("one", "two")]
    mover = spawn.ready(*engine.within("both"), build("plugins.c"), "fault_on_statics", *libraries,
                        env={**os.environ, "PAUSE": "1"})
    live = Live(memtrace, spawn, *FAULTS, "-s", "symbol", "--cgroup", engine.path("both/in"))
    for library in libraries:
        move("in")
        step()
        # Lets memtrace look at the mappings before they change again.
        time.sleep(0.3)
        move("out")
        if library != libraries[-1]:
            step()
    event = live.interrupt().event()
    assert samples(event, symbol="one_touch_bss") == 50
    assert "threaded" not in way or samples(event, symbol="two_touch_bss") == 50


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_only_the_targets_files_are_opened(memtrace, engine, build, spawn, hierarchy):
    inside, outside = (build("pages.c", name=name) for name in ("inside", "outside"))
    live = Live(memtrace, spawn, *FAULTS, "-s", "dso", "--cgroup", engine.make("in", hierarchy))
    work(spawn.ready(outside, "-w", 100))
    work(spawn.ready(*engine.within("in", hierarchy), inside, "-w", 100))
    wait_until_held(live, inside)
    assert identity(outside) not in open_files(live)
    assert not rows(live.interrupt().event(), dso="outside")


@pytest.mark.quiet("it judges CPU time")
@pytest.mark.parametrize("hierarchy", HIERARCHIES)
def test_the_timer_samples_the_cgroups_cpu_time(memtrace, engine, pages, spawn, hierarchy):
    def cpu_time():
        return int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[0])

    target = spawn.ready(*STEADY_TIMER, *engine.within("in", hierarchy), pages, "-w", 60000)
    beside = spawn.ready(*STEADY_TIMER, pages, "-w", 60000)
    live = Live(memtrace, spawn, *STALL, "-c", 1000000, "-s", "pid", "--cgroup",
                engine.path("in", hierarchy), prefix=STEADY_TIMER)
    before = cpu_time()
    go(beside)
    work(target)
    event = live.interrupt().event()
    assert {row["pid"] for row in event["rows"]} == {target.pid}
    assert all_samples(event) == pytest.approx((cpu_time() - before) / 1e6, rel=0.3, abs=10)
    assert abs(accounted(event) - event["expected_samples"]) <= os.cpu_count()


def test_every_spelling_of_a_path(memtrace, engine, pages, spawn):
    spawn.ready(*engine.within("a b"), pages, "-w", 1)
    path, directory = f"{engine.top}/a b", engine.path("a b")
    for spelling in (path, path[1:], path + "/", f"/{path}//", f"0::{path}\n", directory,
                     f"{directory}/", str(directory)[1:], "/sys/fs/cgroup" + path, "a b", "./a b/"):
        text = memtrace.run(*FAULTS, "-d", 0.001, "--cgroup", spelling, cwd=directory.parent).stdout
        assert f"cgroup {path}," in text and "No process" not in text, spelling


def test_a_bare_path_means_the_hierarchy_that_has_processes(memtrace, engine, pages, spawn):
    engine.make("web")
    target = spawn.ready(*engine.within("web", "freezer"), pages, "-w", 300)
    (line,) = re.findall(".*freezer.*", Path(f"/proc/{target.pid}/cgroup").read_text())
    runs = [Live(memtrace, spawn, *FAULTS, "-s", "symbol", "--cgroup", spelling)
            for spelling in (f"{engine.top}/web", line, f"0::{engine.top}/web")]
    work(target)
    assert [samples(run.interrupt().event(), symbol="touch") for run in runs] == [300, 300, 0]


def test_an_empty_cgroup_is_waited_for_until_it_is_removed(memtrace, engine, spawn):
    live = Live(memtrace, spawn, *FAULTS, "--cgroup", engine.make("empty"))
    time.sleep(0.1)
    assert live.process.poll() is None
    remove_cgroup(engine.path("empty"))
    report = live.report()
    assert report["events"][0]["expected_samples"] == 0
    assert re.search("was removed.*No process was seen", " ".join(report["notes"]))


def test_a_cgroup_too_deep_for_a_path_is_still_sampled(memtrace, engine, pages, spawn):
    deepest = "/".join("d" * 23)
    targets = [spawn.ready(*engine.within(path), pages, "-w", 100)
               for path in (deepest, deepest + "/d", "/".join(["n" * 250] * 9))]
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "--cgroup", engine.top)
    for target in targets:
        work(target)
    event = live.interrupt().event()
    assert [(row["cgroup"], row["samples"]) for target in targets
            for row in rows(event, pid=target.pid, symbol="touch")] == [
        (f"{engine.top}/{deepest}", 100), (None, 100), (None, 100)]


def test_wrong_targets_are_explained(memtrace, engine):
    engine.make("nginx.service")
    assert f"did you mean {engine.top}/nginx.service?" in refusal(
        memtrace, "--cgroup", f"{engine.top}/ngnix.service")
    for path in (f"{engine.top}/x/y", "/etc", engine.path("cgroup.procs"), "/" + "x" * 5000):
        assert "no such cgroup" in refusal(memtrace, "--cgroup", path)
    assert "is no cgroup" in refusal(memtrace, "--cgroup", ".")
    assert "\\x1b[2J" in refusal(memtrace, "--container", "\033[2J")
    for words in (("--cgroup", ""), ("--container", " "), ("--cgroup", "/a", "--container", "b"),
                  ("--container", "a", "--container", "b"), ("--cgroup", "/a", "-p", 1)):
        assert words[0] in refusal(memtrace, *words, status=2)
    assert "--containers" in refusal(memtrace, "report", "--container", "web", status=2)


@pytest.mark.parametrize("runtime,layout", RUNTIMES)
def test_a_container_is_sampled_until_it_ends(memtrace, engine, pages, spawn, runtime, layout):
    root = engine.rootfs({"/bin/app": pages})
    box, other = (engine.ready(root, "/bin/app", "-w", 1000, runtime=runtime, layout=layout)
                  for _ in range(2))
    pid = box.pid
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "--container", box.id[:10])
    work(other.process)
    work(box.process)
    go(box.process)
    event = live.event()
    assert samples(event, symbol="touch") == 1000 == samples(
        event, symbol="touch", pid=pid, cgroup=box.cgroup, container=box.id[:12],
        container_id=box.id)


@pytest.mark.parametrize("runtime,layout", RUNTIMES)
def test_a_process_has_its_container(memtrace, engine, pages, spawn, runtime, layout):
    box = engine.ready(engine.rootfs({"/bin/app": pages}), "/bin/app", "-w", 1000, runtime=runtime,
                       layout=layout)
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "-p", box.pid)
    work(box.process)
    go(box.process)
    (row,) = rows(live.event(), symbol="touch")
    assert (row["cgroup"], row["container_id"], row["samples"]) == (box.cgroup, box.id, 1000)


def test_a_process_has_each_cgroup_that_it_is_moved_to(memtrace, engine, build, spawn):
    mover = spawn.ready(*engine.within("a.service"), build("pages_exec.c"), 100, "true")
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "-p", mover.pid)
    for unit in ("b.service", "c.service", "c.service"):
        go(mover)
        read_line(mover)
        engine.move(mover, unit)
    assert {row["container"]: row["samples"] for row in rows(
        live.interrupt().event(), symbol="touch")} == {f"{name}.service": 100 for name in "abc"}


def test_a_command_has_the_containers_that_it_starts(memtrace, engine, pages):
    container_id = new_id()
    command = (*engine.within(f"docker/{container_id}"), pages, 50)
    event = memtrace.event(*FAULTS, *KEYS, "--", *command)
    assert samples(event, container_id=container_id) > 50
    assert samples(event) > samples(event, container_id=container_id)


def test_podman_names_its_containers(memtrace, engine, pages, spawn):
    host, root = engine.new_directory("host"), engine.rootfs({"/bin/app": pages})
    env = {**os.environ, "MEMTRACE_HOST_ROOT": str(host)}
    web = engine.podman(host, root, "web", "/bin/app", "-w", 600)
    read_line(web)
    by_name = Live(memtrace, spawn, *FAULTS, *KEYS, "--container", "web", env=env)
    work(web)
    go(web)
    assert samples(by_name.event(), symbol="touch", container="web") == 600
    assert web.wait() == 0

    host = engine.new_directory("host")
    env["MEMTRACE_HOST_ROOT"] = str(host)
    everything = Live(memtrace, spawn, *FAULTS, *KEYS, "--cgroup", engine.top, env=env)
    brief = engine.podman(host, root, "brief", "/bin/app", "-w", 800, flags=["--rm"])
    read_line(brief)
    work(brief)
    go(brief)
    assert brief.wait() == 0
    assert not any("brief" in path.read_text() for path in host.rglob("*containers.json"))
    assert samples(everything.interrupt().event(), symbol="touch", container="brief") == 800
