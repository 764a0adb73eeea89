"""The stores of earlier releases, and made-up ones of format 4."""
import sqlite3
import subprocess
from contextlib import closing

from harness import ROOT, TIMEOUT

MUTATIONS = 150
WORDS = ["<xmp>", "</script>", "\x1b[2J", "\u202e", "%s%n", ";", '"', "\n", "_ZN1a1bEv", "[JIT]",
         "stall", "faults", "memory", "counter", "byte", "line", "page", "region", "file", "mark",
         "kernel", "anonymous", "static", "heap", "stack", "struct", "union", "array", "site"]


def make(memtrace, folder):
    subprocess.run([memtrace.path.parent / "tests/fuzz/write_stores"], cwd=folder, check=True,
                   capture_output=True, timeout=TIMEOUT)
    for fixture in ROOT.glob("tests/fixtures/format-*.db"):
        (folder / fixture.stem).write_bytes(fixture.read_bytes())
    for seed in list(folder.iterdir()):
        with closing(sqlite3.connect(seed, isolation_level=None)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            # No file of this machine is to fill their gaps.
            db.execute("UPDATE objects SET path = '/gone' || path, build_id = '00' || build_id")
            # memtrace never runs a view, but SQLite would parse each for every input.
            unused = "SELECT type, name FROM sqlite_master WHERE type IN ('view', 'index')"
            for kind, name in db.execute(unused).fetchall():
                db.execute(f"DROP {kind} {name}")
            db.executescript("PRAGMA page_size = 512; VACUUM")
