"""--allocs and the key alloc_site. In the workloads, use_NAME touches what make_NAME allocated."""
import json
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from actors import advance
from containers import engine_fixture, wait_until  # noqa: F401
from harness import WORKLOADS, output_of, rows, samples, user_rows
from live import FAULTS, STALL, Live, go, stopped

KEYS = ("-s", "symbol,alloc_site,dso,variable")
EVERY = ("malloc", "large", "small", "calloc", "realloc", "realloc_null", "reallocarray", "mmap",
         "posix_memalign", "aligned_alloc", "memalign", "valloc", "mremap")
NO_SITE = {"static": {None}, "stack": {None}}
FAMILY = ("thread", "parent", "child")
OPERATORS = ("object", "array", "nothrow", "aligned", "vector", "after_throw")
JEMALLOC = ("-Wl,--no-as-needed", "-l:libjemalloc.so.2")
TCMALLOC = ("-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4")
MUSL = ("-specs", "/usr/lib/x86_64-linux-musl/musl-gcc.specs")
UNTRACKED = {"(not tracked)"}
ROLL_CALL_INTERVAL = 0.25


@pytest.fixture(scope="module")
def program(build):
    return build("allocs.c", "-g")


def sites(report):
    """{NAME: the sites that use_NAME was charged to}, without their lines or offsets."""
    found = {}
    for row in user_rows(report["events"][0], symbol=re.compile("use_.*")):
        # The fault that fetches the function itself.
        if row["variable"] == row["dso"]:
            continue
        site = row["alloc_site"] and re.sub(r"( \S+:|\+0x)\w+$", "", row["alloc_site"])
        found.setdefault(row["symbol"][4:], set()).add(site)
    return found


def own(*names):
    return {name: {f"make_{name}"} for name in names}


def breakpoints(pid, name):
    """How many more breakpoints a process has in its code than the file that it maps."""
    count = 0
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            bounds, permissions, offset, *_, path = line.split()
            if "x" in permissions and name in path:
                start, end = (int(bound, 16) for bound in bounds.split("-"))
                memory.seek(start)
                original = Path(f"/proc/{pid}/map_files/{start:x}-{end:x}").read_bytes()
                count += (memory.read(end - start).count(0xcc)
                          - original[int(offset, 16):][:end - start].count(0xcc))
    return count


def test_each_function_and_the_site_at_the_time_of_the_sample(memtrace, program, tmp_path):
    store = tmp_path / "store"
    live = memtrace.report("--allocs", *FAULTS, *KEYS, "-o", store, "--", program, "every",
                           "reuse=2000", "family", "old")
    assert sites(live) == {**own(*EVERY, *FAMILY, "first", "second", "old"), **NO_SITE}
    line = (WORKLOADS / "allocs.c").read_text().partition("SITE(second")[0].count("\n") + 1
    assert samples(live["events"][0], alloc_site=f"make_second allocs.c:{line}") >= 2000
    ledger = live["allocs"]
    assert 8000 < ledger["calls"] < 8100 and 4000 < ledger["tracked"] < 4100 and not ledger["lost"]
    assert any(f"{ledger['calls']} calls" in note and "cost" in note for note in live["notes"])
    assert sites(json.loads(memtrace.run("report", "-i", store, *KEYS, "--format",
                                         "json").stdout)) == sites(live)
    touched = Counter(output_of(
        "sqlite3", store, "SELECT p.site_id FROM accesses a JOIN places p ON p.id = a.place_id "
                          "WHERE p.site_id IS NOT NULL").split())
    assert min(count for _, count in touched.most_common(2)) >= 2000


@pytest.mark.parametrize("flags", [("-static", "-DSTATIC"), MUSL, JEMALLOC],
                         ids=["static", "musl", "jemalloc"])
