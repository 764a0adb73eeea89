"""`make soak`: the daemon under churn for a long time, and then killed again and again.

All that it samples is in a cgroup of its own. steady.py and kills.py say what must hold.
"""
import argparse
import signal
import sys
import tempfile
import traceback
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import kills  # noqa: E402
import steady  # noqa: E402
from churn import Churn  # noqa: E402
from containers import Engine  # noqa: E402
from harness import Memtrace  # noqa: E402

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SHOWN_FAILURES = 10


class Verdicts:
    def __init__(self):
        self.passed = self.failed = 0

    def add(self, holds, sentence, failures=()):
        print("ok  " if holds else "FAIL", sentence)
        self.passed += bool(holds)
        self.failed += not holds
        for failure in () if holds else failures[:SHOWN_FAILURES]:
            print("    ", failure)


def ignore_stop_signals():
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def interrupt(*_):
    """Only once, so that the cleaning up is not cut short."""
    ignore_stop_signals()
    raise KeyboardInterrupt


def soak(options, verdicts, stack):
    memtrace = Memtrace(options.build.resolve() / "memtrace")
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memtrace-soak-")))
    engine = stack.enter_context(closing(Engine(directory)))
    churn = stack.enter_context(closing(Churn(engine, options.seed)))
    print(f"{options.minutes:g} minutes and {options.kills} kills with --seed {options.seed}, "
          f"in the cgroup {engine.top} and in {directory}")
    if options.minutes:
        steady.run(memtrace, churn, options.minutes, verdicts, stack)
    if options.kills:
        kills.run(memtrace, churn, options.kills, options.seed, verdicts, stack)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options, verdicts = parser.parse_args(), Verdicts()
    sys.stdout.reconfigure(line_buffering=True)
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    with ExitStack() as stack:
        try:
            soak(options, verdicts, stack)
        except (Exception, KeyboardInterrupt):
            verdicts.add(False, "it runs to its end", [traceback.format_exc()])
        ignore_stop_signals()
    print(f"{verdicts.passed} passed, {verdicts.failed} failed")
    return verdicts.failed > 0


if __name__ == "__main__":
    sys.exit(main())
