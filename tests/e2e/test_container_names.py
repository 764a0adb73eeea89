"""Names of containers, pods and units, from cgroups and state laid out as each runtime does it."""
import json
import os
import re
import shutil
import time
import uuid

import pytest

import perfdata
from containers import engine_fixture, new_id, remove_cgroup  # noqa: F401
from harness import checked_report, rows, samples
from live import FAULTS, Live, go, stopped, work
from runtime_state import TASKS, Host, kubernetes_labels

NAMES = ("container", "container_id", "pod", "namespace")
KEYS = ("-s", ",".join(("symbol", "cgroup", *NAMES)))
ROOTLESS = "user.slice/user-4711.slice/user@4711.service"


@pytest.fixture
def host(engine):
    return Host(engine.new_directory("host"))


@pytest.fixture
def occupy(engine, build, spawn):
    """Starts `pages -w 100` in a cgroup."""
    return lambda cgroup, hierarchy="v2": spawn.ready(*engine.within(cgroup, hierarchy),
                                                      build("pages.c"), "-w", 100)


def names_by_cgroup(engine, event):
    found = rows(event, symbol="touch")
    assert all(row["samples"] == 100 for row in found), found
    return {row["cgroup"].removeprefix(engine.top + "/"): tuple(row[key] for key in NAMES)
            for row in found}


def reported(memtrace, *args, **options):
    text = memtrace.run("report", "--format", "json", *args, **options).stdout
    return checked_report(text)["events"][0]


def sample_all(memtrace, engine, spawn, host, processes, *args):
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "--cgroup", engine.top, *args, env=host.env)
    for process in processes:
        work(process)
    return names_by_cgroup(engine, live.interrupt().event())


def pod_slice(uid, qos="burstable"):
    parent = f"kubepods-{qos}" if qos else "kubepods"
    levels = f"kubepods.slice/{parent}.slice" if qos else "kubepods.slice"
    return f"{levels}/{parent}-pod{str(uid).replace('-', '_')}.slice"


def every_layout(host):
    """Writes state, and returns the names that each cgroup must get."""
    expected = {}

    def add(cgroup, name, pod=None, namespace=None):
        container_id = new_id()
        expected[cgroup.format(container_id)] = (name or container_id[:12], container_id, pod,
                                                 namespace)
        return (container_id, name, pod, namespace) if pod else (container_id, name)

    uid, static = uuid.uuid4(), uuid.uuid4().hex
    host.user(4711, "/home/ann")
    host.docker(*add("system.slice/docker-{}.scope", "web"))
    host.docker(*add("docker/{}/init.scope", "with-systemd"))
    host.docker(*add(f"docker/{new_id()}/docker/{{}}", "inner"))
    host.write("/etc/docker/daemon.json", {"data-root": "/srv/docker"})
    host.docker(*add("docker/{}", "moved"), root="/srv/docker")
    host.docker(*add(ROOTLESS + "/user.slice/docker-{}.scope", "anns"),
                root="/home/ann/.local/share/docker")
    container_id, *names = add(f"kubepods/besteffort/pod{uid}/{{}}", "app", "shim-1", "old")
    host.docker(container_id, "k8s_app_shim-1_old_0", kubernetes_labels(*names))
    host.containerd(*add(pod_slice(uid) + "/cri-containerd-{}.scope", "nginx", "web-1", "shop"))
    host.containerd(*add(f"kubepods/pod{uid}/{{}}", "traefik", "lb", "kube-system"),
                    root="/run/k3s/containerd")
    host.containerd(*add("system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:{}",
                         "odd", "mixed", "shop"))
    container_id, _, *names = add(pod_slice(uid, None) + "/cri-containerd-{}.scope", "POD", "web-2",
                                  "shop")
    host.containerd(container_id, None, *names)
    container_id, name = add("default/{}", "nerd")
    host.bundle(f"/run/containerd/{TASKS}/default/{container_id}", {"nerdctl/name": name})
    host.bundle(f"/run/containerd/{TASKS}/edge/cache", {})
    host.crio(*add(pod_slice(uid) + "/crio-{}.scope/container", "db", "pg-0", "data"))
    host.crio(*add(f"kubepods/burstable/pod{uid}/crio-{{}}", "db", "pg-1", "data"))
    host.storage(*add("machine.slice/libpod-{}.scope/container", "seal"))
    host.storage(*add("libpod_parent/libpod-{}", "once"), file="volatile-containers.json")
    host.storage(*add("system.slice/quad.service/libpod-payload-{}", "quad"), driver="btrfs")
    host.storage(*add(ROOTLESS + "/user.slice/libpod-{}.scope", "toolbox"),
                 root="/home/ann/.local/share/containers/storage")
    host.container_log(*add(f"kubepods/pod{uid}/{{}}", "side-car", "by-log", "logs"))
    host.container_log(*add(f"kubepods/pod{uid}/{{}}", "c" * 50, "p" * 170, "cut"))
    host.pod_log(static, "etcd-node", "kube-system")
    add(f"kubepods/pod{static}/{{}}", None, "etcd-node", "kube-system")
    add("docker/{}", None)
    conmon = f"crio-conmon-{new_id()}.scope"
    return expected | {
        "edge/cache": ("cache", "cache", None, None),
        "edge/other": (None,) * 4,
        f"{pod_slice(static)}/{conmon}": (conmon, None, "etcd-node", "kube-system"),
        "system.slice/nginx.service": ("nginx.service", None, None, None),
        "system.slice/udev.service/workers": ("udev.service", None, None, None),
        ROOTLESS + "/app.slice/sync.service": ("sync.service", None, None, None),
    }