def test_other_allocators_without_debug_info(memtrace, build, flags):
    report = memtrace.report("--allocs", *FAULTS, *KEYS, "--", build("allocs.c", *flags), "every",
                             "family")
    assert sites(report) == {**own(*EVERY, *FAMILY), **NO_SITE}
    assert rows(report["events"][0], alloc_site=re.compile(r"make_malloc\+0x\w+"))


@pytest.mark.parametrize("flags", [(), TCMALLOC], ids=["libstdc++", "tcmalloc"])
def test_operator_new_and_an_exception_through_it(memtrace, build, flags):
    report = memtrace.report("--allocs", *FAULTS, *KEYS, "--",
                             build("allocs.cc", "-g", *flags, compiler="g++"))
    assert sites(report) == own(*OPERATORS)
    assert rows(report["events"][0], symbol="use_vector",
                alloc_site=re.compile(r"make_vector allocs\.cc:\d+"))


def test_a_programs_own_allocator_under_seccomp_and_longjmp(memtrace, build):
    report = memtrace.report("--allocs", *FAULTS, *KEYS, "--", build("allocs_own.c"))
    assert sites(report) == {**own("own", "after_jump"), "arena": {None}}


def test_a_child_that_execs_and_the_commands_status(memtrace, program):
    report = memtrace.report("--allocs", *FAULTS, *KEYS, "--", "sh", "-c",
                             f"{program} old family; exit 7", status=7)
    assert sites(report) == own("old", *FAMILY)


@pytest.mark.real_cpu("it judges which accesses the CPU waits for")
def test_a_list_under_stall(memtrace, program):
    event = memtrace.event("--allocs", *STALL, "--freq", 5000, "-s", "symbol,dso,alloc_site", "--",
                           program, "list=200000", "walk=300")
    walked = samples(event, symbol="use_list", alloc_site=re.compile("make_list .*"))
    assert walked > max(50, 0.9 * samples(event, symbol="use_list"))
    assert not rows(event, dso="[uprobes]")


def test_a_running_process_a_threshold_and_a_later_library(memtrace, program, build, spawn):
    library = build("allocs_own.c", "-shared", "-fPIC", "-Wl,-Bsymbolic", name="later.so")
    target = spawn.ready(program, "wait", "every", "old", f"load={library}", "wait", "wait")
    bystander = spawn.ready(program, "wait")
    live = Live(memtrace, spawn, "--allocs", "--alloc-min-size", "16K", *FAULTS, *KEYS, "-p",
                target.pid)
    assert breakpoints(target.pid, "libc.so") and not breakpoints(bystander.pid, "libc.so")
    advance(target)
    wait_until(lambda: breakpoints(target.pid, "later.so") == 2, "both functions were probed")
    advance(target)
    found = sites(live.interrupt().report())
    assert found == {**own(*EVERY, "own", "after_jump"), **NO_SITE, "small": UNTRACKED,
                     "old": {"(before attach)"}, "arena": UNTRACKED}
    assert not breakpoints(target.pid, "libc.so")


def test_sampling_leaves_no_stale_site(memtrace, program):
    report = memtrace.report("--allocs", "--alloc-sample", 4, *FAULTS, *KEYS, "--", program,
                             "smalls=1000")
    assert sites(report) == {"small": {"make_small", *UNTRACKED}}
    event = report["events"][0]
    assert 0.65 < (samples(event, symbol="use_small", alloc_site="(not tracked)")
                   / samples(event, symbol="use_small")) < 0.85


def test_past_the_budget_the_probes_come_off_and_those_of_mappings_last(memtrace, program, spawn):
    target = spawn.ready(program, "wait", "outlive", "wait")
    bystander = spawn.ready(program, "wait")
    live = Live(memtrace, spawn, "--allocs", "--alloc-budget", 1, *FAULTS, *KEYS, "-p", target.pid)
    at_first = breakpoints(target.pid, "libc.so")
    go(target)
    wait_until(lambda: 0 < breakpoints(target.pid, "libc.so") < at_first, "some probes came off")
    assert not breakpoints(bystander.pid, "libc.so")
    advance(target)
    wait_until(lambda: not breakpoints(target.pid, "libc.so"), "all probes came off")
    advance(target)
    report = live.interrupt().report()
    assert sites(report) == {**own("table", "region", "mremap"), "second": UNTRACKED,
                             "heir": UNTRACKED, "mmap": UNTRACKED}
    assert sum("came off" in note for note in report["notes"]) == 2


