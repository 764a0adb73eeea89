"""store_growth.py MEMTRACE [DAYS [SAMPLES [DIRECTORY [-g]]]]: how a daemon's store grows.

It records compilers and interpreters, and build/tests/bench/store_replay appends SAMPLES of them
for each minute of DAYS. The recordings and the store stay in DIRECTORY, if one is given.
"""
import contextlib
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
RECORDINGS = 6
JOB = r"""
for file in "$@"; do
    gcc -O2 -g $FLAGS -c "$file" -o /dev/null
    clang -O2 $FLAGS -c "$file" -o /dev/null
    python3 -c 'import ast, sys, json, re, argparse, decimal, email.message as m
print(json.dumps(sorted(re.findall(r"\w+", ast.dump(ast.parse(open(m.__file__).read()))))))' | xz
    perl -ne '$seen{$_}++ for split; END { print join " ", sort keys %seen }' "$file" | gzip
    for word in if for return static; do grep -w $word "$file" | sort | awk '{ print NF }'; done
done > /dev/null
"""


def record(memtrace, directory, options):
    sources = [*sorted(ROOT.glob("user/hist/*.c")), *sorted(ROOT.glob("user/analysis/*.c"))]
    flags = f"-std=gnu17 -D_GNU_SOURCE -I{ROOT}/user -I{ROOT}/include"
    paths = [directory / f"recording-{number}.db" for number in range(RECORDINGS)]
    for number, path in enumerate(paths):
        if not path.exists():
            subprocess.run([memtrace, "record", "-e", "stall", "--freq", "10000", *options, "-o",
                            path, "--", "env", f"FLAGS={flags}", "sh", "-c", JOB, "sh",
                            *sources[number::RECORDINGS][:6]], check=True, capture_output=True)
    return paths


def describe(store):
    with contextlib.closing(sqlite3.connect(store)) as db:
        for tier, windows, exact, rare, samples in db.execute("""
                SELECT rolled_up, count(DISTINCT w.id),
                       total(samples * (version IS NOT 4294967294)),
                       total(samples * (symbol IS '[rare code]')), sum(samples)
                FROM code_rows JOIN locations l ON l.id = location_id
                  JOIN events e ON e.id = event_id JOIN windows w ON w.id = window_id
                GROUP BY 1"""):
            print(f"  {windows} windows of {tier or 60} s: {exact / samples:.0%} of the samples "
                  f"keep their instruction, and {1 - rare / samples:.0%} their function")
        if db.execute("PRAGMA user_version").fetchone() != (4,):
            return
        for tier, whole, bare in db.execute("""
                SELECT rolled_up, total(samples * (truncated IS NOT 'folded')) / sum(samples),
                       total(samples * (truncated IS 'folded' AND depth = 1)) / sum(samples)
                FROM code_rows JOIN stacks USING (frame_id)
                  JOIN events e ON e.id = event_id JOIN windows w ON w.id = window_id
                GROUP BY 1"""):
            print(f"  windows of {tier or 60} s: {whole:.0%} of the samples keep their stack, and "
                  f"{1 - bare:.0%} a caller")


def main(memtrace, days=2, samples=12000, directory=None, *options):
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(directory or scratch)
        store = work / "daemon.db"
        recordings = record(memtrace, work, options)
        store.unlink(missing_ok=True)
        print(f"a daemon's store, with {samples} samples a minute:", flush=True)
        subprocess.run([Path(memtrace).parent / "tests/bench/store_replay", store, str(days),
                        str(samples), *recordings], check=True)
        describe(store)


if __name__ == "__main__":
    main(*sys.argv[1:])
