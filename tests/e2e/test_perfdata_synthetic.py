"""Synthetic perf.data files, whose answers are known by construction."""
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

import objdump
import perf
import perfdata
from harness import TIMEOUT, WORKLOADS, checked_report
from perf import KERNEL, counts, totals
from perfdata import (BASIC_FIELDS, COMPRESSED, COMPRESSED2, FIELDS, FILLER, IN_KERNEL, IN_USER,
                      MEMORY_FIELDS, Event, Recording, branch)

PID, CODE, TEXT, MODULES = 10, 0x400000, 0xffffffff81000000, 0xffffffffc0000000
L1_LOAD, L3_LOAD, L1_STORE = 0x10268100142, 0x10668100842, 0x229080144
REMOTE_HITM, LOCKED_LOAD = 0x83629808042, 0x1026a100142


@pytest.fixture
def save(memtrace, tmp_path):
    return lambda recording, **options: perf.File(
        memtrace, recording.write(tmp_path / "synthetic.data", **options))


def server(*events, **options):
    """A recording that has begun: process PID runs /opt/server, at CODE."""
    recording = Recording(*events, **options)
    recording.comm(PID, "server", exec=True)
    recording.mmap(PID, CODE, 0x10000, "/opt/server", 0x1000)
    return recording


def repeat(recording, count, event=None, **values):
    for _ in range(count):
        recording.sample(event, **{"pid": PID, "ip": CODE} | values)


# Fields and containers

SHOWN = "pid,tid,cpu,ip,addr,phys_addr,weight,data_src,callchain,brstack"


def every_field(weight, without=None, **attr):
    """Two samples whose fields all differ, and whose parts of variable size have other sizes."""
    other = {"weight": "weight_struct", "weight_struct": "weight"}[weight]
    event = Event("loads", " ".join(set(FIELDS) - {other, without}), type=4, **attr)
    recording = server(event)
    recording.cgroup(77, "/system.slice/db.service")
    expected = []
    for n in 1, 2:
        shown = dict(pid=PID, tid=PID + n, cpu=4 + n, ip=CODE + n, addr=0x7f0000001000 + n,
                     phys_addr=0x5000 + n, weight=90 + n, data_src=(L1_LOAD, L3_LOAD)[n - 1],
                     period=1000)
        frames = [CODE + n, CODE + 0x100, CODE + 0x200][:n + 1]
        branches = [[CODE + 0x30 + i, CODE + 0x40 + i, 5 + i] for i in range(n + 1)]
        recording.fork(PID, PID, tid=PID + n)
        recording.sample(
            **shown, ins_lat=300 + n, retire_lat=0x5a5a, cgroup=77, read={event: 1000 * n},
            callchain=[IN_USER, *frames], branch_stack=[branch(*entry) for entry in branches],
            raw=b"Z" * 9 * n, stack_user=b"Z" * 24 * (n - 1), aux=b"Z" * 16 * n, regs_user=n == 1,
            regs_intr=n == 2, transaction=FILLER, data_page_size=4096, code_page_size=4096)
        expected.append(shown | dict(event="loads", time_ns=recording.time, brstack=branches,
                                     callchain=["server+0x1100", "server+0x1200"][:n],
                                     frames=[[frame, "/opt/server"] for frame in frames],
                                     ins_lat=300 + n, cgroup="/system.slice/db.service"))
    return recording, expected


@pytest.mark.parametrize("weight", ["weight", "weight_struct"])
def test_every_field_at_once(save, weight):
    recording, expected = every_field(weight, read_format=perfdata.READ_ID)
    file = save(recording)
    file.check_script(expected, SHOWN + ",cgroup" + ",ins_lat" * (weight == "weight_struct"))
    file.check_report(expected, "tid,cpu,cgroup")
    names = ["period", "time_ns", *SHOWN.replace("callchain", "frames").split(",")]
    assert perf.multiset(file.perf_samples(*perf.NO_NAMES), names) == perf.multiset(expected, names)


@pytest.mark.parametrize("without", [
    "identifier", "id", "stream_id", "period", "read", "raw", "regs_user", "stack_user",
    "transaction", "regs_intr", "data_page_size", "code_page_size", "aux"])
