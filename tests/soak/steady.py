"""The long run: two daemons watch the churn, and each of their windows is read as it comes."""
import time
from collections import Counter, defaultdict, namedtuple
from datetime import datetime, timezone
from itertools import accumulate

import books
import gauges
from daemon import Daemon
from harness import Spawner, checked_report
from serving import body_of, metric

# One takes every fault, so its counts are known. The other's rate follows a budget.
DAEMONS = {"faults": ("-e", "faults", "-c", 1, "--budget", 100),
           "stall": ("-e", "stall", "-g", "--budget", 5)}
RETAIN_SECONDS = 60
# In seconds, between two of each.
READING, QUERY, RELOAD = 5, 30, 120
# A shorter run is still warming up, and has too few samples to add up to its CPU time.
LEAST_MINUTES = 10
CPU_TIME_ERROR = CHURN_ERROR = 0.1
# Of so many in a row, one must end with nothing owed; and so must the last.
SETTLING_WINDOWS = 10

# It began after window `after` was committed, and was over at `clock`, after so many rounds.
Burst = namedtuple("Burst", "faults after clock rounds")


class Watched:
    def __init__(self, name, daemon):
        self.name, self.daemon, self.url = name, daemon, daemon.url
        self.windows, self.readings = [], []
        self.touches, self.beats, self.names = Counter(), Counter(), Counter()
        self.seen_in, self.nameless = defaultdict(set), Counter()

    def follow(self):
        with books.snapshot(self.daemon.store) as db:
            for window in books.windows_after(db, self.last_id()):
                self.windows.append(window)
                for row in books.named_rows(db, window):
                    self.count(window, *row)
                for comm, container, nameless in books.jobs_in(db, window):
                    self.seen_in[comm, container].add(window.id)
                    self.nameless[comm, container] += nameless

    def last_id(self):
        return self.windows[-1].id if self.windows else 0

    def count(self, window, comm, container, symbol, samples):
        if symbol != "touch":
            self.names[(comm or "").partition("_")[2] == symbol[len("work_"):]] += samples
        elif comm == "beat":
            self.beats[window.id] += samples
        elif not comm or not comm.startswith("gone_"):
            self.touches[comm, container] += samples

    def read_gauges(self):
        with books.snapshot(self.daemon.store) as db:
            self.readings.append(gauges.read(self.daemon.pid, db))

    def query(self):
        body_of(self.url, "/healthz")
        metric(self.url, "samples_total")
        since = datetime.fromtimestamp(self.windows[-1].start // 10 ** 9 - 5, timezone.utc)
        checked_report(body_of(self.url, f"/api/v1/report?since={since:%FT%TZ}&sort=container,sym"))


def cpu_seconds(engine):
    return int((engine.path("") / "cpu.stat").read_text().split()[1]) / 1e6


def watch(pair, churn, beat, seconds):
    """Returns the bursts of a process that faults in the middle of each second."""
    faults, bursts = pair[0], []
    for second in range(max(round(seconds), 2)):
        time.sleep((0.5 - time.time()) % 1)
        churn.check()
        for one in pair:
            assert one.daemon.process.poll() is None, one.daemon.log()
            one.follow()
        count = beat.fault(100 + second * 37 % 101)
        bursts.append(Burst(count, faults.last_id(), time.monotonic_ns(), churn.made["round"]))
        for one in pair:
            if second % READING == 0:
                one.read_gauges()
            if second % QUERY == 1 and one.windows:
                one.query()
            if second % RELOAD == 1:
                assert "reloaded" in one.daemon.reload()
                print(f"{second // 60:3} min {one.name:6}", ", ".join(
                    f"{one.readings[-1][name]} {name}" for name in gauges.SLACK))
    beat.end()
    return bursts


def judge_windows(one, verdicts):
    windows = one.windows
    apart = [later.id for earlier, later in zip(windows, windows[1:])
             if (later.id, later.start) != (earlier.id + 1, earlier.end)]
    verdicts.add(not apart and f"{len(windows)} windows stored, 0 lost" in one.daemon.log(),
                 f"{one.name}: {len(windows)} windows, none lost, each from the last one's end",
                 [f"gaps before {apart}", *(line for line in one.daemon.log().splitlines()
                                            if "reloaded" not in line)])
    verdicts.add(not one.names[False], f"{one.name}: of {sum(one.names.values())} samples in new "
                 f"programs' own functions, {one.names[False]} have another program's name")


def judge_ledger(one, verdicts):
    """A sample that comes during a cut may be expected in one window, and be in the next."""
    totals = books.sum_of(one.windows)
    debts = list(accumulate(books.owed(window.totals) for window in one.windows))
    wrong = [(debt, window) for at, (debt, window) in enumerate(zip(debts, one.windows))
             if 0 not in debts[at:at + SETTLING_WINDOWS]
             or window.totals["data_rows"] != window.totals["code_rows"]]
    verdicts.add(not wrong, f"{one.name}: the ledger balances: {books.sampled(totals)} samples and "
                 f"{books.lost(totals)} lost of {totals['expected_samples']}; "
                 f"{len(debts) - debts.count(0)} windows left up to {max(map(abs, debts))} to the "
                 "next", wrong)


def lost_around(one, jobs):
    """A skipped fault is counted at the next sample, and a job's first ones may be skipped."""
    near = {seen + step for job in jobs for seen in one.seen_in[job] for step in (-1, 0, 1)}
    return sum(books.lost(window.totals) for window in one.windows if window.id in near)


def judge_jobs(one, known, verdicts):
    """The kernel may skip a fault, which the ledger must then have at the time of its job."""
    extra, missing = one.touches - known, known - one.touches
    misnamed = extra + (missing & one.nameless)
    verdicts.add(not misnamed, f"faults: {len(known)} processes took {known.total()} known faults; "
                 f"{misnamed.total()} have no function's name, or another's comm or container",
                 list(misnamed.items()))
    lost = lost_around(one, missing)
    unexplained = [(job, count) for job, count in missing.items()
                   if count > lost_around(one, [job])]
    verdicts.add(not unexplained and missing.total() <= lost,
                 f"faults: {missing.total()} of those are missing, and {lost} samples were lost "
                 "while their processes ran", unexplained or list(missing.items()))


def judge_beats(one, bursts, verdicts):
    """A window ends before it is drained, and is drained before it is committed."""
    found = exact = 0
    wrong = []
    for at, window in enumerate(one.windows):
        least = sum(burst.faults for burst in bursts if burst.clock < window.clock_end)
        most = sum(burst.faults for burst in bursts if burst.after < window.id)
        found += one.beats[window.id]
        exact += least == found == most
        # A fault that was skipped is counted at the next sample.
        if not least - books.lost(books.sum_of(one.windows[at:at + 2])) <= found <= most:
            wrong.append((window.id, least, found, most))
        found = min(max(found, least), most)
    verdicts.add(not wrong, f"faults: each window has the known faults of its time, {exact} of "
                 f"{len(one.windows)} to the very fault", wrong)


def judge_cpu_time(one, seconds, verdicts):
    totals = books.sum_of(one.windows)
    sampled = (totals["code_rows period"] + totals["other_rows period"]) / 1e9
    sampled *= totals["expected_samples"] / max(books.sampled(totals), 1)
    verdicts.add(abs(sampled - seconds) <= CPU_TIME_ERROR * seconds,
                 f"stall: the ledger stands for {sampled:.1f} s, and cpu.stat has {seconds:.1f} s")


def judge_churn(bursts, verdicts):
    """What a daemon holds follows the churn, so flatness says little where that is slowed."""
    early, late = ((part[-1].rounds - part[0].rounds) * 60e9 / (part[-1].clock - part[0].clock)
                   for part in gauges.early_and_late(bursts))
    verdicts.add(abs(late - early) <= CHURN_ERROR * early,
                 f"the churn is steady: {early:.0f} rounds a minute early, {late:.0f} late",
                 ["the machine is too busy to judge flatness"])


def judge_flatness(one, verdicts):
    for name in gauges.SLACK:
        trend = gauges.trend(name, [reading[name] for reading in one.readings])
        verdicts.add(trend.is_flat, f"{one.name}: {name}: {trend.early} early, {trend.late} late "
                     f"(may rise by {trend.slack}), {trend.most} at most")
    totals = books.sum_of(one.windows)
    full = totals["lost_table_full"] + totals["lost_ring_full"]
    verdicts.add(not full, f"{one.name}: {full} samples found a table or ring full")


def run(memtrace, churn, minutes, verdicts, stack):
    engine, spawn, pair = churn.engine, Spawner(), []
    stack.callback(spawn.kill_all)
    for name, options in DAEMONS.items():
        pair.append(Watched(name, Daemon(
            memtrace, spawn, engine.new_directory("store") / f"{name}.db", "--cgroup", engine.top,
            "--interval", "1s", "--retain", f"{RETAIN_SECONDS}s", "--listen", "127.0.0.1:0",
            *options, start_new_session=True)))
    began, used = time.monotonic(), cpu_seconds(engine)
    churn.start()
    bursts = watch(pair, churn, churn.start_job(spawn, "beat", 1), minutes * 60)
    churn.stop()
    churn.check()
    used = cpu_seconds(engine) - used
    print(f"churn: {dict(churn.made)}, on {used / (time.monotonic() - began):.0%} of a CPU")
    for one in pair:
        one.daemon.stop()
        one.follow()
        judge_windows(one, verdicts)
        judge_ledger(one, verdicts)
    judge_jobs(pair[0], churn.faults, verdicts)
    judge_beats(pair[0], bursts, verdicts)
    if minutes < LEAST_MINUTES:
        print(f"Flatness and CPU time are judged from {LEAST_MINUTES} minutes on.")
        return
    judge_cpu_time(pair[1], used, verdicts)
    judge_churn(bursts, verdicts)
    for one in pair:
        judge_flatness(one, verdicts)
