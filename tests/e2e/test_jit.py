"""Names for generated code, from the maps of a home-made JIT compiler whose every step is known."""
import csv
import os
import re
import shutil
import time
from pathlib import Path

import pytest

import perf
from containers import engine_fixture, wait_until  # noqa: F401
from daemon import daemon_fixture  # noqa: F401
from harness import EMULATED, checked_report, read_line, reports_in, rows, samples
from live import FAULTS, STALL, Live, go, stopped

NOBODY_ID = 65534
KEYS = ("-s", "dso,symbol")
START = ("anonymous", "code", 8)


@pytest.fixture(name="jit")
def jit_fixture(build, spawn):
    """Starts the compiler. It has got as far as the step `ready`, and its `map` is cleared away."""
    maps = []

    def start(*steps, path=None):
        program = shutil.copy(build("jit.c"), path) if path else build("jit.c")
        process = spawn(program, "wait", *steps)
        process.map = Path(f"/tmp/perf-{process.pid}.map")
        process.map.unlink(missing_ok=True)
        maps.append(process.map)
        step(process)
        return process

    yield start
    for path in maps:
        path.unlink(missing_ok=True)


def step(process):
    go(process)
    process.address = int(read_line(process), 16)


def run(memtrace, spawn, process, *args):
    """The report of the rest of its life."""
    live = Live(memtrace, spawn, *(args or (*FAULTS, *KEYS)), "-p", process.pid)
    go(process)
    return live.report()


def names(report):
    """The samples in generated code, by name."""
    found = {}
    for row in report["events"][0]["rows"]:
        if row["dso"] == "[JIT]":
            found[row["symbol"]] = found.get(row["symbol"], 0) + row["samples"]
    return found


def notes(report):
    return "\n".join(note for note in report["notes"] if ".map" in note)


def holds_open(pid, path):
    return any(os.path.realpath(fd) == str(path) for fd in Path(f"/proc/{pid}/fd").iterdir())


@pytest.mark.parametrize("memory", ["anonymous", "shared", "memfd", "zero"])
def test_code_is_named_in_any_memory(memtrace, spawn, jit, memory):
    process = jit(memory, "code", 8, "line", "void a.B.c(int, long)", "ready", "wait",
                  "faults", 300)
    report = run(memtrace, spawn, process, *FAULTS, "-s", "dso,symbol,symbol_iaddr")
    assert names(report) == {"void a.B.c(int, long)": 300} and not notes(report)
    assert samples(report["events"][0], symbol_iaddr="void a.B.c(int, long)+0x0") == 300


def test_a_map_that_is_written_at_the_exit(memtrace, spawn, jit):
    process = jit(*START, "ready", "wait", "faults", 300, "sleep", 100, "text", "0x@ 0x40 late\n")
    assert names(run(memtrace, spawn, process)) == {"late": 300}


def test_malformed_lines_cost_only_their_own_names(memtrace, spawn, jit):
    process = jit(*START, "ready", "wait", "faults", 300)
    process.map.write_bytes(b"\xef\xbb\xbf1000 10 other\r\n\r\n%x forty bad\r\n" % process.address +
                            b"  0X%X\t40  caf\xe9 \x1b[2J name \r\nzz\r\n" % process.address)
    report = run(memtrace, spawn, process)
    assert names(report) == {r"caf\xe9 \x1b[2J name": 300}
    assert "Malformed lines" in notes(report) and "line 3." in notes(report)


def make_stale(path, elsewhere):
    os.utime(path, (time.time() - 3600,) * 2)


def make_fifo(path, elsewhere):
    path.unlink()
    os.mkfifo(path)


def make_foreign_link(path, elsewhere):
    elsewhere.write_bytes(path.read_bytes())
    path.unlink()
    path.symlink_to(elsewhere)
    os.lchown(path, NOBODY_ID, NOBODY_ID)


