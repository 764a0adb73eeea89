"""How often memtrace diff flags two runs of one program, and how often a planted slowdown."""
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from harness import Builder  # noqa: E402

RUNS = 8
REGRESSION = 3
PERL = 'my %h; $h{"k$_"} = $_ * 7919 % 100003 for 1..200000; @s = sort {$h{$a} <=> $h{$b}} keys %h'
SQLITE = """
import sqlite3
db = sqlite3.connect(":memory:")
db.execute("create table t(a, b)")
db.executemany("insert into t values (?, ?)", ((i * 7919 % 100003, hex(i)) for i in range(400000)))
db.execute("create index i on t(a, b)")
"""
SETTINGS = [[], ["--min-effect", "20"], ["--min-effect", "0"], ["--ops", "1,1"]]


class Runs:
    def __init__(self, memtrace, folder):
        self.memtrace, self.folder, self.numbers = memtrace, folder, itertools.count()

    def record(self, *target):
        """Stores at two rates in turn."""
        paths = []
        for run in range(RUNS):
            paths.append(self.folder / f"{next(self.numbers)}.db")
            subprocess.run([self.memtrace, "record", "-e", "stall", "-o", paths[-1], "--freq",
                            str((997, 4999)[run % 2]), *map(str, target)], check=True,
                           capture_output=True)
        return paths

    def judge(self, pairs, setting):
        """The shares of the pairs with a significant row, and that fail the gate."""
        marked = failed = 0
        for old, new in pairs:
            done = subprocess.run([self.memtrace, "diff", old, new, "--fail-above", "5", "--format",
                                   "json", *setting], capture_output=True, text=True)
            assert done.returncode in (0, REGRESSION), done.stderr
            (event,) = json.loads(done.stdout)["events"]
            marked += any(row["significant"] for row in event["rows"])
            failed += done.returncode == REGRESSION
        return marked / len(pairs), failed / len(pairs)

    def show(self, name, pairs):
        rates = (self.judge(pairs, setting) for setting in SETTINGS)
        print(f"{name:26}{len(pairs):6}" + "".join(f"{a:11.1%}{b:7.1%}" for a, b in rates),
              flush=True)


def main(memtrace):
    with tempfile.TemporaryDirectory() as name:
        runs, phases = Runs(memtrace, Path(name)), Builder(Path(name))("diff_phases.c")

        def record_phases(*steps):
            """As after a rebuild, the command's arguments stay the same."""
            os.environ["STEPS"] = " ".join(map(str, steps))
            return runs.record("--", "sh", "-c", f"exec {phases} 50 $STEPS")

        three, one = record_phases(500, 500, 500), record_phases(1000, 0, 0)
        commands = [three, one, runs.record("--", "perl", "-e", PERL),
                    runs.record("--", sys.executable, "-c", SQLITE)]
        with subprocess.Popen([phases, "1000000000", "10", "10", "10"]) as busy:
            try:
                attached = runs.record("-p", busy.pid, "-d", 1)
            finally:
                busy.kill()
        planted = {"a quarter, 3 times": (three, record_phases(500, 1500, 500)),
                   "a quarter, twice": (three, record_phases(500, 1000, 500)),
                   "the only function, twice": (one, record_phases(2000, 0, 0))}
        print("Pairs with a significant row, and that fail --fail-above 5")
        print(f"{'':26}{'pairs':>6}" + "".join(f"{' '.join(setting) or 'default':>18}"
                                               for setting in SETTINGS))
        runs.show("no change", [pair for case in (*commands, attached)
                                for pair in itertools.permutations(case, 2)])
        for title, (old, new) in planted.items():
            runs.show(title, list(itertools.product(old, new)))


if __name__ == "__main__":
    main(sys.argv[1])
