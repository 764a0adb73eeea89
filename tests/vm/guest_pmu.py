"""Checks of the test PMU itself: the traps that memtrace is said to avoid are really set."""
import errno
import subprocess
from pathlib import Path

from vm.abi import sample_type
from vm.checks import register
from vm.emulated import ATOM_CPU, DEVICES, MODULE, ON_6_1, machine_for, module_arguments, on
from vm.script import NO_ADDRESS, Sample, Script, advance, other, scratch_file

LOADS = {"config": 0x1cd, "rate": 1000, "precise_ip": 2, "sample_type": sample_type("DATA_SRC")}
POISON_ADDRESS = 0x5a5a5a5a5a58
POISON_HALF = 0xa5a5a5a5


def refusal(pmu, name, cpu=0, **fields):
    """The errno of opening this event, or 0."""
    try:
        pmu.open(name, cpu=cpu, disabled=1, **fields)
    except OSError as error:
        return error.errno
    return 0


def play(pmu, spawn, *steps):
    assert spawn(*Script(pmu, *steps).command).wait() == 0


def recording(pmu, name="cpu", **fields):
    event = pmu.open(name, cpu=0, **fields)
    event.map_ring()
    return event


def module_refuses_a_kernel_without_the_mark(spawn):
    unmarked = scratch_file()
    unmarked.write_text("quiet memtrace.guest=10\n")
    result = subprocess.run(
        ["unshare", "--mount", "/run/vm/busybox", "sh", "-c",
         'mount --bind "$0" /proc/cmdline && insmod "$@"', unmarked, MODULE, *module_arguments()],
        capture_output=True, text=True)
    assert "not permitted" in result.stderr and "insmod" in result.stderr
    assert not (DEVICES / "cpu").exists()


register(module_refuses_a_kernel_without_the_mark.__name__,
         module_refuses_a_kernel_without_the_mark, machine_for("classic"))


@on("classic")
def module_raises_each_sample_in_an_nmi(pmu, spawn):
    def nmis():
        return int(Path("/proc/interrupts").read_text().partition("NMI:")[2].split()[0])

    event, before = recording(pmu, **LOADS, wakeup_events=1), nmis()
    play(pmu, spawn, Sample(50, "scan", "table", latency=40))
    assert nmis() - before == len(event.samples()) == 50


@on("classic")
def module_batches_like_large_pebs(pmu, spawn):
    """BPF lets nothing through here, so what the ring holds has gone around it."""
    variants = [{}, {"wakeup_events": 1, "watermark": 1}, {"wakeup_events": 1}, {"freq": 1},
                {"sample_type": sample_type("DATA_SRC", "CALLCHAIN")}]
    events = [recording(pmu, **LOADS | variant) for variant in variants]
    for event in events:
        event.keep_only_address(1)
    play(pmu, spawn, Sample(64, "scan", "table", latency=40))
    assert [len(event.samples()) for event in events] == [60, 60, 0, 0, 0]


@on("classic", "ibs")
def module_poisons_what_it_does_not_fill(pmu, spawn):
    """Linux 6.12 clears the field before BPF runs. The weight's upper half stays on both."""
    fields = {"rate": 1024, "wakeup_events": 1, "sample_type": sample_type("ADDR", "WEIGHT_STRUCT")}
    event = recording(pmu, "ibs_op", **fields) if pmu.is_ibs else recording(pmu, **LOADS | fields)
    event.keep_only_address(POISON_ADDRESS if ON_6_1 else 0)
    play(pmu, spawn, Sample(5, "scan", "table", latency=40, flags=NO_ADDRESS),
         Sample(7, "scan", "table", latency=50))
    assert event.samples() == [(0, POISON_HALF << 32 | 40)] * 5


@on("sapphire", "hybrid")
def module_refuses_loads_without_their_leader(pmu, spawn):
    name = pmu.name_on(0)
    assert refusal(pmu, name, **LOADS) == errno.ENODATA
    assert refusal(pmu, name, **LOADS | {"sample_type": sample_type("ADDR")}) == 0
    cycles = pmu.open(name, cpu=0, config=0x3c, disabled=1)
    assert refusal(pmu, name, leader=cycles, **LOADS) == errno.ENODATA
    assert refusal(pmu, name, leader=cycles, config=0x8203) == 0
    assert refusal(pmu, name, leader=cycles, **LOADS) == 0


@on("hybrid")
def module_keeps_each_core_to_its_cpus(pmu, spawn):
    assert [(DEVICES / name / "cpus").read_text() for name in ("cpu_core", "cpu_atom")] == [
        "0-1\n", "2\n"]
    assert refusal(pmu, "cpu_core", cpu=ATOM_CPU, config=0x3c) == errno.ENOENT
    assert refusal(pmu, "cpu_atom", cpu=0, config=0x3c) == errno.ENOENT
    target = spawn.ready(*Script(pmu, "wait", Sample(3, "scan", "table", latency=40),
                                 Sample(4, "scan", "table", latency=40, cpu=ATOM_CPU),
                                 "wait").command)
    anywhere = pmu.open("cpu_atom", pid=target.pid, **LOADS | {"config": 0x5d0})
    anywhere.map_ring()
    advance(target)
    assert len(anywhere.samples()) == 4


@on("classic", precise=1)
def module_limits_precision_whatever_sysfs_says(pmu, spawn):
    assert (DEVICES / "cpu/caps/max_precise").read_text() == "3\n"
    assert refusal(pmu, "cpu", **LOADS) == errno.EOPNOTSUPP
    assert refusal(pmu, "cpu", **LOADS | {"precise_ip": 1}) == 0


@on("ibs")
def module_refuses_what_ibs_refuses(pmu, spawn):
    assert not (DEVICES / "ibs_op/events").exists()
    assert refusal(pmu, "ibs_op", rate=1024, precise_ip=3) == 0
    assert refusal(pmu, "ibs_op", rate=1000) == errno.EINVAL
    for what in ("user", "kernel", "hv", "idle", "host", "guest"):
        assert refusal(pmu, "ibs_op", rate=1024, **{f"exclude_{what}": 1}) == errno.EINVAL
    target = spawn.ready(*Script(pmu, "wait").command)
    assert refusal(pmu, "ibs_op", rate=1024, pid=target.pid) == (errno.EINVAL if ON_6_1 else 0)


@on("ibs-ldlat")
def module_has_the_later_rules_of_ibs(pmu, spawn):
    def refused(**fields):
        return refusal(pmu, "ibs_op", **{"rate": 1024} | fields) == errno.EINVAL

    assert refused(rate=128) and not refused(rate=1000)
    assert refused(config1=30) and refused(config1=2049) and not refused(config1=128)
    assert refused(exclude_kernel=1) and not refused(exclude_kernel=1, config2=1)


@on("ibs")
def module_runs_one_ibs_event_at_a_time(pmu, spawn):
    events = [recording(pmu, "ibs_op", rate=1024) for _ in range(2)]
    play(pmu, spawn, other(40))
    assert sum(len(event.samples()) for event in events) == 40
