"""Builds root file systems, and runs real containers on them in cgroups of the test's own.

    from containers import engine_fixture  # noqa: F401

    def test_it(engine, build):
        root = engine.rootfs({"/bin/app": build("pages.c")})
        box = engine.ready(root, "/bin/app", "-w", 1000)    # box.pid, box.cgroup, box.process
"""
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness import EMULATED, TIMEOUT, Spawner, output_of, read_line

# The v1 hierarchies that runtimes cannot do without. Containers keep the test's place in the rest.
V1_NAMES = ("name=systemd", "pids", "devices", "freezer")
PODMAN_WRITES = ("/run", "/dev/shm", "/var/lib", "/var/tmp")
PODMAN_RUN = ("run", "--interactive", "--network=none", "--log-driver=none", "--pids-limit=0")


def hierarchies():
    """The mount points of "v2" and of those of V1_NAMES that this host has."""
    found = {}
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, point, kind, options = line.split()[:4]
        if kind == "cgroup2":
            found.setdefault("v2", Path(point))
        elif kind == "cgroup":
            for name in set(options.split(",")) & set(V1_NAMES):
                found.setdefault(name, Path(point))
    return found


def add_v1_to_guest():
    """A guest of `make test-vm` starts with only v2, and is ours to change."""
    for name in set(V1_NAMES) - set(hierarchies()):
        options = f"none,{name}" if "=" in name else name
        output_of("mount", "-nt", "cgroup", "-o", f"X-mount.mkdir,{options}", "none",
                  "/run/cgroup-v1/" + name.split("=")[-1])


def new_id():
    return secrets.token_hex(32)


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out before {what}"
        time.sleep(0.005)
    return result


def install(root, files):
    """Copies {path inside: path outside} under `root`, with the libraries that programs need."""
    for inside, outside in files.items():
        listing = subprocess.run(["ldd", str(outside)], capture_output=True, text=True).stdout
        libraries = {path: path for path in re.findall(r"(/\S+) \(0x", listing)}
        for path, source in {**libraries, inside: outside}.items():
            copy = Path(root, str(path).lstrip("/"))
            if path == inside or not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy)


def remove_cgroup(directory):
    """Kills what is in a cgroup of ours and below it, and removes them."""
    def is_gone():
        for path, _, _ in os.walk(directory, topdown=False):
            with suppress(OSError):
                for pid in Path(path, "cgroup.procs").read_text().split():
                    os.kill(int(pid), signal.SIGKILL)
            # A threaded cgroup lists no processes, and they die with its parent's.
            with suppress(OSError):
                os.rmdir(path)
        return not directory.exists()

    wait_until(is_gone, f"{directory} was removed")


class Container:
    """`process` is the runtime, whose stdin and stdout are the container's."""

    def __init__(self, process, container_id, cgroup, bundle):
        self.process = process
        self.id = container_id
        self.cgroup = cgroup  # as /proc/PID/cgroup shows it
        self.bundle = bundle

    @property
    def pid(self):
        """That of its first process, as the test sees it."""
        path = self.bundle / "pid"
        return int(wait_until(lambda: path.exists() and path.read_text(), "it had a pid"))

    def wait(self):
        """Returns its status, once it has ended and the runtime has removed its cgroup."""
        return self.process.wait(TIMEOUT)


