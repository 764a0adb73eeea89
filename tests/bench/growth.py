"""growth.py MEMTRACE: what a run costs at its usual size, and at ten times that in one direction.

The workload is page faults, whose number is exact. CPU time is the profiler's own, to the report.
"""
import json
import os
import re
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measure import build, interleave, run
from containers import Engine, new_id
from daemon import sql
from harness import output_of

ROUNDS = 3
USUAL = {"faults": 200_000, "instructions": 400, "lines": 10_000, "threads": 10, "processes": 1}
CONTAINERS = 20
# Each cgroup's process waits for the one before.
IN_EACH_CGROUP = 'for procs in $CGROUPS; do sh -c \'echo $$ > "$0" && exec "$@"\' $procs "$@"; done'
MINUTES, SAMPLES_A_MINUTE = 144, 3000


def target_cpu(result):
    return sum(int(line.split()[1]) for line in result.output.splitlines()) / 1e9


def costs(memtrace, work, command, keys):
    """For memtrace and for perf: milliseconds of CPU, and megabytes."""
    report, data = work / "report", work / "perf.data"

    def ours():
        result = run(memtrace, "-e", "faults", "-s", keys, "--report-file", report, "--", *command)
        if lost := re.search(r"# Lost .*", report.read_text()):
            print("   ", lost[0])
        return (result.cpu - target_cpu(result)) * 1000, result.megabytes

    def theirs():
        record = run("perf", "record", "-d", "-e", "page-faults", "-c", 1, "-m", 1024, "-o", data,
                     *["--all-cgroups"] * ("container" in keys), "--", *command)
        shown = run("perf", "report", "--stdio", "-i", data, "-s",
                    keys.replace("container", "cgroup").replace("tid", "pid"),
                    *["--mem-mode"] * ("dcacheline" in keys),
                    keeps_output=False)
        return ((record.cpu - target_cpu(record) + shown.cpu) * 1000,
                max(record.megabytes, shown.megabytes))

    return [statistics.median(figures) for runs in interleave(ROUNDS, a=ours, b=theirs).values()
            for figures in zip(*runs)]


def show(what, size, usual, tenfold):
    def change(before, after):
        return f"{before:6.0f} {after:6.0f} {after / before:5.1f}x"

    print(f"  {what:14}{size:9,}", *map(change, usual, tenfold), sep="   ", flush=True)


def grow_runs(memtrace, work):
    sweep = build(work, "sweep.c")
    for what, keys, usual in (("faults", "symbol", USUAL), ("instructions", "symbol", USUAL),
                              ("lines", "dcacheline", USUAL), ("threads", "tid", USUAL),
                              ("processes", "pid", USUAL | {"threads": 1, "processes": 20})):
        show(what, usual[what], *(
            costs(memtrace, work, (sweep, *(usual | {what: usual[what] * factor}).values()), keys)
            for factor in (1, 10)))

    def in_containers(count):
        with closing(Engine(work / "engine")) as engine:
            cgroups = " ".join(str(engine.make(f"docker-{new_id()}.scope") / "cgroup.procs")
                               for _ in range(count))
            return costs(memtrace, work, ("env", f"CGROUPS={cgroups}", "sh", "-c", IN_EACH_CGROUP,
                                          "-", sweep, USUAL["faults"] // count, 400, 1000, 1, 1),
                         "container")

    show("containers", CONTAINERS, in_containers(CONTAINERS), in_containers(10 * CONTAINERS))


def grow_store(memtrace, work):
    recording, figures = work / "recording.db", []
    output_of(memtrace, "record", "-e", "stall", "--freq", 10000, "-o", recording, "--",
              sys.executable, "-c", "import ast, json, re\nfor _ in range(60):\n"
              " json.loads(json.dumps(re.findall(r'\\w+', ast.dump(ast.parse(open(ast.__file__)"
              ".read())))))")
    for minutes in MINUTES, 10 * MINUTES:
        store = work / f"{minutes}.db"
        output_of(Path(memtrace).parent / "tests/bench/store_replay", store, (minutes + 0.5) / 1440,
                  SAMPLES_A_MINUTE, recording)
        runs = [run(memtrace, "report", "-i", store, "--format", "json") for _ in range(ROUNDS)]
        assert json.loads(runs[0].output)["events"][0]["samples"]
        figures.append([statistics.median(each.cpu for each in runs) * 1000,
                        statistics.median(each.megabytes for each in runs),
                        store.stat().st_size / 1e6,
                        sql(store, "SELECT count(*) FROM windows")[0][0]])
    print(f"  {'':26}{'report, ms':23}{'report, MB':23}{'store, MB':23}after roll-up")
    show("windows", MINUTES, *figures)


def main(memtrace):
    print(f"\nGrowth: the usual size, ten times that, and their ratio\n  {'':26}"
          f"{'memtrace, ms':23}{'memtrace, MB':23}{'perf, ms':23}perf, MB")
    with tempfile.TemporaryDirectory() as work:
        os.environ.update(HOME=work, DEBUGINFOD_URLS="")
        grow_runs(memtrace, Path(work))
        grow_store(memtrace, Path(work))


if __name__ == "__main__":
    main(sys.argv[1])
