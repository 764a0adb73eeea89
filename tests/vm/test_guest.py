"""Boots each kernel once, runs guest.py in it, and gives each of its checks a result here."""
import json
import shutil
import subprocess
import sys

import pytest

from harness import ROOT
from vm import guest


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def boot(request, memtrace, build, tmp_path_factory):
    """The checks' failures by name, and what run.sh printed."""
    share = tmp_path_factory.mktemp("guest")
    (share / "programs").mkdir()
    for program in (memtrace.path, build("pages.c"), build("host_fill.c")):
        shutil.copy(program, share / "programs")
    results = share / "results.json"
    results.write_text("{}")
    run = subprocess.run(
        [ROOT / "tests/vm/run.sh", "--kernel", request.param, "--cpus", str(guest.CPUS),
         "--append", guest.KERNEL_ARGUMENTS, "--timeout", "600", "--share", share,
         "--", sys.executable, "-B", "-S", "-m", "vm.guest", share],
        cwd=ROOT / "tests", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return json.loads(results.read_text()), f"run.sh exited with {run.returncode}:\n{run.stdout}"


@pytest.mark.parametrize("name", guest.CHECKS)
def test_guest(boot, name):
    failures, log = boot
    failure = failures.get(name, f"the guest did not get this far; {log}")
    if failure:
        pytest.fail(failure, pytrace=False)


def test_checks_refuse_to_run_on_the_host():
    with pytest.raises(SystemExit, match="whole machine"):
        guest.doctor_passes_without_tracefs(None)