class Engine:
    """All that it makes is under `directory`, and under the cgroup `top` of each hierarchy."""

    def __init__(self, directory):
        self.directory = directory
        self.top = f"/memtrace-test-{secrets.token_hex(6)}"
        if EMULATED:
            add_v1_to_guest()
        self.mounts = hierarchies()
        self.spawn = Spawner()
        # Where a runtime finds the whole of v2, to bind it into a container.
        self.host_cgroups = self.new_directory("v2")
        for name in self.mounts:
            self.path("", name).mkdir(exist_ok=True)

    def close(self):
        for name in self.mounts:
            remove_cgroup(self.path("", name))
        self.spawn.kill_all()

    def path(self, cgroup, hierarchy="v2"):
        """The directory of a cgroup below `top`."""
        return self.mounts[hierarchy] / self.top[1:] / cgroup

    def make(self, cgroup, hierarchy="v2"):
        """Makes a cgroup below `top`, and returns its directory."""
        if hierarchy not in self.mounts:
            pytest.skip(f"this host has no cgroup hierarchy {hierarchy}")
        self.path(cgroup, hierarchy).mkdir(parents=True, exist_ok=True)
        return self.path(cgroup, hierarchy)

    def move(self, process, cgroup, hierarchy="v2"):
        (self.make(cgroup, hierarchy) / "cgroup.procs").write_text(str(process.pid))

    def within(self, cgroup, hierarchy="v2"):
        """A prefix that runs a command in a cgroup below `top`."""
        return ("sh", "-c", 'echo $$ > "$0" && exec "$@"',
                self.make(cgroup, hierarchy) / "cgroup.procs")

    def new_directory(self, kind):
        path = self.directory / f"{kind}-{secrets.token_hex(4)}"
        path.mkdir(parents=True)
        return path

    def rootfs(self, files=None):
        """A new root file system with /bin/busybox, /bin/sh and {path inside: path outside}."""
        root = self.new_directory("rootfs")
        install(root, {"/bin/busybox": shutil.which("busybox"), **(files or {})})
        (root / "bin/sh").symlink_to("busybox")
        (root / "tmp").mkdir(exist_ok=True)
        return root

    def view(self, layout):
        """A prefix under which /sys/fs/cgroup is `top`, laid out as "v2", "v1" or "hybrid".

        crun refuses most hybrid hosts, and a runtime switches on controllers in the root it sees.
        """
        if layout != "v2" and not set(V1_NAMES) <= set(self.mounts):
            pytest.skip("this host has no cgroup v1")
        stage = self.new_directory("cgroups")
        places = {"v2": ""} if layout == "v2" else {name: name.split("=")[-1] for name in V1_NAMES}
        if layout == "hybrid":
            places["v2"] = "unified"
        steps = [] if layout == "v2" else [("mount", "-n", "-t", "tmpfs", "none", stage)]
        steps += [("mount", "-nB", "-o", "X-mount.mkdir", self.path("", name), stage / place)
                  for name, place in places.items()]
        if "v2" in self.mounts:
            steps += [("mount", "-nB", "-o", "ro", self.mounts["v2"], self.host_cgroups)]
        # runc would take the first that it finds.
        steps += [("umount", "-nl", point) for point in self.mounts.values()
                  if not point.is_relative_to("/sys/fs/cgroup")]
        steps += [("umount", "-nl", "/sys/fs/cgroup"), ("mount", "-nM", stage, "/sys/fs/cgroup")]
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        return ("unshare", "--mount", "sh", "-c", script + ' && exec "$@"', "-")

    def start(self, root, *command, cgroup="docker/{id}", container_id=None, runtime="crun",
              layout="v2", namespaces=("pid",), capabilities=(), binds=None, uid=0, **options):
        """Runs a command in a new container, whose cgroup is `cgroup` below `top`.

        It has a mount namespace and `namespaces` of its own, and only `capabilities`, such as
        "SYS_CHROOT". `binds` is {path inside: path outside}. `options` go to Popen.
        A namespace to join is given as {"type": "pid", "path": "/proc/PID/ns/pid"}.
        """
        container_id = container_id or new_id()
        cgroup = cgroup.format(id=container_id)
        bundle = self.new_directory("bundle")
        granted = ["CAP_" + name for name in capabilities]
        mounts = [{"destination": place, "type": kind, "source": kind}
                  for place, kind in (("/proc", "proc"), ("/dev", "tmpfs"), ("/sys", "sysfs"))]
        mounts += [{"destination": inside, "type": "bind", "source": str(outside),
                    "options": ["rbind"]} for inside, outside in (binds or {}).items()]
        (bundle / "config.json").write_text(json.dumps({
            "ociVersion": "1.0.2",
            "root": {"path": str(root)},
            "process": {"cwd": "/", "user": {"uid": uid, "gid": uid}, "env": ["PATH=/bin"],
                        "args": [str(word) for word in command],
                        "capabilities": {name: granted for name in (
                            "bounding", "effective", "permitted", "inheritable", "ambient")}},
            "mounts": mounts,
            "linux": {"cgroupsPath": "/" + cgroup,
                      "namespaces": [kind if isinstance(kind, dict) else {"type": kind}
                                     for kind in ("mount", *namespaces)]}}))
        process = self.spawn(*self.view(layout), shutil.which(runtime) or f"/usr/sbin/{runtime}",
                             "--root", bundle / "state", "run", "--bundle", bundle,
                             "--pid-file", bundle / "pid", container_id, **options)
        return Container(process, container_id, f"{self.top}/{cgroup}", bundle)

    def ready(self, *args, **options):
        """Starts one, and waits for the line that its workload prints once it is set up."""
        container = self.start(*args, **options)
        container.first_line = read_line(container.process)
        return container

    def podman(self, host, root, name, *command, flags=()):
        """Has Podman run a command. Its state is under `host`, which stands for /."""
        return self.call_podman(host, *PODMAN_RUN, "--name", name, *flags, "--rootfs", root,
                                *command)

    def call_podman(self, host, *args, **options):
        settings = self.new_directory("podman") / "containers.conf"
        settings.write_text('[engine]\nlock_type = "file"\n[containers]\ndefault_ulimits = []\n')
        # It writes to these whatever it is told.
        private = " && ".join(f"mount -nt tmpfs none {path}" for path in PODMAN_WRITES)
        # Our own directory may be under one of them.
        script = f'cd "$0" && {private} && mkdir -p "$0" && mount -ncR . "$0" && cd / && exec "$@"'
        return self.spawn(
            *self.view("v2"), "sh", "-c", script, self.directory,
            "podman", "--root", host / "var/lib/containers/storage", "--runroot", "/run/storage",
            "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--events-backend=none",
            "--network-config-dir=/run/networks", "--runtime=runc", *args,
            env={**os.environ, "CONTAINERS_CONF": str(settings)}, **options)


@pytest.fixture(name="engine")
def engine_fixture(tmp_path):
    engine = Engine(tmp_path)
    yield engine
    engine.close()
