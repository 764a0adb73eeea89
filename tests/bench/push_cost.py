"""push_cost.py MEMTRACE: the memory and CPU time that --push adds to the daemon."""
import os
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from daemon import Daemon  # noqa: E402
from harness import Memtrace, Spawner  # noqa: E402
from pyroscope import Pyroscope, make_certificate  # noqa: E402

WINDOWS = 10
BUSY = """import json, re, zlib
while True:
    text = json.dumps([{"a": n, "b": str(n)} for n in range(5000)])
    sorted(re.findall("[0-9]+", text)), zlib.compress(text.encode()), json.loads(text)
"""


def push_time(pid):
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{pid}/task").iterdir()
               if (task / "comm").read_text() == "push\n")


def measure(memtrace, folder, name, mock=None, *options):
    spawn = Spawner()
    (folder / name).mkdir()
    try:
        running = Daemon(memtrace, spawn, folder / name / f"{name}.db", "-e", "stall", "--freq",
                         10000, "--interval", "1s", "-p", spawn(sys.executable, "-c", BUSY).pid,
                         *(("--push", mock.url, *options) if mock else ()))
        running.await_windows(WINDOWS)
        if mock:
            mock.wait_for(lambda: len(mock.profiles) >= WINDOWS)
        status = Path(f"/proc/{running.pid}/status").read_text()
        line = f"{name:6}" + "".join(f"  {key} {int(size) / 1024:5.1f} MiB" for key, size in
                                     re.findall(r"(RssAnon|RssFile):\s+(\d+)", status))
        if mock:
            count = len(mock.profiles)
            line += (f"  a window: {push_time(running.pid) / count / 1e6:.1f} ms, "
                     f"{len(mock.samples()) // count} stacks, "
                     f"{sum(len(request.body) for request in mock.requests) // count} bytes")
        print(line)
    finally:
        spawn.kill_all()


def main():
    memtrace = Memtrace(Path(sys.argv[1]).resolve())
    os.environ["no_proxy"] = "*"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        certificate = make_certificate(folder / "certificate", "IP:127.0.0.1")
        measure(memtrace, folder, "none")
        with closing(Pyroscope()) as mock:
            measure(memtrace, folder, "http", mock)
        # With as many certificates to load as it has by default.
        bundle = folder / "bundle"
        bundle.write_text(Path("/etc/ssl/certs/ca-certificates.crt").read_text()
                          + certificate[0].read_text())
        with closing(Pyroscope(tls=certificate)) as mock:
            measure(memtrace, folder, "https", mock, "--push-ca", bundle)


if __name__ == "__main__":
    main()
