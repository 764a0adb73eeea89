"""top.py MEMTRACE [SECONDS]: top's memory and CPU time, on a steady target and under churn."""
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from procfs import task_stat  # noqa: E402

READINGS = 4
TARGETS = {
    "steady": ("stall", "my %h; $h{int rand 1e5}++ while 1"),
    "churn": ("faults", "$SIG{TERM} = sub { print STDERR qq($n processes\\n); exit };"
                        "while (1) { system '/bin/true'; $n++; select undef, undef, undef, 3e-3 }"),
}


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def cpu_seconds(pid):
    return task_stat(pid).own_ticks / os.sysconf("SC_CLK_TCK")


def main(memtrace, seconds=120):
    step = float(seconds) / READINGS
    with tempfile.TemporaryDirectory() as work:
        # With -o it keeps threads and addresses, as the browser does.
        tops = {name: subprocess.Popen(
            [memtrace, "top", "-e", source, "-o", f"{work}/{name}", "--", "perl", "-e", script],
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
            for name, (source, script) in TARGETS.items()}
        sizes = {name: [] for name in tops}
        for _ in range(READINGS):
            time.sleep(step)
            for name, top in tops.items():
                sizes[name].append(f"{resident_mb(top.pid):.1f}")
        for name, top in tops.items():
            share = cpu_seconds(top.pid) / (step * READINGS)
            top.terminate()
            told = [line for line in top.communicate()[1].splitlines() if "processes" in line]
            print(f"top, {name}: {', '.join(sizes[name])} MB resident, each {step:g} s; "
                  f"{share:.1%} of a CPU", *told, sep="; ")


if __name__ == "__main__":
    main(*sys.argv[1:])
