"""Whether the daemon's memory and descriptors stay level while all that it samples comes and goes.

usage: daemon_churn.py MEMTRACE [SECONDS [OPTION...]]

In a cgroup of its own, it compiles and runs a new program, then Python and Perl, each round in a
new container's cgroup. It then counts those programs' samples that got another's name, or none.
"""
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from containers import hierarchies, remove_cgroup  # noqa: E402

PROGRAM = """
#include <time.h>
static volatile long cells[1 << 20];
__attribute__((noipa)) void NAME(void)
{
    for (long i = 0; i < 100000; i++)
        cells[i * 7919 % (1 << 20)] += i;
}
int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 10)
        NAME();
}
"""
ROUND = """
echo $$ > "$1/cgroup.procs"
gcc -O2 -g -DNAME="work_$2" program.c -o "program_$2" && "./program_$2"
/usr/bin/python3 -c 'import json, sqlite3; json.dumps([str(i) for i in range(100000)])'
perl -e '$seen{$_}++ for 1..50000'
rm "program_$2"
"""
LINES = 12


def footprint(pid):
    """Resident memory without BPF's maps, and the anonymous part of it, in MB; descriptors."""
    resident = anonymous = 0
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        key, *values = line.split()
        if not key.endswith(":"):
            is_map = "bpf-map" in line
        elif not is_map and key in ("Rss:", "Anonymous:"):
            resident += int(values[0]) * (key == "Rss:")
            anonymous += int(values[0]) * (key == "Anonymous:")
    return resident / 1000, anonymous / 1000, len(os.listdir(f"/proc/{pid}/fd"))


def churn(pid, top, shell, seconds):
    started, rounds, shown = time.monotonic(), 0, 0
    print("seconds  rounds  resident MB  anonymous MB  descriptors")
    while shown < LINES:
        rounds += 1
        cgroup = top / f"docker-{secrets.token_hex(32)}.scope"
        cgroup.mkdir()
        print(f"sh -e round '{cgroup}' {rounds}; echo done", file=shell.stdin)
        assert shell.stdout.readline() == "done\n"
        remove_cgroup(cgroup)
        if (elapsed := time.monotonic() - started) > (shown + 1) * seconds / LINES:
            shown += 1
            print("{:7.0f} {:7} {:12.1f} {:13.1f} {:12}".format(elapsed, rounds, *footprint(pid)),
                  flush=True)


def count_names(memtrace, store):
    text = subprocess.check_output([memtrace, "report", "-i", store, "--format", "json", "-s",
                                    "comm,dso,symbol,srcline"])
    counts = dict.fromkeys(("right", "wrong", "none", "with a line", "in no file"), 0)
    for row in (row for event in json.loads(text)["events"] for row in event["rows"]):
        symbol, comm = row["symbol"] or "", row["comm"] or ""
        if not comm.startswith("program_"):
            continue
        if symbol.startswith("work_"):
            counts["right" if symbol[5:] == comm[8:] else "wrong"] += row["samples"]
            counts["with a line"] += row["samples"] * bool(row["srcline"])
        elif not row["dso"]:
            counts["in no file"] += row["samples"]
        elif row["dso"] == comm and (not symbol or symbol.startswith(comm)):
            counts["none"] += row["samples"]
    print("samples of the new programs, by their names:", counts)


def main(memtrace, seconds=120, *options):
    top = hierarchies()["v2"] / f"memtrace-churn-{secrets.token_hex(6)}"
    top.mkdir()
    with tempfile.TemporaryDirectory() as directory:
        store = Path(directory, "churn.db")
        # As on a whole host, each process descends from one that the daemon knows.
        shell = subprocess.Popen(["sh", "-e"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                 text=True, bufsize=1, cwd=directory)
        (top / "cgroup.procs").write_text(str(shell.pid))
        daemon = subprocess.Popen([memtrace, "daemon", "--store", store, "--cgroup", top,
                                   *(options or ("--interval", "1s", "--budget", "5"))])
        try:
            Path(directory, "program.c").write_text(PROGRAM)
            Path(directory, "round").write_text(ROUND)
            churn(daemon.pid, top, shell, float(seconds))
        finally:
            daemon.send_signal(signal.SIGTERM)
            daemon.wait()
            remove_cgroup(top)
        count_names(memtrace, store)


if __name__ == "__main__":
    main(*sys.argv[1:])