def test_every_field_but_one(save, without):
    recording, expected = every_field("weight_struct", without, read_format=perfdata.READ_ID)
    save(recording).check_script(expected, SHOWN + ",cgroup,ins_lat")


@pytest.mark.parametrize("attr", [
    dict(read_format=0), dict(read_format=0b10111), dict(read_format=0b11111),
    dict(read_format=0b01100), dict(registers=2**64 - 1),
    dict(branch_sample_type=perfdata.BRANCH_ANY | perfdata.BRANCH_HW_INDEX),
    dict(branch_sample_type=perfdata.BRANCH_HW_INDEX | perfdata.BRANCH_COUNTERS),
], ids=lambda attr: "{}={:#x}".format(*next(iter(attr.items()))))
def test_fields_whose_size_the_attr_decides(save, attr):
    recording, expected = every_field("weight", **attr)
    save(recording).check_script(expected, SHOWN)


def two_events(**options):
    """Rounds of samples of two events with different fields, and what they hold."""
    loads = Event("cpu/mem-loads,ldlat=30/P", MEMORY_FIELDS, type=4, config=0x1cd, precise_ip=2)
    cycles = Event("cycles:u", BASIC_FIELDS + " callchain")
    recording, expected, choose = server(loads, cycles, **options), [], random.Random(1).randrange
    for n in range(600):
        event = (loads, cycles)[n % 3 == 0]
        values = dict(pid=PID, ip=CODE + choose(0x1000), cpu=choose(8), period=1 + choose(5000),
                      weight=choose(500) if event is loads else 0)
        recording.sample(event, **values, addr=choose(2**40), data_src=L1_LOAD)
        expected.append(values | dict(event=event.name, time_ns=recording.time, comm="server",
                                      symbol_iaddr=f"server+{values['ip'] - CODE + 0x1000:#x}"))
        if n % 250 == 0:
            recording.round()
    return recording, expected


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("compression, piece_size", [
    (None, 0), (COMPRESSED, 60000), (COMPRESSED2, 60000), (COMPRESSED, 61), (COMPRESSED2, 61)])
def test_containers(save, pipe, compression, piece_size):
    recording, expected = two_events()
    file = save(recording, pipe=pipe, compression=compression, piece_size=piece_size)
    file.check_report(expected, "comm,cpu,symbol_iaddr")
    file.check_script(expected, "ip,cpu")


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("size", [64, 80, 112, 136, 144, 256])
def test_attr_sizes(save, size, pipe):
    recording, expected = two_events(attr_size=size)
    save(recording, pipe=pipe).check_report(expected, "comm,cpu,symbol_iaddr")


@pytest.mark.parametrize("compression", [None, COMPRESSED])
def test_perf_reads_the_same_from_the_writer(save, compression):
    recording, expected = two_events()
    names = "event", "time_ns", "comm", "ip", "cpu", "period", "weight"
    found = save(recording, compression=compression).perf_samples(*perf.NO_NAMES)
    assert perf.multiset(found, names) == perf.multiset(expected, names)


@pytest.mark.parametrize("command", ["report", "script"])
def test_a_pipe_that_arrives_in_scraps(memtrace, save, spawn, command):
    file = save(two_events()[0], pipe=True, compression=COMPRESSED2)
    scraps = spawn("dd", f"if={file.path}", "bs=7", "status=none")
    assert memtrace.run(command, "-i", "-", "-F", "period,cpu", stdin=scraps.stdout).stdout.count(
        "\n") == file.run(command, "-F", "period,cpu").stdout.count("\n") > 8


def test_a_file_as_standard_input(memtrace, save):
    recording, expected = two_events()
    with save(recording).path.open() as stream:
        result = memtrace.run("report", "-i", "-", "--format", "json", "-s", "cpu", stdin=stream)
    assert totals(perf.rows_of(checked_report(result.stdout)), "event", "cpu") == \
        totals(expected, "event", "cpu")


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
def test_unknown_records_and_features_are_skipped(save, pipe):
    recording = server()
    recording.features[200] = b"Z" * 24
    for kind in 40, 120:
        recording.add(kind, b"Z" * 40)
        repeat(recording, 2)
    assert save(recording, pipe=pipe).counts("dso") == {"server": 4}