def test_every_layout_is_named_and_a_store_keeps_the_names(memtrace, engine, spawn, host, occupy,
                                                           tmp_path):
    expected, store = every_layout(host), tmp_path / "all.db"
    processes = [occupy(cgroup) for cgroup in expected]
    assert sample_all(memtrace, engine, spawn, host, processes, "-o", store) == expected
    doctor = memtrace.run("doctor", env=host.env).stdout
    for runtime in ("cgroups", "Docker", "containerd", "k3s", "Podman, CRI-O", "kubelet"):
        assert re.search(rf"^  {runtime} +yes ", doctor, re.M), doctor
    assert "of which 20 named" in doctor, doctor

    shutil.rmtree(host.root)
    assert names_by_cgroup(engine, reported(memtrace, "-i", store, *KEYS)) == expected
    (web_id,) = (names[1] for names in expected.values() if names[0] == "web")
    for wanted, count in (("web,db", 300), (web_id, 100), (web_id[:12], 100), ("we", 0),
                          ("nginx.service", 100), ("/web", 100), ("udev", 100), ("pg-0/db", 100),
                          ("data/pg-1/db", 100), ("pod/pg-0", 100), ("data/pg-0", 100),
                          ("g-0/db", 0), ("shop/pg-0", 0)):
        event = reported(memtrace, "-i", store, "-s", "symbol", "--containers", wanted)
        assert samples(event, symbol="touch") == count, wanted
    text = memtrace.run("report", "-i", store, "--limit", 0).stdout
    assert re.search(r"^# Overhead +Samples +Pod +Container +Code Symbol", text, re.M), text
    assert re.search(r" 100  N/A +nginx\.service +\[\.\] touch\+0x0 ", text), text
    assert max(map(len, text.splitlines())) <= (206 if "Data Type Offset" in text else 156)


def test_a_container_that_is_only_in_v1(memtrace, engine, spawn, host, occupy):
    container_id = new_id()
    host.docker(container_id, "legacy")
    process = occupy("system.slice/containerd.service")
    engine.move(process, f"docker/{container_id}", "name=systemd")
    by_name = Live(memtrace, spawn, *FAULTS, *KEYS, "--container", "legacy", env=host.env)
    expected = {f"docker/{container_id}": ("legacy", container_id, None, None)}
    assert sample_all(memtrace, engine, spawn, host, [process]) == expected
    assert names_by_cgroup(engine, by_name.interrupt().event()) == expected