@pytest.mark.parametrize("spoil, reason", [
    (lambda path, _: path.unlink(), "does not exist. To get one, have its runtime write one"),
    (make_stale, "is stale"),
    (make_fifo, "is no regular file"),
    (make_foreign_link, "is no regular file"),
    (lambda path, _: os.chown(path, NOBODY_ID, NOBODY_ID), "belongs to another user"),
], ids=["missing", "stale", "fifo", "link", "owner"])
def test_a_map_that_is_not_to_be_believed(memtrace, spawn, jit, tmp_path, spoil, reason):
    process = jit(*START, "line", "wrong", "ready", "wait", "faults", 300)
    spoil(process.map, tmp_path / "elsewhere")
    report = run(memtrace, spawn, process)
    assert names(report) == {None: 300}
    assert f"of jit ({process.pid}): its {process.map} {reason}" in notes(report)


def test_the_map_of_an_image_before_an_exec_is_stale(memtrace, spawn, jit):
    process = jit(*START, "text", "1000 10 old\n", "ready", "wait", "sleep", 50, "exec", *START,
                  "faults", 300)
    assert "is stale" in notes(run(memtrace, spawn, process))


def test_the_map_of_its_own_user(memtrace, spawn, jit):
    process = jit("become", NOBODY_ID, *START, "line", "own", "ready", "wait", "faults", 300,
                  "ready", "wait")
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "-p", process.pid)
    step(process)
    assert names(live.interrupt().report()) == {"own": 300}


def test_a_replacement_that_was_not_seen_in_time_gives_no_wrong_name(memtrace, spawn, jit):
    process = jit(*START, "line", "first", "ready", "wait", "faults", 100, "code", 0x48, "line",
                  "second", "faults", 200, "sleep", 30, "line", "third", "ready", "wait")
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "-p", process.pid)
    with stopped(live):
        step(process)
    report = live.interrupt().report()
    assert names(report) == {None: 300} and "several functions" in notes(report)


def test_a_daemon_follows_a_map_and_forgets_it(daemon, engine, spawn, jit):
    phases = [("line", "JS:^f /a.js:1:2"), ("code", 0x48, "line", "JS:*g /a.js:5:2"),
              ("moved", 8, "line", "JS:*f /a.js:1:2"), ("snapshot", "code", 8, "line", "h")]
    process = jit(*START, "ready", *(word for n, phase in enumerate(phases) for word in (
        "wait", *phase, "ready", "wait", "faults", 100 << n, "ready")), "wait")
    running = daemon(*FAULTS, "--interval", "100ms", "-p", f"{process.pid},{spawn('cat').pid}")
    for _ in range(2 * len(phases)):
        step(process)
        running.await_windows(2)
    assert holds_open(running.pid, process.map)
    go(process)
    process.wait()
    wait_until(lambda: not holds_open(running.pid, process.map), "the daemon let go of the map")
    running.stop()
    assert names(running.report(*KEYS)) == {"f (/a.js:1:2)": 500, "g (/a.js:5:2)": 200, "h": 800}
    (event,) = running.report("-s", "compilation")["events"]
    assert samples(event, compilation=f"JS:^f /a.js:1:2 @{process.address:#x}") == 100
    assert samples(event, compilation=f"JS:*f /a.js:1:2 @{process.address:#x}") == 400


def test_a_daemon_does_not_ask_for_a_map_at_the_exit(daemon, jit, tmp_path):
    process = jit(*START, "ready", "wait", "faults", 300, "ready", "wait",
                  path=tmp_path / "libjvm.so")
    running = daemon(*FAULTS, "--interval", "100ms", "-p", process.pid)
    step(process)
    running.stop()
    advice = "\n".join(running.report(*KEYS)["notes"])
    assert f"`jcmd {process.pid} Compiler.perfmap`" in advice and "AtExit" not in advice


