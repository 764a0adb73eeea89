"""Fresh Debian roots with no compiler, and guests that boot one under systemd."""
import re
import shutil
import subprocess
import time
import zlib
from pathlib import Path

from harness import ROOT, output_of

CACHE = ROOT / "build/roots"
PATIENCE = 1800
# Runs each script that the host leaves in the share. To start `sleep` would keep the guest busy.
SERVER = """
cd /share
exec 9<> <(:)
for ((n = 1; ; n++)); do
    until [ -e $n.sh ]; do read -t 0.3 -u 9; done
    (set -e; . ./$n.sh) >$n.out 2>&1
    echo $? >$n.status
done
"""


def run(*command, **options):
    """As output_of, for what takes minutes."""
    subprocess.run([str(word) for word in command], check=True, timeout=PATIENCE, **options)


def cached_root(name, fill):
    root, draft = CACHE / name, CACHE / "draft"
    if not root.exists():
        shutil.rmtree(draft, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        fill(draft)
        draft.rename(root)
    return root


def minimal_root():
    return cached_root("minimal", lambda root: run("/usr/sbin/debootstrap", "--variant=minbase",
                                                   "bookworm", root))


def root_for(package, *others):
    """The minimal root, with `others` and what the package depends on: its first choices."""
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    names = [*re.findall(r"(?:^|, )([^ ,\n]+)", depends), *others]
    base = minimal_root()

    def fill(root):
        run("cp", "--archive", base, root)
        run("unshare", "--mount", "--pid", "--fork", f"--root={root}", "--mount-proc",
            "apt-get", "install", "-qq", "--no-install-recommends", *names)

    return cached_root(f"with-{zlib.crc32(' '.join(names).encode()):08x}", fill)


def get(port, path, token="none"):
    """A guest's command that prints the whole answer of one of its own servers."""
    return (f"(exec 3<>/dev/tcp/127.0.0.1/{port} && printf '%s\\r\\n' 'GET {path} HTTP/1.0' "
            f"'Authorization: Bearer {token}' '' >&3 && cat <&3)")


class Guest:
    """guest(script) runs a script of bash as root, and returns what it printed."""

    def __init__(self, root, share, kernel):
        self.share, self.scripts = share, 0
        # On a busy host the guest measures its clock far too fast, and services time out.
        megahertz = re.search(r"cpu MHz\s*: (\d+)", Path("/proc/cpuinfo").read_text())[1]
        self.qemu = subprocess.Popen(
            [ROOT / "tests/vm/run.sh", "--kernel", kernel, "--systemd", root, "--share", share,
             "--append", f"tsc_early_khz={megahertz}000 systemd.service_watchdogs=0",
             "--timeout", str(PATIENCE), "--", "bash", "-c", SERVER])

    def __call__(self, script):
        self.scripts += 1
        stem = self.share / str(self.scripts)
        stem.write_text(script)
        stem.rename(stem.with_suffix(".sh"))
        status = stem.with_suffix(".status")
        # run.sh ends the guest when its time is up.
        while not (status.exists() and status.read_text()):
            assert self.qemu.poll() is None, f"the guest ended before it had run {script}"
            time.sleep(0.1)
        output = stem.with_suffix(".out").read_text(errors="replace")
        assert status.read_text() == "0\n", output
        return output

    def close(self):
        self.qemu.terminate()
        self.qemu.wait()
