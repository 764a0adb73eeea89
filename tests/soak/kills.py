"""Kills a daemon again and again, and compares its store with all that was seen committed."""
import random
import signal
import sqlite3
import subprocess
import time
import traceback
from collections import Counter
from contextlib import closing

import books
from daemon import Daemon
from harness import TIMEOUT, Spawner, all_samples, checked_report

SECOND = 10 ** 9
HOUR = 3600 * SECOND
FOREVER = 1000 * HOUR
# They take turns, after a store's first kill, which comes while it is created.
MOMENTS = ("start-up", "commit", "roll-up", "any time", "commit", "retention", "roll-up")
STORE_KILLS = 25
# No window is committed in these, so each write is one of a chore.
CHORES = ("roll-up", "retention")
FRESH_WINDOWS = 5
CREATION_CALLS = ("fsync", "rename", "pwrite64")
# Opening a store takes under 20 writes, and a transaction or a checkpoint 40 to 200.
OPENING_WRITES = 16
MOST_WRITES = {"commit": 500, "roll-up": 120, "retention": 200}
# A moment that no kill has hit yet is tried so often, each time earlier.
TRIES = 6
# Seconds of patience, after which a daemon is killed wherever it is.
CHORE_PATIENCE, COMMIT_PATIENCE = 1, 5


class Store:
    """`known` has each window that was ever seen, as it was appended."""

    def __init__(self, path):
        self.path, self.known, self.held, self.first = path, {}, [], 1

    def learn(self):
        with books.snapshot(self.path) as db:
            for window in books.windows_after(db, max(self.known, default=0)):
                self.known[window.id] = window

    def count_fresh(self):
        return sum(not window.tier for window in self.held)

    def age(self, hours):
        with closing(sqlite3.connect(self.path, timeout=TIMEOUT)) as db, db:
            db.execute("UPDATE windows SET start_time = start_time - ?", (hours * HOUR,))
        self.known = {key: window._replace(start=window.start - hours * HOUR,
                                           end=window.end - hours * HOUR)
                      for key, window in self.known.items()}

    def check_windows(self, expired_before):
        """A rolled-up window has the id of its first part, and ids rise by one."""
        last = max(self.known, default=0)
        first = self.held[0].id if self.held else last + 1
        for gone in range(self.first, first):
            assert self.known[gone].end <= expired_before, f"window {gone} went before its time"
        next_id = self.first = first
        for window in self.held:
            assert window.id == next_id, f"window {next_id} is gone"
            next_id += window.parts
            parts = [self.known[key] for key in range(window.id, next_id)]
            assert (window.start, window.end, +window.totals) == (
                parts[0].start, parts[-1].end, books.sum_of(parts)), f"{window} was {parts}"
            assert window.totals["data_rows"] == window.totals["code_rows"], f"{window} is torn"
        assert next_id == last + 1, f"window {next_id} is gone"

    def check(self, memtrace, expired_before):
        if not self.known and not self.path.exists():
            return
        self.learn()
        with books.snapshot(self.path) as db:
            damage = db.execute("PRAGMA integrity_check").fetchall()
            assert damage == [("ok",)], damage
            assert not (damage := db.execute("PRAGMA foreign_key_check").fetchall()), damage
            self.held = books.windows_after(db)
        self.check_windows(expired_before)
        if self.held:
            (event,) = checked_report(memtrace.run("report", "-i", self.path, "--format", "json",
                                                   "-s", "comm").stdout)["events"]
            stored = books.sampled(books.sum_of(self.held))
            assert all_samples(event) == stored, f"a report has {all_samples(event)} of {stored}"