def test_names_outlive_state_and_cgroup_and_may_come_late(memtrace, engine, spawn, host, occupy):
    brief, late = new_id(), new_id()
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "--cgroup", engine.top, env=host.env)
    state = host.docker(brief, "brief")
    # A read of the file then shows in its time of access.
    os.utime(state, (0, 1))
    processes = [occupy(f"docker/{container_id}") for container_id in (brief, late)]
    for process in processes:
        work(process)
        go(process)
        process.wait()
    remove_cgroup(engine.path("docker"))
    deadline = time.monotonic() + 2
    while not state.stat().st_atime and time.monotonic() < deadline:
        time.sleep(0.005)
    state.unlink()
    host.docker(late, "late")
    assert names_by_cgroup(engine, live.interrupt().event()) == {
        f"docker/{brief}": ("brief", brief, None, None),
        f"docker/{late}": ("late", late, None, None)}


def test_a_cgroup_that_is_gone_before_memtrace_looks_has_its_path(memtrace, engine, build, spawn):
    container_id = new_id()
    live = Live(memtrace, spawn, *FAULTS, "-s", "cgroup,container_id", "--cgroup", engine.top)
    with stopped(live):
        spawn(*engine.within(f"docker/{container_id}"), build("pages.c"), 100).wait()
        remove_cgroup(engine.path("docker"))
    (row,) = live.interrupt().event()["rows"]
    assert (row["cgroup"], row["container_id"]) == (f"{engine.top}/docker/{container_id}",
                                                    container_id)


def test_bad_state_costs_only_its_own_name(memtrace, engine, spawn, host, occupy, tmp_path):
    outside = tmp_path / "outside.json"
    outside.write_text('{"Name": "/outside"}')
    texts = ["", '{"Name": "/half', "[]", '{"Name": 7, "Config": []}', '{"Name": "/"}',
             "[" * 100000, '{"Name": "/a\\u0000b"}', json.dumps({"Name": "n" * 300})]
    spoilers = [lambda path, text=text: path.write_text(text) for text in texts]
    spoilers += [os.mkfifo, os.mkdir, lambda path: path.symlink_to(outside),
                 lambda path: path.symlink_to(path.name)]
    expected = {}
    for spoil in spoilers:
        container_id = new_id()
        spoil(host.path(f"/var/lib/docker/containers/{container_id}/config.v2.json"))
        expected[f"docker/{container_id}"] = (container_id[:12], container_id, None, None)
    host.write("/var/lib/containers/storage/overlay-containers/containers.json",
               [7, {}, {"id": 7, "names": ["x"]}, {"id": container_id, "names": []}])
    for file in ("_", "a_b", "a_b_c", "a_b_c-.log", "__-"):
        host.path(f"/var/log/containers/{file}").touch()
    container_id = new_id()
    host.docker(container_id, "red\033[31m")
    expected[f"docker/{container_id}"] = ("red\033[31m", container_id, None, None)
    processes, store = [occupy(cgroup) for cgroup in expected], tmp_path / "bad.db"
    assert sample_all(memtrace, engine, spawn, host, processes, "-o", store) == expected
    text = memtrace.run("report", "-i", store, "-s", "container", "--limit", 0).stdout
    assert "red\\x1b[31m" in text and "\033" not in text


