"""Runs the checks of this folder in QEMU, on each kernel, and gives each a result here."""
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT, output_of
from vm import checks, guest_recordings
from vm.suite import KERNEL_ARGUMENTS, KERNELS

CHECKS = checks.all_checks()
CASES = [(kernel, name) for kernel in KERNELS for name, check in CHECKS.items()
         if kernel == KERNELS[0] or not check.slow or os.getenv("MEMTRACE_VM") == "all"]
WORKLOADS = ("pages.c", "host_fill.c", "play.c", "threads.c")
GUESTS_AT_ONCE = 2


def lacks_recordings(name):
    return guest_recordings.is_its_check(name) and not guest_recordings.corpus()


def boot(kernel, machine, names, programs, share):
    """The failure, or None, of each named check."""
    module = output_of(ROOT / "tests/vm/pmu/build.sh", kernel).strip()
    (share / "programs").mkdir()
    for program in (*programs, module):
        shutil.copy(program, share / "programs")
    if any(map(guest_recordings.is_its_check, names)):
        guest_recordings.write_digest(share / "programs")
    (share / "wanted.json").write_text(json.dumps(names))
    (share / "results.json").write_text("{}")
    arguments = [checks.MARK, machine.kernel_arguments, KERNEL_ARGUMENTS if machine.quick else ""]
    run = subprocess.run(
        [ROOT / "tests/vm/run.sh", "--kernel", kernel, "--vendor", machine.vendor,
         "--cpus", str(checks.CPUS), "--append", " ".join(arguments), "--timeout", "900",
         "--share", share, "--", sys.executable, "-B", "-S", "-c",
         "import sys, vm.checks; vm.checks.main(sys.argv[1])", share],
        cwd=ROOT / "tests", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    (share / "log").write_text(run.stdout)
    unreached = f"the guest stopped earlier; run.sh exited with {run.returncode}:\n{run.stdout}"
    return dict.fromkeys(names, unreached) | json.loads((share / "results.json").read_text())


@pytest.fixture(scope="module")
def guests(request, memtrace, build, tmp_path_factory):
    """The future result of each boot that the selected tests need, by kernel and machine."""
    programs = [memtrace.path, *map(build, WORKLOADS)]
    wanted = defaultdict(list)
    for item in request.session.items:
        if getattr(item, "function", None) is test_guest:
            kernel, name = item.callspec.params["kernel"], item.callspec.params["name"]
            if not lacks_recordings(name):
                wanted[kernel, CHECKS[name].machine].append(name)
    pool = ThreadPoolExecutor(GUESTS_AT_ONCE)
    # The longest first, so that the last ones end together.
    yield {key: pool.submit(boot, *key, wanted[key], programs, tmp_path_factory.mktemp("guest"))
           for key in sorted(wanted, key=lambda key: -len(wanted[key]))}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("kernel, name", CASES)
def test_guest(guests, kernel, name):
    if lacks_recordings(name):
        pytest.skip("MEMTRACE_CORPUS names no folder with the real recordings")
    failure = guests[kernel, CHECKS[name].machine].result()[name]
    if failure:
        pytest.fail(failure, pytrace=False)


def test_checks_refuse_to_run_on_the_host():
    for check in CHECKS.values():
        with pytest.raises(SystemExit, match="whole machine"):
            check.run(None)