def test_tracing_data_follows_its_record_in_a_pipe(save):
    recording = server()
    recording.add(66, recording.pack("I4x", 64))
    recording.records.append(b"Z" * 64)
    repeat(recording, 2)
    assert save(recording, pipe=True).counts("dso") == {"server": 2}


# Events and their arithmetic

def test_dummy_events_are_left_out_and_other_empty_ones_kept(save):
    dummy, used, unused = Event("dummy:HG", type=1, config=9), Event("cycles"), Event("branches")
    recording = server(dummy, used, unused)
    repeat(recording, 2, used)
    events = save(recording).report("dso")["events"]
    assert [(event["name"], event["samples"]) for event in events] == [("cycles", 2),
                                                                       ("branches", 0)]


def test_a_recording_without_samples(save):
    file = save(server())
    assert [event["rows"] for event in file.report("dso")["events"]] == [[]]
    assert file.run("script").stdout == ""
    file.run("report")


def test_overhead_is_the_share_of_period(save):
    recording = server(Event(freq=True))
    repeat(recording, 1, cpu=0, period=3 * 2**40)
    repeat(recording, 4, cpu=1, period=2**38)
    found = [(row["cpu"], row["overhead"], row["period"]) for row in save(recording).rows("cpu")]
    assert found == [(0, 75, 3 * 2**40), (1, 25, 2**40)]


def test_overhead_of_memory_samples_is_the_share_of_weight(save):
    recording = server(Event("loads", MEMORY_FIELDS, type=4))
    repeat(recording, 10, data_src=L1_STORE, weight=0, period=10**6)
    repeat(recording, 6, data_src=L1_LOAD, weight=5)
    repeat(recording, 1, data_src=L3_LOAD, weight=60)
    repeat(recording, 1, data_src=L3_LOAD, weight=100)
    found = save(recording).rows("op,mem", "-F", "+local_weight")
    assert [(row["op"], row["mem"], row["overhead"], row["weight"]) for row in found] == [
        ("load", "L3 hit", 80, 160), ("load", "L1 hit", 15, 30), ("store", "L1 hit", 5, 0)]
    assert [row["local_weight"] for row in found[:2]] == [80, 5]


def test_a_weight_beyond_32_bits(save):
    recording = server(Event("loads", MEMORY_FIELDS, type=4))
    repeat(recording, 2, data_src=L1_LOAD, weight=2**32 + 5)
    assert [row["weight"] for row in save(recording).rows("mem")] == [2**33 + 10]


def test_script_decodes_data_src_as_the_report_does(save):
    recording = server(Event("loads", MEMORY_FIELDS, type=4))
    for data_src in L3_LOAD, LOCKED_LOAD, REMOTE_HITM, L1_STORE, 0x1e05080021:
        repeat(recording, 1, data_src=data_src, weight=7)
    file, keys = save(recording), "op,mem,snoop,tlb,locked,blocked"
    lines = file.script("event,period,weight,data_src")
    assert [(line["op"], line["snoop"], line["locked"]) for line in lines] == [
        ("load", "None", "No"), ("lock", "None", "Yes"), ("load", "HitM", None),
        ("store", None, None), (None, None, None)]
    file.check_report(lines, keys)
    first = file.run("script", "-F", "data_src").stdout.splitlines()[0]
    assert f"{L3_LOAD:x}" in first and "L3 hit" in first and "L1 or L2 hit" in first


def test_script_s_time(save):
    recording = server()
    repeat(recording, 1, time=1730404_111246458)
    (line,) = save(recording).script("time")
    assert line["time_ns"] == 1730404_111246458
    assert line["time"] == pytest.approx(1730404.111246458, abs=1e-6)


def test_members_of_a_group_get_what_they_counted_since_the_last_sample(save):
    group = dict(fields=BASIC_FIELDS + " read", read_format=perfdata.READ_GROUP | perfdata.READ_ID)
    leader, member = Event("cycles", **group), Event("cache-misses", config=3, period=0, **group)
    recording = server(leader, member)
    recording.group(leader, 2)
    for cpu, (cycles, misses) in enumerate([(1000, 7), (2010, 7), (3000, 30)]):
        repeat(recording, 1, cpu=cpu, read={leader: cycles, member: misses})
    assert totals(save(recording).rows("cpu"), "event", "cpu") == {
        ("cycles", 0): (1, 1000, 0), ("cycles", 1): (1, 1010, 0), ("cycles", 2): (1, 990, 0),
        ("cache-misses", 0): (1, 7, 0), ("cache-misses", 2): (1, 23, 0)}


