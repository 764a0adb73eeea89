"""A container of each runtime, with its cgroup."""
import tempfile

import parts
from runtime_state import TASKS, Host, kubernetes_labels

MUTATIONS = 500
ID = "0123456789abcdef" * 4
UID = "11111111-2222-3333-4444-555555555555"
POD = f"/kubepods.slice/kubepods-pod{UID.replace('-', '_')}.slice"
WORDS = [parts.MARK, ID, UID, "-conmon-", ".scope", ".service", "/..", "\\u0000", "\ufeff", "pod/",
         "containerd.service", '"sandbox"', '"nerdctl/name"', "volatile-", "null", "[]"]


def docker(host):
    host.write("/etc/docker/daemon.json", {"data-root": "/d"})
    host.docker(ID, "web", kubernetes_labels("web", "shop", "prod"), root="/d")
    return f"/system.slice/docker-{ID}.scope", "/web"


def containerd(host):
    host.containerd(ID, "web", "shop", "prod")
    return f"{POD}/cri-containerd-{ID}.scope", "pod/shop"


def by_name(host):
    host.bundle(f"/run/containerd/{TASKS}/default/web", {})
    return "/default/web", "0::/default"


def crio(host):
    host.crio(ID, "web", "shop", "prod")
    return f"/kubepods/pod{UID}/crio-{ID}", f"cri-o://{ID}"


def podman(host):
    host.user(1000, "/h")
    host.storage(ID, "web", root="/h/.local/share/containers/storage")
    return f"/user.slice/user-1000.slice/libpod-{ID}.scope", "0123"


def kubelet(host):
    host.container_log(ID, "web", "shop", "prod")
    host.pod_log(UID, "shop", "prod")
    return f"/kubepods/pod{UID}/{ID}", "prod/shop/web"


def unit(host):
    return "/system.slice/web.service", "web"


def make(memtrace, folder):
    for runtime in (docker, containerd, by_name, crio, podman, kubelet, unit):
        with tempfile.TemporaryDirectory() as root:
            host = Host(root)
            cgroup, wanted = runtime(host)
            host.path(f"/cgroup{cgroup}/cgroup.procs").write_text("12\n0\n")
            leaves = [path for path in sorted(host.root.rglob("*"))
                      if not (path.is_dir() and any(path.iterdir()))]
            parts.write(folder / runtime.__name__, ("paths", cgroup), ("wanted", wanted),
                        *((str(path)[len(root):], path.read_text() if path.is_file() else "")
                          for path in leaves))
    parts.write(folder / "namespace", ("mounted", "/.."), ("/cgroup/a/b/cgroup.procs", "1\n"),
                ("wanted", "/sys/fs/cgroup/a/b"), ("news", "b\0a.slice\0\0"))
