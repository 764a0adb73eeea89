"""`make soak`, for a few seconds, so that it keeps working."""
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from containers import hierarchies
from harness import ROOT, TIMEOUT, read_line
from soak.gauges import trend


@pytest.fixture
def soak(memtrace, spawn, tmp_path):
    """Starts it. When it has ended, its files and its cgroups must be gone."""
    def start(*args):
        process = spawn.ready(sys.executable, "-B", ROOT / "tests/soak/soak.py", "--build",
                              memtrace.path.parent, *args, stderr=subprocess.STDOUT,
                              env={**os.environ, "TMPDIR": str(tmp_path)})
        started.append(process)
        return process

    started = []
    yield start
    for process in started:
        process.terminate()
        process.wait(TIMEOUT)
        cgroup = re.search(r"in the cgroup /(\S+)", process.first_line)[1]
        assert not any(Path(point, cgroup).exists() for point in hierarchies().values())
    assert not list(tmp_path.iterdir())


@pytest.mark.quiet("a storm of other processes could cost it records, and so names")
def test_a_short_soak_passes(soak):
    process = soak("--minutes", 0.03, "--kills", 4)
    output = process.stdout.read()
    assert process.wait(TIMEOUT) == 0 and output.endswith("\n11 passed, 0 failed\n"), output


def test_an_interrupted_soak_fails_and_cleans_up(soak):
    process = soak()
    assert "descriptors" in read_line(process)
    process.send_signal(signal.SIGINT)
    assert process.stdout.read().endswith("\n0 passed, 1 failed\n")
    assert process.wait(TIMEOUT) == 1


def test_the_rule_of_flatness_forgives_warming_up_and_peaks_but_no_slow_leak():
    def is_flat(leak):
        return trend("anonymous KB", [min(at, 60) * 100 + (at % 7 == 0) * 30000 + at * leak
                                      for at in range(360)]).is_flat

    # A reading is five windows.
    assert is_flat(0) and not is_flat(2.5)
