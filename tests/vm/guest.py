"""The checks that change or sample a whole machine. test_guest.py runs them inside QEMU.

Emulation delivers interrupts between translated blocks, so nothing here judges which instruction
`stall` blames.
"""
import json
import os
import re
from pathlib import Path

from harness import output_of, rows, samples
from live import FAULTS, Live, accounted, go, nobody_with, work
from vm.checks import CPUS, PROGRAMS, Machine, memtrace, on_cpu, register, setting

PAGES = PROGRAMS / "pages"
FILL = PROGRAMS / "host_fill"


def check(function):
    register(function.__name__, function, Machine("amd", "preempt=full"))


@check
def doctor_passes_without_tracefs(spawn):
    assert not re.search("tracefs|debugfs", Path("/proc/mounts").read_text())
    text = memtrace.run("doctor").stdout
    for name in ("privileges", "BTF", "kernel names", "stall", "faults", "auto"):
        assert re.search(rf"^  {name} +yes ", text, re.M), text


@check
def stall_counts_and_names(spawn):
    target = spawn.ready(FILL)
    live = Live(memtrace, spawn, "-p", target.pid, "-s", "symbol,dso,op,variable")
    go(target)
    event = live.event()
    assert event["name"] == "stall" and event["expected_samples"] >= 400
    assert abs(accounted(event) - event["expected_samples"]) <= 2
    assert samples(event, symbol="fill", dso="host_fill", op="store", variable="canvas") >= 50
    assert event["lost"]["table_full"] == event["lost"]["ring_full"] == 0


@check
def all_cpus_sees_every_process(spawn):
    old = spawn.ready(*on_cpu(0), PAGES, "-w", 700)
    live = Live(memtrace, spawn, "-a", "-e", "stall,faults", "-s", "pid,comm,symbol,cpu")
    work(old)
    new = spawn(*on_cpu(2), PAGES, 900)
    assert new.wait() == 0
    stall, faults = live.interrupt().report()["events"]
    assert samples(faults, pid=old.pid, comm="pages", symbol="touch", cpu=0) == 700
    assert samples(faults, pid=new.pid, comm="pages", symbol="touch", cpu=2) == 900
    assert accounted(faults) == faults["expected_samples"]
    assert rows(stall, pid=new.pid, symbol=re.compile(".*(fault|page).*"))
    assert not rows(stall, pid=0), "idle time is left out"


@check
def cgroups_made_during_the_run_have_names(spawn):
    target = spawn.ready(PAGES, "-w", 2000)
    live = Live(memtrace, spawn, "-a", *FAULTS, "-s", "cgroup,symbol")
    group = Path("/sys/fs/cgroup/shop/web")
    group.mkdir(parents=True)
    (group / "cgroup.procs").write_text(str(target.pid))
    work(target)
    assert samples(live.interrupt().event(), cgroup="/shop/web", symbol="touch") == 2000


@check
def cpu_list_sees_only_those_cpus(spawn):
    targets = [spawn.ready(*on_cpu(cpu), PAGES, "-w", 500) for cpu in range(CPUS)]
    live = Live(memtrace, spawn, "-C", "0,2", *FAULTS, "-s", "pid,symbol,cpu")
    for target in targets:
        work(target)
    event = live.interrupt().event()
    assert [samples(event, pid=target.pid, symbol="touch") for target in targets] == [500, 0, 500]
    assert {row["cpu"] for row in event["rows"]} == {0, 2}


@check
def offline_cpu_is_left_out_or_named(spawn):
    with setting("/sys/devices/system/cpu/cpu1/online", 0):
        for target in (["-a"], []):
            event = faults_on_last_cpu(spawn, target)
            assert samples(event, symbol="touch", cpu=2) == 600
        message = memtrace.run("-C", 1, "-d", 1, status=1).stderr
        assert re.fullmatch(r"memtrace: .*CPU 1.*offline.*\n", message), message


