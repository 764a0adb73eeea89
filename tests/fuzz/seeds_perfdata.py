"""Synthetic recordings in each form, with each command of fuzz_perfdata.c."""
from perfdata import (ARM_SPE, BASIC_FIELDS, BRANCH_ANY, BRANCH_COUNTERS, BRANCH_HW_INDEX,
                      COMPRESSED, COMPRESSED2, FIELDS, IN_KERNEL, IN_USER, MEMORY_FIELDS, MMAP,
                      READ_GROUP, READ_ID, READ_LOST, THROTTLE, Event, Recording, branch, padded)

MUTATIONS = 100
WORDS = ("[vdso]", "[stack]", "[heap]", "//anon", "/memfd:", " (deleted)", "/dev/zero", "/SYSV",
         "[kernel.kallsyms]", ".ko.xz", "/anon_hugepage", "ibs_op", "cpu_atom", "mem-stores",
         "page-faults", "/kubepods/", ".scope")
(TEXT, MEMORY_KEYS, TASK_KEYS, CSV, FOLDED, PPROF, HTML, SCRIPT, SCRIPT_JSON) = range(9)
THROUGH_PIPE = 0x80
APP, KERNEL_CODE, DRIVER = 0x400000, 0xffffffff81000100, 0xffffffffc0000000
L1_HIT, REMOTE_HITM, STORE = 0x10268100142, 0x1a26a404042, 0x68100144
EVENT_UPDATE, DEFERRED_CALLCHAIN, IN_USER_LATER = 78, 22, 2**64 - 640
CACHE_FEATURE = 20


def start(*events, **features):
    recording = Recording(*events, **features)
    recording.comm(10, "app", exec=True)
    recording.mmap(10, APP, 0x2000, "/app")
    return recording


def memory():
    loads = Event("cpu/mem-loads,ldlat=30/P", MEMORY_FIELDS + " cgroup phys_addr", type=4,
                  precise_ip=2, mmap_data=True)
    stores = Event("cpu/mem-stores/P", loads.fields, type=4, precise_ip=2)
    recording = start(loads, stores)
    recording.pmus(cpu=4)
    recording.cgroup(5, f"/system.slice/docker-{'ab' * 32}.scope")
    recording.mmap(10, 0x7000, 0x2000, "[heap]", prot="rw-")
    recording.mmap(10, 0x9000, 0x1000, "/table", prot="rw-", shared=True, device=(8, 1), inode=7)
    recording.fork(10, 10, tid=11)
    for i, (address, source) in enumerate(
            ((0x7000, L1_HIT), (0x7008, REMOTE_HITM), (0x7000, STORE), (0x9040, REMOTE_HITM))):
        recording.sample(stores if source == STORE else loads, pid=10, tid=10 + i % 2, cpu=i % 2,
                         ip=APP + 0x900 + 16 * i, addr=address, weight=30 << i, data_src=source,
                         cgroup=5, exact_ip=True)
    recording.lost(3)
    recording.lost_samples(2)
    recording.side_band(THROTTLE, recording.words(recording.time, 100, 100))
    return recording


def lives():
    recording = start(Event("page-faults", BASIC_FIELDS + " addr", type=1, config=2))
    recording.features["cmdline"] = recording.pack("I", 4) + b"".join(
        map(recording.string, ("perf", "record", "--", "app")))
    recording.features["clock_data"] = recording.pack("IIQQ", 1, 1, 17 * 10**17, 10**9)
    recording.features[CACHE_FEATURE] = recording.pack("6I", 1, 1, 2, 64, 512, 8) + b"".join(
        map(recording.string, ("Unified", "512K", "0")))
    recording.build_id("/lib.so", "12" * 20)
    recording.fork(20, 10)
    recording.mmap(20, APP + 0x1000, 0x2000, "/lib.so", kind=MMAP)
    recording.mmap(20, 0x7000, 0x1000, "//anon", prot="rwx")
    recording.round()
    recording.sample(pid=20, ip=APP + 0x1010, addr=0x7000, time=recording.time + 5000)
    recording.sample(pid=20, ip=0x7010, addr=APP)
    recording.comm(20, "other", exec=True)
    recording.mmap(20, APP, 0x1000, "/other", build_id="34" * 20)
    recording.round()
    recording.exit(20, 10)
    recording.add(EVENT_UPDATE, recording.words(2, 100) + padded("faults"))
    return recording


def stacks():
    recording = start(Event(fields=BASIC_FIELDS + " callchain", freq=True))
    recording.kernel()
    recording.module(DRIVER, 0x1000, "/modules/driver.ko")
    recording.ksymbol(DRIVER + 0x2000, 0x100, "bpf_prog_1")
    for ip in (KERNEL_CODE, DRIVER + 8, DRIVER + 0x2008):
        recording.sample(pid=10, ip=ip, callchain=(IN_KERNEL, ip, IN_USER, APP + 0x900, APP + 8))
    recording.sample(pid=10, ip=KERNEL_CODE, callchain=(IN_KERNEL, KERNEL_CODE, IN_USER_LATER, 7))
    recording.side_band(DEFERRED_CALLCHAIN, recording.words(7, 1, APP + 0x910), pid=10)
    recording.ksymbol(DRIVER + 0x2000, 0x100, "bpf_prog_1", unregister=True)
    return recording


def branches():
    recording = start(Event(fields=BASIC_FIELDS + " branch_stack"))
    for at in range(APP + 0x900, APP + 0xd00, 0x100):
        recording.sample(pid=10, ip=at, branch_stack=(branch(at + 16, at, 5), branch(at + 16, at)))
    return recording


def every_field():
    fields = " ".join(name for name in FIELDS if name != "weight")
    common = dict(read_format=READ_GROUP | READ_ID | READ_LOST,
                  branch_sample_type=BRANCH_ANY | BRANCH_HW_INDEX | BRANCH_COUNTERS)
    leader, member = Event("a", fields, **common), Event("b", fields, **common)
    recording = start(leader, member)
    recording.group(leader, 2)
    recording.sample(pid=10, ip=APP + 0x900, read={leader: 5, member: 9}, callchain=(APP + 8,),
                     branch_stack=(branch(APP, APP + 8),), stack_user=bytes(16), aux=bytes(8),
                     weight=9, ins_lat=3, data_src=L1_HIT, addr=APP)
    recording.trace(ARM_SPE, bytes(16))
    return recording


def old():
    recording = start(Event(fields="ip tid", sample_id_all=False), attr_size=64, event_desc=None)
    recording.sample(pid=10, ip=APP + 0x900)
    return recording


def make(memtrace, folder):
    forms = (dict(), dict(pipe=True), dict(compression=COMPRESSED, piece_size=200),
             dict(pipe=True, compression=COMPRESSED2, piece_size=200))
    uses = ((memory, (TEXT, MEMORY_KEYS, TASK_KEYS, CSV, HTML, SCRIPT, PPROF)),
            (lives, (TEXT, SCRIPT_JSON, HTML)), (stacks, (TEXT, FOLDED, PPROF, SCRIPT_JSON)),
            (branches, (HTML, SCRIPT_JSON)), (every_field, (TASK_KEYS, SCRIPT_JSON)),
            (old, (TEXT,)))
    for recording, commands in uses:
        # The compressed forms hide their records from mutation, so each has them only once.
        for number, command in enumerate((*commands, commands[0], commands[-1])):
            form = forms[number % 2 if number < len(commands) else 2 + number - len(commands)]
            choice = command | (THROUGH_PIPE if number % 3 == 1 else 0)
            (folder / f"{recording.__name__}-{number}").write_bytes(
                recording().to_bytes(**form) + bytes([choice]))
