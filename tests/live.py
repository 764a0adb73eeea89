"""Steers memtrace and its target while they run, on this machine or in the guest."""
import os
import shutil
import signal
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from harness import EMULATED, TIMEOUT, Memtrace, all_samples, checked_report, read_line

FAULTS = ("-e", "faults", "-c", "1")
# Without it, a machine that has PEBS or IBS would sample loads and stores.
STALL = ("-e", "stall")
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
# Emulated CPUs take turns, and one that waits for its turn misses its timer's ticks.
STEADY_TIMER = ("taskset", "-c", "0") if EMULATED else ()


def nobody_with(*capabilities):
    """A prefix that runs a command as nobody, with only these capabilities."""
    names = ",".join("+" + name for name in capabilities)
    return (*NOBODY, f"--inh-caps={names}", f"--ambient-caps={names}")


@contextmanager
def public_copies(memtrace, *programs):
    """Copies that any user can run."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        copies = [Path(shutil.copy(path, directory)) for path in (memtrace.path, *programs)]
        for copy in copies:
            copy.chmod(0o755)
        yield Memtrace(copies[0]), *copies[1:]


def needs_sys_admin():
    """Whether sampling does, as at Debian's default level."""
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) >= 3


def go(process):
    process.stdin.write("\n")
    process.stdin.flush()


def work(pages):
    """Lets `pages -w` take its faults, and returns the kernel's count of them."""
    go(pages)
    return int(read_line(pages))


def accounted(event):
    """The samples whose fate the report tells."""
    return all_samples(event) + sum(event["lost"].values())


@contextmanager
def stopped(live):
    """What happens meanwhile is over before memtrace reads its records."""
    live.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, live.pid, os.WSTOPPED)
    try:
        yield
    finally:
        live.process.send_signal(signal.SIGCONT)


class Live:
    """A memtrace that has attached: its stderr is a terminal, and has shown progress."""

    def __init__(self, memtrace, spawn, *args, prefix=(), **options):
        master, slave = os.openpty()
        self.terminal = b""
        self.spoke = threading.Event()
        self.process = spawn(*prefix, *memtrace.command("--format", "json", *args), stderr=slave,
                             **options)
        self.pid = self.process.pid
        os.close(slave)
        self.reader = threading.Thread(target=self.read_terminal, args=(master,), daemon=True)
        self.reader.start()
        self.spoke.wait(TIMEOUT)
        assert b"Sampling" in self.terminal, self.terminal

    def read_terminal(self, master):
        try:
            while chunk := os.read(master, 4096):
                self.terminal += chunk
                if b"Sampling" in self.terminal:
                    self.spoke.set()
        except OSError:
            pass  # EIO is how a terminal ends.
        os.close(master)
        self.spoke.set()

    def report(self, status=0):
        """Waits for it to end by itself."""
        output, _ = self.process.communicate(timeout=TIMEOUT)
        self.reader.join(TIMEOUT)
        assert b"Sanitizer" not in self.terminal, self.terminal
        assert self.process.returncode == status, self.terminal
        return checked_report(output)

    def event(self, status=0):
        (event,) = self.report(status)["events"]
        return event

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self