def test_every_way_to_name_a_target(memtrace, engine, spawn, host, occupy):
    first, second, unit = uuid.uuid4(), uuid.uuid4(), f"unit-{uuid.uuid4().hex}"
    ids = {name: new_id() for name in ("web", "hex", "a", "b", "side", "stopped")}
    ids["twin"] = ids["web"][:8] + new_id()[8:]
    for name in ("web", "twin", "stopped"):
        host.docker(ids[name], name)
    host.docker(ids["hex"], ids["a"][:9])
    for key, name, pod, uid in (("a", "app", "shop-1", first), ("side", "side", "shop-1", first),
                                ("b", "app", "shop-2", second)):
        host.containerd(ids[key], name, pod, "prod")
        occupy(f"{pod_slice(uid)}/cri-containerd-{ids[key]}.scope")
    host.pod_log(first, "shop-1", "prod")
    engine.make(f"docker/{ids['stopped']}")
    for name in ("web", "twin", "hex"):
        occupy(f"docker/{ids[name]}/init")
    occupy(f"system.slice/{unit}.service")

    def run(name, status):
        return memtrace.run(*FAULTS, "-d", 0.001, "--format", "json", "--container", name,
                            env=host.env, status=status)

    for title, names in {
        "container web": ("web", "/web\n", ids["web"].upper(), "docker://" + ids["web"]),
        f"container {ids['a'][:9]}": (ids["a"][:9],),
        "container prod/shop-1/app": ("shop-1/app", "prod/shop-1/app", ids["a"][:10]),
        "pod prod/shop-1": ("shop-1", "prod/shop-1", "pod/shop-1"),
        f"unit {unit}.service": (unit, unit + ".service"),
    }.items():
        for name in names:
            assert json.loads(run(name, 0).stdout)["target"] == title, name
    assert (f"prod/shop-1/app ({ids['a'][:12]}), prod/shop-2/app ({ids['b'][:12]})"
            in run("app", 1).stderr)
    assert f"twin ({ids['twin'][:12]}), web ({ids['web'][:12]})" in run(ids["web"][:8], 1).stderr
    assert "(there are: twin, " in run("twim", 1).stderr
    assert "none that runs" in run("stopped", 1).stderr

    live = Live(memtrace, spawn, *FAULTS, *KEYS, "--container", "shop-1", env=host.env)
    for process in spawn.processes:
        if process is not live.process:
            work(process)
    assert sorted(names[0] for names in names_by_cgroup(
        engine, live.interrupt().event()).values()) == ["app", "side"]


def test_a_name_that_repeats_and_an_id_that_does(memtrace, engine, spawn, host, occupy):
    app, node = new_id(), new_id()
    host.containerd(app, "twice", "twice", "default")
    occupy(f"{pod_slice(uuid.uuid4())}/cri-containerd-{app}.scope")
    host.docker(node, "node")
    occupy(f"docker/{node}/docker/{node}/init.scope")
    outer = occupy(f"docker/{node}/kubelet")
    for name, title in (("twice", "container default/twice/twice"),
                        ("pod/twice", "pod default/twice")):
        report = memtrace.report(*FAULTS, "-d", 0.001, "--container", name, env=host.env)
        assert report["target"] == title
    live = Live(memtrace, spawn, *FAULTS, *KEYS, "--container", "node", env=host.env)
    work(outer)
    assert samples(live.interrupt().event(), symbol="touch") == 100


def test_a_host_root_that_is_not_there(memtrace):
    result = memtrace.run("--", "true", env={"MEMTRACE_HOST_ROOT": "/nowhere"}, status=1)
    assert "MEMTRACE_HOST_ROOT names /nowhere" in result.stderr


def test_a_recording_of_perf_has_containers(memtrace, host, tmp_path):
    known, unknown = new_id(), new_id()
    host.containerd(known, "app", "shop-1", "prod")
    recording = perfdata.Recording(perfdata.Event(fields="ip tid time period cgroup"))
    for number, path in enumerate((f"/kubepods/pod1/{known}", f"/docker/{unknown}",
                                   "/system.slice/db.service", "/user.slice"), 1):
        recording.cgroup(number, path)
        recording.sample(ip=0x1000, pid=1, tid=1, period=10 - number, cgroup=number)
    recording.write(tmp_path / "perf.data")
    expected = [("app", "shop-1"), (unknown[:12], None), ("db.service", None), (None, None)]
    report = reported(memtrace, "-i", tmp_path / "perf.data", "-s", "container,pod", env=host.env)
    assert [(row["container"], row["pod"]) for row in report["rows"]] == expected
    script = memtrace.run("script", "-i", tmp_path / "perf.data", "-F", "container,pod", "--format",
                          "json", env=host.env).stdout
    assert [(row["container"], row["pod"])
            for row in map(json.loads, script.splitlines())] == expected
