"""What a daemon's store says of each window, read with plain SQL."""
import sqlite3
from collections import Counter, namedtuple
from contextlib import closing, contextmanager

from harness import TIMEOUT

Window = namedtuple("Window", "id start end clock_end parts tier totals")
LOSSES = ("table_full", "ring_full", "skipped", "bypassed", "dropped")
LEDGER = ("expected_samples", *(f"lost_{cause}" for cause in LOSSES))
WINDOWS = """SELECT id, start_time, start_time + span, clock_start + duration, parts, rolled_up,
                    duration FROM windows WHERE id > ? ORDER BY id"""
ROWS_OF = ("FROM extents x CROSS JOIN {table} r WHERE x.window_id = ? AND x.name = '{table}'"
           " AND r.id BETWEEN x.first_id AND x.last_id")
NAMED_ROWS = """
SELECT c.comm, c.container_id, l.symbol, sum(r.samples)
FROM extents x CROSS JOIN code_rows r JOIN contexts c ON c.id = r.context_id
  JOIN locations l ON l.id = r.location_id
WHERE x.window_id = ? AND x.name = 'code_rows' AND r.id BETWEEN x.first_id AND x.last_id
  AND (l.symbol = 'touch' OR l.symbol GLOB 'work_[0-9]*') GROUP BY 1, 2, 3"""
JOBS = """
SELECT c.comm, c.container_id,
  sum(r.samples * (l.symbol IS NULL AND NOT r.kernel AND coalesce(o.name, '') NOT GLOB '*.so*'))
FROM extents x CROSS JOIN code_rows r JOIN contexts c ON c.id = r.context_id
  JOIN locations l ON l.id = r.location_id JOIN objects o ON o.id = l.object_id
WHERE x.window_id = ? AND x.name = 'code_rows' AND r.id BETWEEN x.first_id AND x.last_id
GROUP BY 1, 2"""


@contextmanager
def snapshot(store):
    """One transaction that only reads, so it leaves the log of a killed daemon as it is."""
    with closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True, timeout=TIMEOUT)) as db:
        db.execute("BEGIN")
        yield db


def totals_of(db, window, duration):
    """All that a roll-up must keep. The soak's daemons have one event."""
    totals = Counter(duration=duration)
    for table in ("code_rows", "data_rows", "other_rows"):
        totals[table], totals[table + " period"] = db.execute(
            "SELECT coalesce(sum(samples), 0), coalesce(sum(period), 0) "
            + ROWS_OF.format(table=table), (window,)).fetchone()
    (ledger,) = db.execute(f"SELECT {', '.join(LEDGER)} FROM events WHERE window_id = ?", (window,))
    totals.update({name: value or 0 for name, value in zip(LEDGER, ledger)})
    return totals


def windows_after(db, last=0):
    return [Window(*fields, totals_of(db, fields[0], duration))
            for *fields, duration in db.execute(WINDOWS, (last,)).fetchall()]


def named_rows(db, window):
    """(comm, container, symbol, samples) for the functions of the churn."""
    return db.execute(NAMED_ROWS, (window.id,)).fetchall()


def jobs_in(db, window):
    """(comm, container, samples that have no symbol, and are in no library) for all who ran."""
    return db.execute(JOBS, (window.id,)).fetchall()


def sum_of(windows):
    return sum((window.totals for window in windows), Counter())


def sampled(totals):
    return totals["code_rows"] + totals["other_rows"]


def lost(totals):
    return sum(totals[f"lost_{cause}"] for cause in LOSSES)


def owed(totals):
    """What the ledger expects, but has neither as a sample nor as a loss."""
    return totals["expected_samples"] - sampled(totals) - lost(totals)