def test_a_block_that_failed_to_grow_is_not_taken_for_freed(memtrace, program):
    report = memtrace.report("--allocs", *FAULTS, *KEYS, "--", program, "fail")
    assert sites(report) == {"malloc": UNTRACKED}


def test_a_site_without_a_symbol_names_its_file(memtrace, build):
    event = memtrace.event("--allocs", *FAULTS, *KEYS, "--", build("allocs.c", "-s", name="bare"),
                           "old")
    assert rows(event, alloc_site=re.compile(r"0x\w+ in bare"))


def test_after_a_loss_nothing_is_charged_wrongly(memtrace, program, spawn):
    target = spawn.ready(program, "wait", "list=400000", "reuse=10", "wait", "old", "wait")
    live = Live(memtrace, spawn, "--allocs", *FAULTS, *KEYS, "-p", target.pid)
    with stopped(live):
        advance(target)
    advance(target)
    report = live.interrupt().report()
    assert sites(report) == {"first": UNTRACKED, "second": UNTRACKED, "old": UNTRACKED}
    assert report["allocs"]["lost"] and any("fell behind" in note for note in report["notes"])


def test_a_killed_memtrace_leaves_nothing_behind(memtrace, program, spawn):
    def definitions():
        return output_of("unshare", "--mount", "sh", "-c", "mount -nt tracefs none /mnt && "
                         "cat /mnt/uprobe_events").count(f"memtrace_{live.pid}_")

    target = spawn.ready(program, "wait", "churn", "every")
    live = Live(memtrace, spawn, "--allocs", *FAULTS, "--tid", target.pid)
    go(target)
    assert definitions()
    live.process.kill()
    wait_until(lambda: not definitions(), "the definitions were removed")
    assert not breakpoints(target.pid, "libc.so")
    go(target)
    assert target.wait() == 0


def test_a_container_and_a_process_that_leaves_it(memtrace, engine, program, spawn):
    container = engine.ready(engine.rootfs({"/bin/allocs": program}), "/bin/allocs", "wait",
                             "every", "old", "wait")
    live = Live(memtrace, spawn, "--allocs", *FAULTS, *KEYS, "--container", container.id)
    wait_until(lambda: breakpoints(container.pid, "libc.so"), "it was probed")
    # memtrace then learns that it has left before it reads what it did.
    with stopped(live):
        advance(container.process)
        engine.move(container, "outside")
        time.sleep(ROLL_CALL_INTERVAL)
    wait_until(lambda: not breakpoints(container.pid, "libc.so"), "its probes came off")
    found = sites(live.interrupt().report())
    assert found == {**own(*EVERY), **NO_SITE, "old": {"(before attach)"}}


@pytest.mark.parametrize("args, named", [
    (("-s", "alloc_site", "--", "true"), "--allocs"),
    (("--alloc-sample", 2, "--", "true"), "--allocs"),
    (("--allocs", "--alloc-min-size", "4x", "--", "true"), "such as 256"),
    (("top", "--allocs", "--", "true"), "top takes no --allocs"),
])
def test_wrong_usage(memtrace, args, named):
    assert named in memtrace.run(*args, status=2).stderr


def test_a_store_without_sites_names_the_flag(memtrace):
    old = WORKLOADS.parent / "fixtures/format-1.db"
    assert "--allocs" in memtrace.run("report", "-i", old, "-s", "alloc_site", status=1).stderr