def faults_on_last_cpu(spawn, target):
    pages = spawn.ready(*on_cpu(CPUS - 1), PAGES, "-w", 600)
    live = Live(memtrace, spawn, *(target or ["-p", pages.pid]), *FAULTS, "-s", "symbol,cpu")
    work(pages)
    return live.interrupt().event()


@check
def hidden_kernel_addresses_cost_only_kernel_names(spawn):
    with setting("/proc/sys/kernel/kptr_restrict", 2):
        report = memtrace.report("-e", "stall,faults", "-s", "symbol,symbol_iaddr,dso", "--",
                                 PAGES, 5000)
    stall, faults = report["events"]
    assert samples(faults, symbol="touch") == 5000
    assert stall["kernel_samples"] > 0
    assert samples(stall, dso="[kernel.kallsyms]", symbol=None) == stall["kernel_samples"]
    assert any("kptr_restrict" in note for note in report["notes"])


@check
def paranoid_3_admits_root(spawn):
    with setting("/proc/sys/kernel/perf_event_paranoid", 3):
        event = memtrace.event(*FAULTS, "-s", "symbol", "--", PAGES, 300)
    assert samples(event, symbol="touch") == 300


@check
def paranoid_3_is_named_when_it_refuses_capabilities(spawn):
    with setting("/proc/sys/kernel/perf_event_paranoid", 3):
        result = memtrace.run("--", PAGES, 300, prefix=nobody_with("bpf", "perfmon"), status=1)
    assert re.fullmatch(r"memtrace: .*kernel\.perf_event_paranoid.*\n", result.stderr)


@check
def paranoid_2_admits_capabilities_without_locked_memory(spawn):
    with setting("/proc/sys/kernel/perf_event_paranoid", 2):
        event = memtrace.event(*FAULTS, "-s", "symbol", "--", PAGES, 300,
                               prefix=("prlimit", "--memlock=0", *nobody_with("bpf", "perfmon")))
    assert samples(event, symbol="touch") == 300


@check
def module_code_has_its_names(spawn):
    """The working directory is shared through the 9p modules, and its attributes not cached."""
    def sampled():
        live = Live(memtrace, spawn, "-p", os.getpid(), "-s", "dso,symbol")
        for _ in range(1500):
            os.statvfs(".")
        return rows(live.interrupt().event(), dso="[9pnet]", symbol=re.compile("p9.*"))

    # A run has about five samples there, and now and then none.
    assert any(sampled() for _ in range(6))


@check
def kernel_functions_are_annotated(spawn):
    """BPF has read the instructions of the report, and /proc/kcore gives those of the listing."""
    view = ("--format", "json", "--dsos", "[kernel.kallsyms]")
    live = json.loads(memtrace.run("annotate", *view, "--limit", 8, "-e", "stall", "-o",
                                   "/run/kernel.db", "--", PAGES, 10000).stdout)["functions"]
    stored = json.loads(memtrace.run("annotate", *view, "--limit", 8, "/run/kernel.db").stdout)
    assert stored["functions"] == live
    lines = {f"{function['symbol']}+{line['offset']:#x}": line
             for function in live for line in function["lines"]}
    (event,) = json.loads(memtrace.run("report", *view, "/run/kernel.db").stdout)["events"]
    both = [(row["insn"], lines[row["symbol_iaddr"]]["text"]) for row in event["rows"]
            if row["insn"] and row["symbol_iaddr"] in lines]
    assert both and all(text.startswith(insn) for insn, text in both)
    assert all(line["text"] for line in lines.values())
    assert any(not line["samples"] for line in lines.values())
    assert any(re.fullmatch(r"call [a-z_]\w*", line["text"]) for line in lines.values())


@check
def faults_are_exact_when_memtrace_preempts_the_target(spawn):
    assert "Dynamic Preempt: full" in output_of("/run/vm/busybox", "dmesg")
    target = spawn.ready(*on_cpu(1), "nice", PAGES, "-w", 15000, 3)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-s", "symbol", prefix=on_cpu(1))
    work(target)
    event = live.interrupt().event()
    assert samples(event, symbol="touch") == 45000
    assert event["samples"] == event["expected_samples"]
