"""`make test-vm`: runs tests/e2e inside a guest of each kernel, then tests/vm on this machine.

Arguments other than those below are pytest's, and pick tests as they do for `make test`.
"""
import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
KERNELS = ("6.1", "6.12")
# These halve the time: emulation is slow at string instructions and at the kernel's hardening,
# and it translates a program anew for each address that it is loaded at.
KERNEL_ARGUMENTS = ("clearcpuid=erms,fsrm,smap,pku init_on_alloc=0 hardened_usercopy=off "
                    "randomize_kstack_offset=off norandmaps nowatchdog")
# What a guest may ask this machine to run; see harness.tool_output.
TOOLS = ("mkdir", "gcc", "g++", "clang", "rustc", "nm", "objdump", "objcopy", "readelf")
# These run compilers on a test's own files, which the host cannot do for a guest.
# The last downloads Prometheus. JIT maps need a /tmp that can be written.
HOST_ONLY = ("tests/e2e/test_jit.py",
             "tests/e2e/test_stacks_runtimes.py",
             "tests/e2e/test_go.py", "tests/e2e/test_stacks_programs.py",
             "tests/e2e/test_srcline.py", "tests/e2e/test_debug_files.py",
             "tests/e2e/test_debuginfod.py", "tests/e2e/test_jit_runtimes.py",
             "tests/e2e/test_metrics.py", "tests/e2e/test_soak.py", "tests/e2e/test_limits.py")
LONGEST_GUEST = 4 * 3600