def test_losses_by_event_and_cause(save):
    first, second = Event("cycles"), Event("instructions", config=1)
    recording = server(first, second)
    recording.lost(5, first)
    recording.lost_samples(2, event=second)
    recording.lost(6, first)
    repeat(recording, 1)
    events = save(recording).report("dso")["events"]
    assert [{cause: count for cause, count in event["lost"].items() if count}
            for event in events] == [{"ring_full": 11}, {"dropped": 2}]


@pytest.mark.parametrize("key, flag", [
    ("cpu", "--sample-cpu"), ("cgroup", "--all-cgroups"), ("symbol_daddr", "-d"),
    ("dcacheline", "-d"), ("variable", "-d")])
@pytest.mark.parametrize("command, option", [("report", "-s"), ("script", "-F")])
def test_a_key_that_was_not_recorded_names_perf_s_flag(save, command, option, key, flag):
    recording = server(Event(fields="ip tid time period"))
    repeat(recording, 1)
    result = save(recording).run(command, option, key, status=1)
    assert re.search(f" {flag}\\b", result.stderr) and result.stdout == ""


def test_samples_with_nothing_but_an_ip(save):
    recording = Recording(Event(fields="ip", period=4000, sample_id_all=False))
    repeat(recording, 3)
    assert totals(save(recording).rows("symbol_iaddr"), "symbol_iaddr") == {
        (hex(CODE),): (3, 12000, 0)}


# Address spaces over time

def test_records_are_taken_in_the_order_of_their_times(save):
    """A round holds each CPU's records in turn, and can hold some older than the last round's."""
    recording = Recording()
    repeat(recording, 1, cpu=0, time=300)
    repeat(recording, 1, cpu=0, time=700)
    recording.comm(PID, "first", exec=True, cpu=1, time=100)
    recording.mmap(PID, CODE, 0x1000, "/opt/first", cpu=1, time=200)
    recording.round()
    repeat(recording, 1, cpu=0, time=900)
    repeat(recording, 1, cpu=1, time=400)
    recording.comm(PID, "second", exec=True, cpu=1, time=500)
    recording.mmap(PID, CODE, 0x1000, "/opt/second", cpu=1, time=600)
    recording.round()
    repeat(recording, 1, cpu=1, time=800)
    recording.round()
    file = save(recording)
    assert [(line["time_ns"], line["comm"], line["dso"]) for line in file.script("time,comm,dso")] \
        == [(time, name, name) for name, times in (("first", (300, 400)),
                                                   ("second", (700, 800, 900))) for time in times]
    assert file.counts("comm,dso") == {("first", "first"): 2, ("second", "second"): 3}