@pytest.mark.real_cpu
@pytest.mark.quiet("each phase must have samples")
@pytest.mark.parametrize("delay", [None, 0, 30], ids=["logged", "held back", "held back longer"])
def test_code_that_is_replaced_at_one_address(memtrace, spawn, jit, delay):
    """Its one access tells which code a sample is from."""
    truth = {"first": ("code", 0x08, "mov 0x8(%rdi),%rax", "load"),
             "second": ("swap", 0x48, "xchg %rax,0x48(%rdi)", "lock"),
             "third": ("code", 0x28, "mov 0x28(%rdi),%rax", "load")}
    steps = [word for name, (write, d, *_) in truth.items()
             for word in (write, d, "line", name, "sleep", 30, "spin", 150)]
    if delay is not None:
        steps[-6:] = ("spin", 150, "sleep", delay, "line", "third", "sleep", 150)
    process = jit("anonymous", "ready", "wait", *steps)
    (event,) = run(memtrace, spawn, process, *STALL, "--freq", 4000, "-s",
                   "dso,symbol,insn,op,symbol_daddr")["events"]
    for name, (_, d, insn, op) in truth.items():
        own = rows(event, dso="[JIT]", insn=insn)
        assert {(row["symbol"] or name, row["op"], row["symbol_daddr"] or f"cells+{d:#x}")
                for row in own} == {(name, op, f"cells+{d:#x}")}
        assert samples(event, symbol=name, insn=insn, symbol_daddr=f"cells+{d:#x}") > \
            0.8 * sum(row["samples"] for row in own), own


@pytest.mark.quiet("memtrace must see the new code before it runs")
def test_faults_between_a_replacement_and_its_line(memtrace, spawn, jit):
    process = jit(*START, "line", "first", "ready", "wait", "faults", 100, "sleep", 600, "short",
                  "sleep", 400, "faults", 200, "sleep", 30, "line", "second", "sleep", 30)
    found = names(run(memtrace, spawn, process))
    assert found.pop("first") == 100 and found in ({None: 200}, {"second": 200})


def test_a_caller(memtrace, spawn, jit):
    process = jit("anonymous", "caller", "line", "JS:^f /a.js:1:2", "ready", "wait", "faults", 300,
                  "ready", "wait")
    live = Live(memtrace, spawn, *FAULTS, "-g", "-s", "symbol,caller", "-p", process.pid)
    step(process)
    assert samples(live.interrupt().event(), symbol="touch", caller="f (/a.js:1:2)") == 300


def test_a_container_that_has_ended(memtrace, spawn, engine, build):
    """Its pid is 1, and its /tmp a mount that goes with it."""
    root = engine.rootfs({"/bin/jit": build("jit.c")})
    folder = engine.new_directory("tmp")
    container = engine.ready(root, "/bin/jit", *START, "ready", "wait", "faults", 300, "wait",
                             "line", "inside", binds={"/tmp": folder})
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "-p", container.pid)
    go(container.process)
    wait_until(lambda: holds_open(live.pid, f"/proc/{container.pid}/mem"), "it has met the code")
    with stopped(live):
        go(container.process)
        container.process.wait()
    assert names(live.report()) == {"inside": 300}
    assert (folder / "perf-1.map").exists()


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_link_stays_inside_its_container(memtrace, spawn, engine, build, tmp_path, is_inside):
    root = engine.rootfs({"/bin/jit": build("jit.c")})
    container = engine.ready(root, "/bin/jit", *START, "ready", "wait", "faults", 300, "ready",
                             "wait")
    target = (root / tmp_path.relative_to("/") if is_inside else tmp_path) / "linked"
    for folder in (root / "tmp", target.parent):
        folder.mkdir(parents=True, exist_ok=True)
    target.write_text(f"{container.first_line} 40 linked\n")
    (root / "tmp/perf-1.map").symlink_to(tmp_path / "linked")
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "-p", container.pid)
    step(container.process)
    assert names(live.interrupt().report()) == {"linked" if is_inside else None: 300}


def record(memtrace, spawn, jit, store, name, *options):
    """A store of 300 faults in a function, whose process and map are gone."""
    process = jit(*START, "line", name, "ready", "wait", "faults", 300, "ready", "wait")
    live = Live(memtrace, spawn, *FAULTS, *options, "-o", store, "-p", process.pid)
    step(process)
    live.interrupt().report()
    process.kill()
    process.map.unlink()
    return store


