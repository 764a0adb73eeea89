"""Each fuzz target runs its seeds, and damaged copies of them, without libFuzzer."""
import os
import re
import subprocess
import tempfile

import pytest

from harness import TIMEOUT
from targets import NAMES, Target


@pytest.mark.parametrize("name", NAMES)
def test_seeds_are_accepted_and_their_mutations_do_no_harm(memtrace, tmp_path, name):
    target = Target(name)
    seeds = target.make_seeds(memtrace, tmp_path / "seeds")
    # On a disk, making and removing folders takes a hundred times as long as the parsers do.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        result = subprocess.run(
            [memtrace.path.parent / target.program, f"--mutations={target.mutations}", *seeds],
            capture_output=True, text=True, errors="replace", timeout=TIMEOUT,
            env=os.environ | {"TMPDIR": str(tmp_path), "FUZZ_SCRATCH": scratch})
    assert result.returncode == 0, result.stderr
    *verdicts, last = result.stdout.splitlines()
    assert verdicts == [f"accepted {seed}" for seed in seeds]
    assert re.fullmatch(rf"[1-9]\d* of {target.mutations} mutations accepted", last)