@pytest.mark.parametrize("rounds", [0, 20])
def test_many_cpus_while_a_library_is_swapped(save, rounds):
    recording, expected, choose = server(), [], random.Random(2).randrange
    rings, library = [[] for _ in range(8)], "server"
    head, recording.records = recording.records, []
    for n in range(4000):
        cpu = choose(8)
        if choose(20) == 0:
            library = f"lib{choose(5)}.so"
            recording.mmap(PID, CODE, 0x1000, f"/opt/{library}", cpu=cpu)
        else:
            repeat(recording, 1, cpu=cpu)
            expected.append(dict(event="cycles", time_ns=recording.time, period=1000, cpu=cpu,
                                 dso=library))
        rings[cpu].append(recording.records.pop())
        # perf empties one ring after another, while the others go on filling.
        if rounds and n % (4000 // rounds // 8) == 0:
            turn = n // (4000 // rounds // 8) % 8
            head += rings[turn] + [recording.framed(perfdata.FINISHED_ROUND)] * (turn == 7)
            rings[turn] = []
    recording.records = head + sum(rings, [])
    file = save(recording)
    file.check_report(expected, "cpu,dso")
    file.check_script(expected, "cpu,dso")


def test_a_sample_later_than_its_round_is_still_counted(save):
    recording = server()
    early = recording.tick()
    for _ in range(4):
        repeat(recording, 1)
        recording.round()
    repeat(recording, 1, time=early)
    assert save(recording).counts("comm,dso") == {("server", "server"): 5}


def test_a_child_keeps_the_mappings_and_name_that_it_was_born_with(save):
    recording = server()
    recording.fork(11, PID)
    recording.mmap(PID, CODE, 0x1000, "/opt/later.so")
    recording.comm(PID, "renamed")
    repeat(recording, 1)
    repeat(recording, 2, pid=11)
    recording.exit(PID)
    repeat(recording, 3, pid=11)
    assert save(recording).counts("pid,comm,dso") == {(PID, "renamed", "later.so"): 1,
                                                      (11, "server", "server"): 5}


def test_a_reused_pid_is_a_new_process(save):
    recording = server()
    recording.comm(20, "shell", exec=True)
    recording.mmap(20, 0x800000, 0x1000, "/opt/shell")
    repeat(recording, 1)
    recording.exit(PID)
    recording.fork(PID, 20)
    repeat(recording, 2)
    repeat(recording, 3, ip=0x800000)
    recording.comm(PID, "client", exec=True)
    recording.mmap(PID, CODE, 0x1000, "/opt/client")
    repeat(recording, 4)
    assert save(recording).counts("comm,dso") == {
        ("server", "server"): 1, ("shell", None): 2, ("shell", "shell"): 3, ("client", "client"): 4}


def test_a_process_is_sampled_after_its_exit_and_outlives_its_first_thread(save):
    recording = server()
    recording.kernel()
    recording.fork(PID, PID, tid=11)
    recording.comm(PID, "worker", tid=11)
    recording.exit(PID)
    repeat(recording, 1, ip=TEXT)
    for _ in range(5):
        recording.round()
        repeat(recording, 1, tid=11, time=recording.tick() + 60 * 10**9)
    assert save(recording).counts("tid,comm,dso") == {(PID, "server", KERNEL): 1,
                                                      (11, "worker", "server"): 5}


def test_a_mapping_in_the_middle_of_another(save):
    recording = server()
    recording.mmap(PID, CODE + 0x4000, 0x1000, "/opt/patch.so", 0x9000, kind=perfdata.MMAP)
    for offset in 0x3fff, 0x4000, 0x4fff, 0x5000, 0xffff, 0x10000:
        repeat(recording, 1, ip=CODE + offset)
    assert [line["symbol_iaddr"] for line in save(recording).script("symbol_iaddr")] == [
        "server+0x4fff", "patch.so+0x9000", "patch.so+0x9fff", "server+0x6000", "server+0x10fff",
        "0x410000"]


def test_what_is_unknown_is_null(save):
    recording = server()
    repeat(recording, 1, pid=99)
    assert save(recording).counts("pid,comm,dso,symbol") == {(99, None, None, None): 1}


def test_a_guest_s_addresses_are_not_the_host_s(save):
    recording = server()
    recording.kernel()
    recording.mmap(PID, CODE, 0x1000, "/opt/in-guest", mode=perfdata.GUEST_USER)
    repeat(recording, 1)
    repeat(recording, 2, mode=perfdata.GUEST_USER)
    repeat(recording, 3, ip=TEXT, mode=perfdata.GUEST_KERNEL)
    assert save(recording).counts("dso") == {"server": 1, None: 5}


def test_data_regions_and_lines_that_processes_share(save):
    recording = server(Event("loads", MEMORY_FIELDS, type=4, mmap_data=True))
    recording.fork(11, PID)
    regions = {"[heap]": 0x1000000, "[stack]": 0x7ffc00000000, "//anon": 0x7f0000000000}
    for name, start in regions.items():
        recording.mmap(PID, start, 0x1000, name, prot="rw-")
        repeat(recording, 1, addr=start + 8, data_src=L1_LOAD)
    for pid, start in (PID, 0x7e0000000000), (11, 0x7d0000000000):
        recording.mmap(pid, start, 0x1000, "/dev/shm/queue", prot="rw-", shared=True,
                       device=(0, 25), inode=7)
        repeat(recording, 2, pid=pid, addr=start + 0x40 + pid, data_src=L1_LOAD)
    file = save(recording)
    assert file.counts("dso_daddr") == {"[heap]": 1, "[stack]": 1, "[anon]": 1, "queue": 4}
    assert sorted(row["samples"] for row in file.rows("dcacheline")) == [1, 1, 1, 4]


def test_names_with_odd_bytes(save):
    recording = server()
    recording.comm(PID, b"a\x1b[2J\n")
    repeat(recording, 1)
    file = save(recording)
    assert file.counts("comm") == {"a\x1b[2J\n": 1}
    assert file.run("script", "-F", "comm").stdout.strip() == r"a\x1b[2J\x0a"


# Names

def kallsyms(path, slide=0, modules=MODULES):
    symbols = [(TEXT + slide, "T _text"), (TEXT + slide, "T _stext"),
               (TEXT + slide + 0x1000, "T first"), (TEXT + slide + 0x2000, "t second"),
               (TEXT + slide + 0x3000, "T _etext"), (modules, "t send\t[fast_net]"),
               (modules + 0x100, "t receive\t[fast_net]"), (modules + 0x200, "t poll\t[fast_net]"),
               (modules + 0x1000, "t mount\t[somefs]"), (modules + 0x1100, "t sync\t[somefs]")]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{address:016x} {rest}\n" for address, rest in symbols))
    return path


def in_the_kernel(reference="_text"):
    recording = server()
    recording.build_id(KERNEL, "ab" * 20, perfdata.KERNEL)
    recording.kernel(reference=reference)
    recording.module(MODULES, 0x1000, "/lib/modules/6.1.0/kernel/net/fast-net.ko")
    recording.module(MODULES + 0x1000, 0x1000, "/lib/modules/6.1.0/kernel/fs/somefs.ko.xz")
    for ip in TEXT + 0x1010, TEXT + 0x2020, MODULES + 0x130, MODULES + 0x1040:
        repeat(recording, 1, ip=ip)
    return recording


KERNEL_NAMES = [(KERNEL, "first+0x10"), (KERNEL, "second+0x20"), ("[fast_net]", "receive+0x30"),
                ("[somefs]", "mount+0x40")]


def places(file, *args):
    """Each sample's dso and symbol_iaddr, on which script and report must agree."""
    lines = file.script("period,dso,symbol_iaddr", *args)
    assert file.counts("dso,symbol_iaddr", *args) == counts(lines, "dso", "symbol_iaddr")
    return [(line["dso"], line["symbol_iaddr"]) for line in lines]


def has_no_name(place):
    return re.fullmatch(rf"({re.escape(place[0])}\+)?0x[0-9a-f]+", place[1])


def test_kallsyms_names_the_kernel_and_its_modules(save, tmp_path):
    file = save(in_the_kernel())
    assert places(file, "--kallsyms", kallsyms(tmp_path / "kallsyms")) == KERNEL_NAMES
    unnamed = places(file)
    assert [dso for dso, _ in unnamed] == [dso for dso, _ in KERNEL_NAMES]
    assert all(map(has_no_name, unnamed))


@pytest.mark.parametrize("slide, reference", [(0x1e00000, "_text"), (-0x200000, "_stext")])
def test_kallsyms_of_another_boot(save, tmp_path, slide, reference):
    """Modules move apart from the kernel: here, somefs has taken fast_net's place."""
    found = places(save(in_the_kernel(reference)), "--kallsyms",
                   kallsyms(tmp_path / "kallsyms", slide, MODULES - 0x1000))
    assert found[:2] == KERNEL_NAMES[:2]
    for place, right in zip(found[2:], KERNEL_NAMES[2:], strict=True):
        assert place == right or (place[0] == right[0] and has_no_name(place))


def test_kallsyms_in_perf_s_cache(save, tmp_path):
    cached = kallsyms(tmp_path / ".debug" / KERNEL / ("ab" * 20) / "kallsyms")
    link = tmp_path / ".debug/.build-id/ab" / ("ab" * 19)
    link.parent.mkdir(parents=True)
    link.symlink_to(os.path.relpath(cached.parent, link.parent))
    assert places(save(in_the_kernel())) == KERNEL_NAMES


@pytest.mark.parametrize("option", ["--kallsyms", "--symfs"])
def test_a_source_of_names_that_is_missing_is_told(memtrace, save, tmp_path, option):
    file = save(in_the_kernel())
    command = memtrace.command("report", "-i", file.path, option, tmp_path / "gone")
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode in (0, 1) and str(tmp_path / "gone") in result.stderr


@pytest.mark.parametrize("identity", ["another build id", "no build id"])
def test_a_foreign_kernel_gets_no_names_from_this_one(save, identity):
    with open("/proc/kallsyms") as symbols:
        start = next(int(line.split()[0], 16) for line in symbols if line.endswith(" _text\n"))
    if identity == "another build id":
        recording = server(hostname=os.uname().nodename, osrelease=os.uname().release)
        recording.build_id(KERNEL, "ab" * 20, perfdata.KERNEL)
    else:
        recording = server()
    recording.kernel(start)
    repeat(recording, 1, ip=start + 0x100000)
    assert places(save(recording)) == [(KERNEL, hex(start + 0x100000))]


def test_a_bpf_program_is_named_while_it_is_loaded(save):
    recording = server()
    recording.kernel()
    for name in "bpf_prog_1_first", "bpf_prog_2_second":
        recording.ksymbol(MODULES, 0x100, name)
        repeat(recording, 1, ip=MODULES + 8)
        recording.ksymbol(MODULES, 0x100, name, unregister=True)
    repeat(recording, 1, ip=MODULES + 8)
    assert [name for _, name in places(save(recording))] == [
        "bpf_prog_1_first+0x8", "bpf_prog_2_second+0x8", hex(MODULES + 8)]


def test_a_callchain_from_the_kernel_into_a_program(save, tmp_path):
    recording = server(Event(fields=BASIC_FIELDS + " callchain"))
    recording.kernel()
    repeat(recording, 1, ip=TEXT + 0x2020,
           callchain=[IN_KERNEL, TEXT + 0x2020, TEXT + 0x1010, IN_USER, CODE + 5, CODE + 0x105])
    (line,) = save(recording).script("callchain", "--kallsyms", kallsyms(tmp_path / "kallsyms"))
    assert line["callchain"] == ["first+0x10", "server+0x1005", "server+0x1105"]


@pytest.mark.parametrize("where, build_id, named", [
    ("header", "c0" * 20, True), ("mmap", "c0" * 20, True), ("pipe", "c0" * 20, True),
    ("header", "c0" * 8, True), ("header", "c0" * 19 + "c1", False),
    ("mmap", "c0" * 19 + "c1", False), ("nowhere", "c0" * 20, False)])
def test_a_foreign_file_is_named_by_its_build_id_alone(save, build, where, build_id, named):
    """The path exists here. Where no build id is recorded, the inode matches by chance."""
    program = build("statics_main.c", WORKLOADS / "statics.c",
                    "-Wl,--build-id=0x" + "c0" * (len(build_id) // 2))
    status = program.stat()
    offset = objdump.symbol(program, "own_touch_data").address - objdump.code_bias(program) + 4
    recording = server()
    if where in ("header", "pipe"):
        recording.build_id(str(program), build_id)
    recording.mmap(PID, CODE, 0x10000, str(program), build_id=build_id * (where == "mmap"),
                   device=(os.major(status.st_dev), os.minor(status.st_dev)), inode=status.st_ino)
    repeat(recording, 1, ip=CODE + offset)
    assert places(save(recording, pipe=where == "pipe")) == [
        (program.name, "own_touch_data+0x4" if named else f"{program.name}+{offset:#x}")]


# What is refused, or read in part

def traced(kind, pmu, samples):
    trace, cycles = Event(f"{pmu}//", type=8), Event("cycles")
    recording = server(trace, cycles) if samples else server(trace)
    recording.pmus(**{pmu: 8})
    repeat(recording, samples, cycles)
    # The trace's bytes would pass for samples.
    recording.trace(kind, recording.records[-1] * 4)
    repeat(recording, samples, cycles)
    return recording


TRACES = [(perfdata.ARM_SPE, "arm_spe_0", "Arm SPE"), (perfdata.INTEL_PT, "intel_pt", "Intel PT")]


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("kind, pmu, name", TRACES)
def test_a_trace_is_refused_or_skipped_by_name(save, kind, pmu, name, pipe):
    for command in "report", "script":
        result = save(traced(kind, pmu, 0), pipe=pipe).run(command, status=1)
        assert name in result.stderr and result.stdout == ""
    report = save(traced(kind, pmu, 3), pipe=pipe).report("dso")
    assert counts(perf.rows_of(report), "event", "dso") == {("cycles", "server"): 6}
    assert name in report["warnings"]


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("command", ["report", "script"])
def test_the_other_byte_order_is_refused_by_name(save, command, pipe):
    result = save(two_events(byte_order=">")[0], pipe=pipe).run(command, status=1)
    assert re.search("big-endian|byte order", result.stderr) and result.stdout == ""


def test_a_sample_field_from_the_future_is_refused(save):
    recording = server()
    repeat(recording, 1)
    file, attr = save(recording), recording.attr(recording.events[0])
    # The last byte of sample_type.
    file.path.write_bytes(file.path.read_bytes().replace(attr, attr[:31] + b"\x01" + attr[32:]))
    assert "field" in file.run("report", status=1).stderr


@pytest.mark.parametrize("compression", [None, COMPRESSED, COMPRESSED2])
@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
def test_a_cut_in_the_last_round_keeps_the_earlier_ones(save, pipe, compression):
    recording, expected = two_events()
    file = save(recording, pipe=pipe, compression=compression)
    data = file.path.read_bytes()
    file.path.write_bytes(data[:data.rindex(recording.framed(perfdata.FINISHED_ROUND)) + 20])
    report = file.report("cpu")
    assert totals(perf.rows_of(report), "cpu") == totals(expected[:501], "cpu")
    assert file.path.name in report["warnings"]


@pytest.mark.parametrize("size", [0, 4])
def test_a_record_shorter_than_its_header_is_told_and_passed_over(save, size):
    recording = server()
    repeat(recording, 3)
    recording.records.append(recording.pack("IHH", perfdata.SAMPLE, 0, size))
    repeat(recording, 3)
    report = save(recording).report("dso")
    assert report["events"][0]["samples"] == 6 and "synthetic.data" in report["warnings"]


@pytest.mark.parametrize("damage", ["an unknown event", "a callchain beyond its end"])
def test_a_damaged_sample_is_told_and_not_counted(save, damage):
    recording = server(Event(fields=BASIC_FIELDS + " callchain"), Event("branches"))
    repeat(recording, 3)
    if damage == "an unknown event":
        repeat(recording, 1, identifier=999)
    else:
        recording.records.append(recording.records[-1][:-8] + recording.words(2**61))
    report = save(recording).report("dso")
    assert [event["samples"] for event in report["events"]] == [3, 0] and report["warnings"]


# Streaming

@pytest.mark.real_cpu("it reads half a million samples")
@pytest.mark.parametrize("command, view, pipe", [
    ("report", ("-s", "comm,symbol,mem,dcacheline"), False), ("report", (), True),
    ("script", ("-F", "tid"), False)])
def test_memory_does_not_grow_with_the_file(memtrace, build, long_files, command, view, pipe):
    # ASan would hold on to what is freed.
    prefix = ("env", "ASAN_OPTIONS=quarantine_size_mb=0", build("peak_memory.c"))
    small, large = (int(memtrace.run(command, "-i", path, *view, prefix=prefix).stderr.split()[-1])
                    for path in long_files[pipe])
    assert large - small < 4000, "kilobytes"


@pytest.fixture(scope="module")
def long_files(tmp_path_factory):
    """By `pipe`: files of 100,000 and 400,000 samples, 24 MB apart, with the same keys."""
    recording = server(Event("loads", MEMORY_FIELDS, type=4))
    for n in range(1000):
        repeat(recording, 1, ip=CODE + n % 50, addr=0x1000000 + n * 64, data_src=L1_LOAD, weight=n)
    head, block = recording.records[:2], bytearray(b"".join(recording.records[2:]))
    words, folder = memoryview(block).cast("Q"), tmp_path_factory.mktemp("long")
    files, recording.records = {False: [], True: []}, head
    for n in range(1, 401):
        # A record is ten words, and the fifth is its time.
        words[4::10] = memoryview(recording.words(*range(n * 10**10, n * 10**10 + 1000))).cast("Q")
        recording.records.append(bytes(block))
        recording.round()
        if n in (100, 400):
            for pipe in files:
                files[pipe].append(recording.write(Path(folder, f"{n}-{pipe}.data"), pipe=pipe))
    return files