def test_stores_keep_names_and_code(memtrace, spawn, jit, tmp_path):
    old, new = (record(memtrace, spawn, jit, tmp_path / f"{line}.db", f"JS:*hot /a.js:{line}:2")
                for line in (1, 7))
    text = memtrace.run("annotate", "-i", old, "--stdio", "hot").stdout
    assert "hot (/a.js:1:2)" in text and "clflush" in text and "jne hot+0x0" in text
    assert names(checked_report(memtrace.run("report", "-i", old, "-i", old, "--format", "json",
                                             *KEYS).stdout)) == {"hot (/a.js:1:2)": 600}
    difference = memtrace.run("diff", "--stdio", "-s", "symbol", old, new).stdout
    assert re.findall(r"hot \(.*\)", difference) == ["hot (/a.js)"]
    assert "'hot' is short for 'hot (/a.js:1:2)'." in memtrace.run(
        "report", old, "--symbols", "hot").stdout
    assert "short for" not in memtrace.run("report", old, "--symbols", "hot (/a.js:1:2)").stdout


def test_a_hostile_name_stays_text(memtrace, spawn, jit, tmp_path):
    name = '=1;</script><img src=x>",\x1b[2J\r\'--%n'
    store = record(memtrace, spawn, jit, tmp_path / "jit.db", name, "-g")

    def output(*args):
        text = memtrace.run(*args, "-i", store).stdout
        assert "\x1b" not in text and "img src=x" in text
        return text

    shown = name.replace("\x1b", r"\x1b").replace("\r", r"\x0d")
    assert shown in output("report", "--stdio", *KEYS)
    assert shown in output("annotate", "--stdio")
    assert names(checked_report(output("report", "--format", "json", *KEYS))) == {name: 300}
    assert "<img" not in output("report", "--format", "html")
    table = csv.DictReader(output("report", "--format", "csv", *KEYS).splitlines())
    assert [row["symbol"] for row in table if row["dso"] == "[JIT]"] == ["'" + shown]
    (line,) = (line for line in output("report", "--format", "folded").splitlines()
               if "img" in line)
    assert "=1" in line.split(";")[-1] and line.endswith(" 300")


def test_top(memtrace, spawn, jit):
    process = jit(*START, "line", "shown", "ready", *(("faults", 5, "sleep", 20) * 1000))
    output = memtrace.run("top", *FAULTS, *KEYS, "--format", "json", "-p", process.pid, "-d",
                          2 if EMULATED else 0.3).stdout
    assert set(names(reports_in(output)[-1])) == {"shown"}


def test_perf_data(memtrace, build, tmp_path):
    pid_file = tmp_path / "pid"
    file = perf.record(memtrace, tmp_path, "-e page-faults -c 1 -d", "sh", "-c",
                       f'echo $$ > {pid_file}; rm -f /tmp/perf-$$.map; exec "$@"', "-",
                       build("jit.c"), *START, "line", "recorded", "faults", 300)
    path = Path(f"/tmp/perf-{pid_file.read_text().strip()}.map")

    def report(keys=KEYS, **options):
        return checked_report(memtrace.run("report", "-i", file.path, "--format", "json", *keys,
                                           **options).stdout)

    try:
        assert names(report()) == {"recorded": 300}
        assert memtrace.run("script", "-i", file.path, "-F", "symbol").stdout.count(
            "recorded") == 300
        assert not notes(report(("-s", "dso")))
        rename = 'hostname other && exec "$@"'
        elsewhere = report(prefix=("unshare", "--uts", "sh", "-c", rename, "-"))
        assert names(elsewhere) == {None: 300} and "on the recorded machine" in notes(elsewhere)
        for change in (-60, 60):
            os.utime(path, (time.time() + change,) * 2)
            assert names(report()) == {None: 300} and "is stale" in notes(report())
    finally:
        path.unlink()