class Killer:
    def __init__(self, memtrace, engine, seed):
        self.memtrace, self.engine, self.chance = memtrace, engine, random.Random(seed)
        self.directory = engine.new_directory("kills")
        self.log, self.trace = self.directory / "log", self.directory / "trace"
        self.spawn, self.store = Spawner(), None
        self.options = ("--cgroup", engine.top, "-e", "faults", "-c", 1, "--budget", 10)
        self.start_up_seconds = 0.5
        self.aimed_at, self.hits, self.counts = set(), Counter(), Counter()

    def trap(self, moment, misses):
        """A prefix: strace sends SIGKILL at a certain system call of the thread that stores."""
        if moment == "creation":
            call, nth = self.chance.choice(CREATION_CALLS), 1
        else:
            most = max(MOST_WRITES[moment] >> misses, 2 * OPENING_WRITES)
            call, nth = "pwrite64", self.chance.randint(OPENING_WRITES, most)
        return ("strace", "-D", "-o", self.trace, "-e", f"trace={call}", "-e",
                f"inject={call}:signal=KILL:when={nth}")

    def retain_for(self, moment):
        """In nanoseconds. A retention is due for up to half of the windows."""
        hours, share = self.chance.choice((2, 4)), self.chance.random() / 2
        held = self.store.held
        if moment in CHORES:
            self.store.age(hours)
        if moment == "retention":
            end = self.store.known[held[int(share * len(held))].id].end
            return (time.time_ns() - end) // SECOND * SECOND
        return FOREVER

    def run_for(self, process, patience):
        """From its first line on. Meanwhile it reads what is committed."""
        began, sampling = time.monotonic(), None
        while process.poll() is None and not (sampling and time.monotonic() > sampling + patience):
            assert time.monotonic() < began + TIMEOUT, "it did not start"
            if sampling:
                self.store.learn()
            elif "sampling into " in self.log.read_text():
                sampling = time.monotonic()
                self.start_up_seconds = sampling - began
            time.sleep(0.01)

    def kill_at(self, moment, misses):
        retain, share = self.retain_for(moment), self.chance.random()
        due = time.time_ns() - retain
        stacks = ("-g",) if self.chance.random() < 0.3 else ()
        prefix = self.trap(moment, misses) if moment not in ("start-up", "any time") else ()
        with self.log.open("w") as log:
            process = self.spawn(*prefix, *self.memtrace.command(
                "daemon", "--store", self.store.path, *self.options, *stacks, "--retain",
                f"{retain // SECOND}s", "--interval", "1h" if moment in CHORES else "100ms"),
                stdout=subprocess.DEVNULL, stderr=log, start_new_session=True)
        if moment == "start-up":
            time.sleep(share * self.start_up_seconds / 4 ** misses)
        else:
            self.run_for(process, share * 1.5 if not prefix else
                         CHORE_PATIENCE if moment in CHORES else COMMIT_PATIENCE)
        is_trapped = process.poll() is not None
        self.spawn.kill_all()
        assert process.returncode == -signal.SIGKILL, self.log.read_text()
        assert "cannot" not in self.log.read_text(), self.log.read_text()
        self.store.check(self.memtrace, time.time_ns() - retain)
        self.hits[self.place_of(moment, is_trapped, due)] += 1

    def place_of(self, moment, is_trapped, due):
        """A chore was hit only if it is left undone."""
        if "sampling into " not in self.log.read_text():
            return "creation" if moment == "creation" and is_trapped else "start-up"
        if is_trapped and moment in CHORES:
            if any(window.end <= due for window in self.store.held):
                return "retention"
            if self.store.count_fresh():
                return "roll-up"
        return "commit" if is_trapped and moment == "commit" else "any time"

    def aim_at(self, moment):
        self.aimed_at.add(moment)
        for misses in range(1 if moment == "creation" else TRIES):
            if moment in CHORES and self.store.count_fresh() < FRESH_WINDOWS:
                self.add_windows(FRESH_WINDOWS)
            self.kill_at(moment, misses)
            if self.hits[moment]:
                return

    def add_windows(self, count):
        """A daemon that is left in peace must find the store good."""
        running = Daemon(self.memtrace, self.spawn, self.store.path, *self.options, "--interval",
                         "100ms", "--retain", f"{FOREVER // SECOND}s", start_new_session=True)
        running.await_windows(count)
        running.stop()
        self.store.check(self.memtrace, 0)

    def kill_on_new_store(self, kills):
        self.store = Store(self.engine.new_directory("store") / "killed.db")
        for turn in range(kills):
            moment = MOMENTS[(turn - 1) % len(MOMENTS)] if turn else "creation"
            try:
                self.aim_at(moment)
            except (AssertionError, sqlite3.Error) as failure:
                raise AssertionError(f"kill {turn + 1}, at {moment}") from failure
        self.add_windows(1)
        self.counts.update({"windows": len(self.store.known), "expired": self.store.first - 1,
                            "rolled up": sum(one.parts for one in self.store.held if one.tier)})


def run(memtrace, churn, kills, seed, verdicts, stack):
    killer = Killer(memtrace, churn.engine, seed)
    stack.callback(killer.spawn.kill_all)
    churn.start()
    for done in range(0, kills, STORE_KILLS):
        count, failures = min(STORE_KILLS, kills - done), []
        try:
            killer.kill_on_new_store(count)
        except AssertionError:
            failures.append(traceback.format_exc())
            killer.spawn.kill_all()
        churn.check()
        verdicts.add(not failures, f"{count} kills leave a sound store with every committed window",
                     failures)
    missed = sorted(killer.aimed_at - set(+killer.hits))
    verdicts.add(not missed, f"each moment that was aimed at was hit: {dict(killer.hits)}", missed)
    print(f"the killed stores: {dict(killer.counts)}")
