"""Runs libFuzzer on each target until it has had its CPU time, or finds a fault.

Under BUILD/fuzz, corpus/NAME keeps the inputs from run to run, logs/NAME has libFuzzer's output,
and faults/ has each input that failed. `BUILD/fuzz/tests/fuzz/fuzz_NAME FILE` runs one again.
"""
import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

from harness import Memtrace  # noqa: E402
from procfs import task_stat  # noqa: E402
from targets import NAMES, Target  # noqa: E402

MAX_RESIDENT_MB = 2048
MAX_ALLOCATION_MB = 512
# libFuzzer counts it by the wall clock.
MAX_INPUT_SECONDS = 60


def cpu_seconds(pid):
    """With that of the children that it has waited for."""
    return task_stat(pid).all_ticks / os.sysconf("SC_CLK_TCK")


def run_for(seconds, command, **options):
    """The command's exit status and CPU time. libFuzzer stops cleanly at SIGUSR1."""
    with subprocess.Popen(command, **options) as process:
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            time.sleep(1)
            if cpu_seconds(process.pid) >= seconds:
                os.kill(process.pid, signal.SIGUSR1)
        used = cpu_seconds(process.pid)
    return process.returncode, used


def write_dictionary(path, words):
    path.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n'
                            for word in words))
    return path


def last_number(pattern, text):
    return int(["0", *re.findall(pattern, text)][-1])


def fuzz(name, build, seconds, scratch):
    """Prints the target's line. True if it found no fault."""
    target, home = Target(name), build / "fuzz"
    corpus, faults, log = home / "corpus" / name, home / "faults", home / "logs" / name
    for folder in (corpus, faults, log.parent):
        folder.mkdir(parents=True, exist_ok=True)
    seeds = target.make_seeds(Memtrace(build / "memtrace"), scratch / "seeds")
    longest = max(seed.stat().st_size for seed in seeds)
    flags = dict(max_len=getattr(target.module, "MAX_BYTES", max(4096, 2 * longest)),
                 rss_limit_mb=MAX_RESIDENT_MB, malloc_limit_mb=MAX_ALLOCATION_MB,
                 timeout=MAX_INPUT_SECONDS, artifact_prefix=f"{faults}/{name}-",
                 print_final_stats=1, reload=0,
                 entropic=0)  # its bookkeeping would take a quarter of the time
    if target.words:
        flags["dict"] = write_dictionary(scratch / "words", target.words)
    command = [home / target.program, *(f"-{flag}={value}" for flag, value in flags.items()),
               corpus, scratch / "seeds"]
    with open(log, "w") as output:
        status, used = run_for(
            seconds, command, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            env={"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "TMPDIR": str(scratch)})
    text = log.read_text(errors="replace")
    runs = last_number(r"number_of_executed_units: (\d+)", text)
    edges = last_number(r" cov: (\d+) ", text)
    print(f"{name:12} {used:6.0f} s of CPU {runs:11,} runs {edges:7,} edges  ",
          f"FAULT: see {log}" if status else "no fault", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", default="build", help="the build directory")
    parser.add_argument("--seconds", type=float, default=600, help="CPU time for each target")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    options = parser.parse_args()
    for name in set(options.names) - set(NAMES):
        parser.error(f"there is no target {name} (there are {', '.join(NAMES)})")
    clean = True
    for name in options.names or NAMES:
        # Many targets write a file for each input, so memory is the place for it.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
            clean &= fuzz(name, Path(options.build).resolve(), options.seconds, Path(scratch))
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