class Run:
    """One pytest process, and the tests that it owes a result for. Its folder is the plugin's."""

    def __init__(self, name, folder, tests, patience):
        self.name, self.folder, self.tests, self.patience = name, folder, tests, patience
        self.log = folder.with_suffix(".log")
        self.results = folder / "results"
        self.process = None
        self.lines_shown = 0
        self.started = self.ended = None
        folder.mkdir(parents=True)
        (folder / "wanted").write_text(json.dumps(tests))

    def start(self, command):
        self.results.touch()
        self.started = time.monotonic()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, start_new_session=True)

    def stop(self):
        """run.sh and QEMU are in its process group."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGTERM)
            self.process.wait()

    def attend(self):
        """Answers its requests, shows its output, stops it if it hangs. False once it is over."""
        for request in self.folder.glob("*.request"):
            answer(request)
        if time.time() - self.results.stat().st_mtime > self.patience:
            self.say(f"Stopping it: no test has ended for {self.patience} s.")
            self.stop()
        over = self.process.poll() is not None
        *lines, unfinished = self.log.read_text(errors="replace").split("\n")
        for line in lines[self.lines_shown:]:
            self.say(line)
        self.lines_shown = len(lines)
        if over:
            self.finish(unfinished)
        return not over

    def finish(self, last_words):
        self.ended = time.monotonic()
        if last_words:
            self.say(last_words)
        outcomes = self.outcomes()
        if missing := [test for test in self.tests if test not in outcomes]:
            self.say(f"No result for {len(missing)} tests, from {missing[0]} on.")

    def say(self, line):
        print(f"{self.name}| {line}")

    def outcomes(self):
        # A guest may die in the middle of a line.
        return dict(map(json.loads, self.results.read_text().split("\n")[:-1]))

    def tally(self):
        """Counts by outcome. A test without a result has failed, as has a run that ended badly."""
        outcomes = self.outcomes()
        counts = Counter(outcomes.get(test, "failed") for test in self.tests)
        if os.getenv("CI"):
            counts["failed"] += counts.pop("skipped", 0)
        if self.process.returncode and not counts["failed"]:
            counts["failed"] = 1
        return counts

    def summary(self):
        counts = self.tally()
        skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
        return (f"{self.name}: {counts['passed']} passed, {counts['failed']} failed{skipped} "
                f"in {self.ended - self.started:.0f} s")


def answer(request):
    command = json.loads(request.read_text())
    request.unlink()
    status, output, errors = 127, "", f"{command[0]} is not among the TOOLS of suite.py\n"
    if command[0] in TOOLS:
        try:
            result = subprocess.run(command, capture_output=True, text=True, timeout=120)
            status, output, errors = result.returncode, result.stdout, result.stderr
        except (OSError, subprocess.TimeoutExpired) as error:
            errors = f"{error}\n"
    draft = request.with_suffix(".draft")
    draft.write_text(json.dumps([status, output, errors]))
    draft.rename(request.with_suffix(".answer"))


def wait_for(runs):
    while runs := [run for run in runs if run.attend()]:
        time.sleep(0.03)


class Suite:
    def __init__(self, options, pytest_arguments, work):
        self.options, self.pytest_arguments, self.work = options, pytest_arguments, work
        self.runs = []

    def pytest(self, folder, *arguments, **variables):
        """A command. Collecting the tests here leaves the guests all Python's code compiled."""
        variables.update(PYTHONPATH=TESTS, PYTHONPYCACHEPREFIX=self.work / "python",
                         PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, MEMTRACE_VM="all")
        return ["env", "-u", "PYTHONDONTWRITEBYTECODE",
                *(f"{name}={value}" for name, value in variables.items()),
                sys.executable, "-m", "pytest", "-p", "vm.suite_plugin", f"--suite={folder}",
                f"--build={self.options.build}", *arguments, *self.pytest_arguments]

    def collect(self):
        """Each test that the arguments pick, with whether it needs a real CPU."""
        result = subprocess.run(self.pytest(self.work, "--collect-only"), text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if result.returncode:
            print(result.stdout, end="")
            return {}
        return json.loads((self.work / "collected").read_text())

    def add_run(self, name, tests, patience):
        self.runs.append(Run(name, self.work / name / "share", tests, patience))
        return self.runs[-1]

    def run_in_guests(self, tests):
        print(f"Running {len(tests)} end-to-end tests on {' and '.join(self.options.kernels)}")
        guests = [self.add_run(kernel, tests, self.options.patience)
                  for kernel in self.options.kernels]
        for run in guests:
            run.start([TESTS / "vm/run.sh", "--kernel", run.name, "--append", KERNEL_ARGUMENTS,
                       "--timeout", str(LONGEST_GUEST), "--share", run.folder, "--",
                       *self.pytest(run.folder, "--ignore=tests/unit", "--ignore=tests/vm",
                                    "--ignore=tests/fuzz", "--tb=short",
                                    MEMTRACE_SHARE=run.folder)])
        wait_for(guests)

    def run_here(self, tests):
        print(f"Running {len(tests)} tests of tests/vm")
        # One of these may wait for a whole guest, which has a limit of its own.
        run = self.add_run("host", tests, LONGEST_GUEST)
        run.start(self.pytest(run.folder))
        wait_for([run])

    def is_for_another_kernel(self, test):
        named = set(re.findall(r"\d+\.\d+", test.partition("[")[2])) & set(KERNELS)
        return named and named.isdisjoint(self.options.kernels)

    def run(self):
        """The counts by outcome."""
        collected = self.collect()
        end_to_end = [test for test in collected if test.startswith("tests/e2e/")]
        emulated = [test for test in end_to_end
                    if not collected[test] and not test.startswith(HOST_ONLY)]
        here = [test for test in collected
                if test.startswith("tests/vm/") and not self.is_for_another_kernel(test)]
        try:
            if emulated:
                self.run_in_guests(emulated)
            if here:
                self.run_here(here)
        finally:
            for run in self.runs:
                run.stop()
        for run in self.runs:
            print(run.summary())
        print(f"{len(end_to_end) - len(emulated)} deselected in each guest: "
              "they need a real CPU or a compiler")
        if not self.runs:
            print("No test was run.")
        return sum((run.tally() for run in self.runs), Counter())


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--build", type=Path, default="build", help="the build directory to test")
    parser.add_argument("--kernel", dest="kernels", action="append", choices=KERNELS,
                        help="a kernel to boot (default: all)")
    parser.add_argument("--patience", type=int, default=600, metavar="SECONDS",
                        help="how long a guest may go without ending a test")
    options, pytest_arguments = parser.parse_known_args()
    options.kernels = [kernel for kernel in KERNELS if kernel in (options.kernels or KERNELS)]
    options.build = options.build.resolve()
    sys.stdout.reconfigure(line_buffering=True)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))

    # A guest has its own /run and /dev, where TMPDIR may be.
    with tempfile.TemporaryDirectory(prefix="test-vm.", dir=options.build) as work:
        counts = Suite(options, pytest_arguments, Path(work)).run()
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] or not counts else 0


if __name__ == "__main__":
    sys.exit(main())
