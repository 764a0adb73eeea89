"""Runs the checks of this folder in QEMU, on each kernel, and gives each a result here."""
import functools
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT, output_of
from schedule import is_worker
from vm import checks, guest_recordings
from vm.suite import KERNEL_ARGUMENTS, KERNELS

CHECKS = checks.all_checks()
# Each kernel takes minutes, so `make test` boots only the oldest.
BOOTED = KERNELS if os.getenv("MEMTRACE_VM") == "all" else KERNELS[:1]
CASES = [(kernel, name) for kernel in BOOTED for name in CHECKS]
WORKLOADS = ("pages.c", "host_fill.c", "play.c", "threads.c", "storm.c", "call_tree.c")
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
    """guests(kernel, machine) is the result of that boot, with all its selected checks."""
    programs = [memtrace.path, *map(build, WORKLOADS)]
    wanted = defaultdict(list)
    for item in request.session.items:
        if getattr(item, "function", None) is test_guest:
            kernel, name = item.callspec.params["kernel"], item.callspec.params["name"]
            if not lacks_recordings(name):
                wanted[kernel, CHECKS[name].machine].append(name)
    pool = ThreadPoolExecutor(GUESTS_AT_ONCE)

    @functools.cache
    def start(*key):
        return pool.submit(boot, *key, wanted[key], programs, tmp_path_factory.mktemp("guest"))

    # A worker boots only the guests of the tests that it is given.
    if not is_worker(request.config):
        # The longest first, so that the last ones end together.
        for key in sorted(wanted, key=lambda key: -len(wanted[key])):
            start(*key)
    yield lambda *key: start(*key).result()
    pool.shutdown(cancel_futures=True)


def with_its_guest(kernel, name):
    guest = "-".join(map(str, (kernel, *CHECKS[name].machine)))
    return pytest.param(kernel, name, marks=pytest.mark.xdist_group(guest))


@pytest.mark.parametrize("kernel, name", [with_its_guest(*case) for case in CASES])
def test_guest(guests, kernel, name):
    if lacks_recordings(name):
        pytest.skip("MEMTRACE_CORPUS names no folder with the real recordings")
    failure = guests(kernel, CHECKS[name].machine)[name]
    if failure:
        pytest.fail(failure, pytrace=False)


def test_checks_refuse_to_run_on_the_host():
    for check in CHECKS.values():
        with pytest.raises(SystemExit, match="whole machine"):
            check.run(None)
