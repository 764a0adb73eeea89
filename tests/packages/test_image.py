"""The image under Podman, and the manifest on an API server."""
import socket
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from containers import PODMAN_RUN, engine_fixture, wait_until  # noqa: F401
from harness import ROOT, TIMEOUT, checked_report, output_of, rows
from runtime_state import Host

MANIFEST = ROOT / "packaging/daemonset.yaml"
TOKEN = "0123456789abcdef"


@pytest.fixture
def pod():
    _, daemon_set = yaml.safe_load_all(MANIFEST.read_text())
    return daemon_set["spec"]["template"]["spec"]


def test_podman_runs_the_image_with_the_manifests_capabilities(memtrace, engine, image, app, pod):
    busy = engine.start(engine.rootfs({"/bin/app": app}), "/bin/app", 1, uid=1000)
    state, storage, store = (engine.new_directory(kind) for kind in ("state", "host", "store"))
    Host(state).docker(busy.id, "busy")
    granted = pod["containers"][0]["securityContext"]["capabilities"]["add"]
    assert engine.call_podman(storage, "load", "--input", image).wait(TIMEOUT) == 0
    daemon = engine.call_podman(
        storage, *PODMAN_RUN, "--rm", "--pid=host", "--read-only", "--cap-drop=ALL",
        "--cap-add=" + ",".join(granted), "--security-opt=no-new-privileges",
        "--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined",
        "--security-opt=label=disable", f"--volume={store}:/store", f"--volume={state}:/host:ro",
        "--env=MEMTRACE_HOST_ROOT=/host", f"--volume={engine.host_cgroups}:/cgroups:ro",
        "memtrace:local", "daemon", "--store=/store/host.db", "--cgroup", busy.cgroup,
        "--event=faults", "--budget=100", "--duration=5")
    assert daemon.wait(TIMEOUT) == 0
    (faults,) = checked_report(memtrace.run("report", store / "host.db", "--format", "json", "-s",
                                            "container,symbol").stdout)["events"]
    assert rows(faults, container="busy", symbol="touch")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


@pytest.fixture
def kubectl(kubernetes, spawn, tmp_path):
    """The client of an API server on loopback that has no nodes."""
    etcd, peers, api = free_ports(3)
    key, tokens = tmp_path / "key.pem", tmp_path / "tokens.csv"
    output_of("openssl", "genrsa", "-out", key)
    tokens.write_text(f"{TOKEN},admin,admin,system:masters\n")
    spawn(kubernetes / "etcd", f"--data-dir={tmp_path}/etcd", "--log-level=error",
          f"--listen-peer-urls=http://127.0.0.1:{peers}",
          *(f"--{use}-client-urls=http://127.0.0.1:{etcd}" for use in ("listen", "advertise")))
    spawn(kubernetes / "kube-apiserver", f"--etcd-servers=http://127.0.0.1:{etcd}",
          "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={api}",
          "--endpoint-reconciler-type=none", f"--cert-dir={tmp_path}", "--allow-privileged=false",
          f"--token-auth-file={tokens}", "--service-account-issuer=test",
          f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}")

    def call(*args):
        return subprocess.run(
            [kubernetes / "kubectl", f"--server=https://127.0.0.1:{api}", f"--token={TOKEN}",
             f"--certificate-authority={tmp_path}/apiserver.crt", *args], capture_output=True,
            text=True, env={"HOME": tmp_path}, timeout=TIMEOUT)

    wait_until(lambda: call("get", "--raw=/readyz").stdout == "ok", "the server was ready")
    return call


@pytest.mark.parametrize("for_debian", [False, True])
def test_an_api_server_takes_the_manifest(kubectl, tmp_path, for_debian):
    path = tmp_path / "manifest.yaml"
    path.write_text(MANIFEST.read_text().replace("# - SYS_ADMIN", "- SYS_ADMIN", for_debian))
    result = kubectl("apply", "--validate=strict", "--warnings-as-errors", "--filename", path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "daemonset.apps/memtrace created" in result.stdout
