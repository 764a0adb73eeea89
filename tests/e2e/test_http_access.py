"""Where the daemon listens, and whom it lets in."""
import base64
import ctypes
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from daemon import daemon_fixture  # noqa: F401
from live import FAULTS
from serving import address_of, body_of, error_of, fetch

TOKEN = "b3f1-correct:horse"
GUARDED = ("/", "/metrics", "/api/v1/report", "/debug/pprof/profile?since=1h", "/nothing")
# Nothing outside the test can reach what listens in here.
OWN_NETWORK = ("unshare", "--net", "sh", "-c", 'busybox ip link set lo up && '
               'busybox ip address add 192.0.2.1/32 dev lo && exec "$@"', "-")


@pytest.fixture
def target(spawn, build):
    return "-p", spawn.ready(build("pages.c"), "-w", 1).pid, *FAULTS


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(f"\ufeff\r\n {TOKEN}\r\n\r\n")
    return tmp_path / "token"


def basic(password):
    return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()


def in_network_of(pid, function):
    def run():
        with open(f"/proc/{pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        return function()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def test_only_a_listener_loads_the_library(daemon, target):
    assert "microhttpd" not in Path(f"/proc/{daemon(*target).pid}/maps").read_text()


def test_without_a_token_only_local_names_are_served(daemon, target):
    url = daemon(*target, "--listen", 0).url
    assert address_of(url)[0] == "127.0.0.1"
    for host in ("localhost", "LOCALHOST:9", "127.0.0.1:80", "[::1]:9", "[::1]"):
        assert b"memtrace_" in body_of(url, "/metrics", Host=host)
    for host in ("example.org", "localhost.example.org:9", "127.0.0.1.example.org", "[::1", "[]"):
        assert "Host" in error_of(url, "/api/v1/report", 403, Host=host)


def test_a_token_guards_all_but_health(daemon, target, token_file):
    running = daemon(*target, "--listen", "localhost:0", "--token-file", token_file)
    url = running.url
    running.await_windows()
    for path in GUARDED:
        assert fetch(url, path).status == 401
        for right in (f"Bearer {TOKEN}", basic(TOKEN)):
            assert fetch(url, path, Authorization=right, Host="any.example").status == (
                404 if path == "/nothing" else 200)
    for wrong in ("Bearer", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", TOKEN, basic(""),
                  basic(TOKEN.upper()), "Basic !"):
        assert fetch(url, "/metrics", Authorization=wrong).status == 401
    assert fetch(url, f"/metrics?token={TOKEN}").status == 401
    assert fetch(url, "/").headers["WWW-Authenticate"].startswith("Basic ")
    assert body_of(url, "/healthz") == b"ok\n"

    token_file.write_text("second\n")
    running.reload()
    assert fetch(url, "/metrics", Authorization=f"Bearer {TOKEN}").status == 401
    token_file.write_text("\n")
    assert "is empty" in running.reload()
    assert fetch(url, "/metrics", Authorization="bearer second").status == 200
    assert fetch(url, "/metrics").status == 401
    assert TOKEN not in running.stop()


@pytest.mark.parametrize("address, reached_at", [("0.0.0.0", "192.0.2.1"), ("[::]", "[::1]")])
def test_other_addresses_need_a_token(memtrace, daemon, target, token_file, tmp_path, address,
                                      reached_at):
    assert "needs --token-file" in memtrace.run(
        "daemon", "--store", tmp_path / "refused.db", *target, "--listen", f"{address}:9464",
        prefix=OWN_NETWORK, status=2).stderr
    config = tmp_path / "config"
    config.write_text(f"token-file = {token_file}\n")
    running = daemon(*target, "--listen", f"{address}:9464", "--config", config, prefix=OWN_NETWORK)
    assert running.url == f"http://{address}:9464"
    config.write_text("")
    assert "needs --token-file" in running.reload()
    assert in_network_of(running.pid, lambda: [
        fetch(f"http://{reached_at}:9464", "/metrics", **headers).status
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}"})]) == [401, 200]


def test_a_port_in_use_is_named(memtrace, target, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1:{port}: Address already in use" in memtrace.run(
            "daemon", "--store", tmp_path / "host.db", *target, "--listen", port, status=1).stderr
