"""daemon_cost.py MEMTRACE [MINUTES [-g]]: what the daemon costs with its defaults, on busy CPUs.

Its target is a cgroup that keeps every CPU busy: with Python and Perl servers, and then with a
build beside them. It also listens, to tell its own account.
"""
import os
import re
import statistics
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from containers import Engine, new_id, wait_until  # noqa: E402
from daemon import sql  # noqa: E402
from harness import ROOT, output_of  # noqa: E402
from procfs import task_stat  # noqa: E402

CPUS = os.cpu_count()
SERVERS = (
    ("/usr/bin/python3", "-c", "import json, random\nd = {i: str(i) for i in range(10**6)}\n"
     "while 1: json.loads(json.dumps([d[random.randrange(10**6)] for _ in range(999)]))"),
    ("perl", "-e", "my %h; $h{int rand 1e6}++ while 1"),
)
BUILD = ("sh", "-c", "while :; do for file in user/hist/*.c user/analysis/*.c; do "
         "gcc -O2 -g -D_GNU_SOURCE -Iuser -Iinclude -c $file -o /dev/null; done; done")
PROBE_HZ = 100


def interrupt_cost(memtrace, work):
    """The seconds that a spinning program loses to one sample, BPF included."""
    output_of("gcc", "-O2", ROOT / "tests/bench/lost_time.c", "-o", work / "lost_time")
    spin, costs = ("taskset", "-c", CPUS - 1, work / "lost_time", 2), []
    for _ in range(7):
        sampled = output_of(memtrace, "-e", "stall", "--freq", PROBE_HZ, "--report-file",
                            os.devnull, "--", *spin)
        costs.append((float(sampled) - float(output_of(*spin))) / PROBE_HZ)
    return statistics.median(costs), min(costs), max(costs)


def cpu_seconds(pid):
    """With that of the children that it has reaped."""
    return task_stat(pid).all_ticks / os.sysconf("SC_CLK_TCK")


def peak_mb(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024e-6


def metrics(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return {name.removeprefix("memtrace_"): float(value) for name, value in re.findall(
            r"^(memtrace_.*) (\S+)$", answer.read().decode(), re.MULTILINE)}


def cost_parts(figures):
    return {part: figures[f'cost_seconds_total{{part="{part}"}}']
            for part in ("interrupts", "bpf", "records", "daemon")}


def run_daemon(memtrace, engine, work, minutes, per_interrupt, options):
    with (work / "log").open("w") as log:
        daemon = engine.spawn(memtrace, "daemon", "--store", work / "host.db", "--cgroup",
                              engine.top, "--listen", 0, *options, stderr=log)
    started = time.time()
    url = wait_until(lambda: re.search(r"http://\S+", (work / "log").read_text()), "it listened")
    for minute in range(1, minutes + 1):
        # Just after each window's end.
        time.sleep(62 - time.time() % 60)
        figures = metrics(url[0].rstrip("/") + "/metrics")
        print(f"minute {minute}: {figures['cost_ratio']:.3%}, then "
              f"{figures['sampling_frequency_hertz']:.0f} Hz; "
              f"{figures['resident_memory_bytes'] / 1e6:.1f} MB", flush=True)
    whole, told = (time.time() - started) * CPUS, cost_parts(figures)
    seen = {"interrupts and bpf": figures["interrupts_total"] * per_interrupt,
            "records (as told)": told["records"], "daemon": cpu_seconds(daemon.pid)}
    for title, parts in (("measured", seen), ("its own account", told)):
        print(f"CPU, {title}: {sum(parts.values()) / whole:.3%} (goal 0.2%):",
              ", ".join(f"{part} {seconds / whole:.3%}" for part, seconds in parts.items()))
    peak, mapped = peak_mb(daemon.pid), figures["mapped_memory_bytes"] / 1e6
    print(f"peak resident: {peak:.1f} MB, of which maps up to {mapped:.1f} (goal 32 with maps); "
          f"all maps and rings: {figures['map_memory_bytes'] / 1e6:.1f} MB")
    daemon.terminate()
    daemon.wait()
    (samples,), = sql(work / "host.db", "SELECT (SELECT sum(samples) FROM code_rows) + "
                      "(SELECT sum(samples) FROM other_rows)")
    size = (work / "host.db").stat().st_size
    print(f"store: {size / 1e6:.2f} MB for {samples} samples, before any roll-up")


def main(memtrace, minutes=4, *options):
    with tempfile.TemporaryDirectory() as directory:
        cost, least, most = interrupt_cost(memtrace, Path(directory))
        print(f"one sample takes {cost * 1e6:.1f} us ({least * 1e6:.1f} to {most * 1e6:.1f})")
        for name, loads in (("servers", SERVERS), ("build", (*SERVERS, BUILD))):
            print(f"-- {name}")
            with closing(Engine(Path(directory, name))) as engine:
                for number in range(max(CPUS, len(loads))):
                    engine.spawn(*engine.within(f"docker-{new_id()}.scope"),
                                 *loads[number % len(loads)], cwd=ROOT)
                run_daemon(memtrace, engine, engine.directory, int(minutes), cost, options)


if __name__ == "__main__":
    main(*sys.argv[1:])
