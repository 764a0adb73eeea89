"""What SIGHUP changes, and that a reload which fails changes nothing."""
import os
import re
import socket
from contextlib import closing

import pytest

from containers import wait_until
from daemon import daemon_fixture  # noqa: F401
from live import STALL
from pyroscope import Pyroscope
from serving import address_of, ask, body_of, fetch, metric

DIRECT = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
STAYED, RELOADED = "; the old settings stay\n", "reloaded the settings\n"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "daemon.conf"


@pytest.fixture
def start(daemon, spawn, config):
    def start(text, *args, **options):
        config.write_text(text)
        return daemon(*(args or ("-p", spawn("cat").pid)), "--config", config, **options)

    return start


@pytest.fixture
def reload(config):
    def reload(running, text, ending=RELOADED):
        config.write_text(text)
        log = running.reload()
        assert ending in log
        return log

    return reload


def status_with(url, token):
    return fetch(url, "/metrics", Authorization=f"Bearer {token}").status


def is_closed(url):
    with socket.socket() as client:
        return client.connect_ex(address_of(url)) != 0


def test_the_schedule_changes_and_a_bad_file_is_named(start, reload, config):
    running = start("interval = 1h\n", defaults={})
    assert "restart" not in reload(running, "interval = 100ms\nbudget = 50\n")
    running.await_windows(2)
    assert f"{config}:3: unknown setting 'budgte'; did you mean 'budget'?" in reload(
        running, "interval = 1h\n\nbudgte = 5\n", STAYED)
    config.unlink()
    assert f"cannot read settings from {config}: No such file" in running.reload()
    running.await_windows(2)
    log = reload(running, "interval = 100ms\nevent = faults\nsample-cpu = yes\n")
    assert set(re.findall("the change to '(.*)' takes a restart", log)) == {"event", "sample-cpu"}
    running.stop()


def test_the_server_starts_moves_and_stops(start, reload, tmp_path):
    (tmp_path / "token").write_text("first\n")
    running = start("")
    reload(running, "listen = 0\n")
    old = running.url
    with ask(old, "/debug/pprof/profile?seconds=600"):
        wait_until(lambda: metric(old, "http_open_queries"), "it was admitted")
        reload(running, f"listen = 127.0.0.2:0\ntoken-file = {tmp_path}/token\n")
    new = running.url
    assert new.startswith("http://127.0.0.2:") and is_closed(old)
    assert (status_with(new, "first"), status_with(new, "other")) == (200, 401)
    # The address that it has, by another spelling.
    reload(running, f"listen = {new.removeprefix('http://')}\n")
    assert metric(new, "reloads_total", result="ok") >= 2
    assert metric(new, "http_cpu_seconds_total") < 60
    reload(running, "")
    assert is_closed(new)
    running.stop()


def test_a_move_that_fails_leaves_the_server_and_its_clients_alone(start, reload, tmp_path):
    token = tmp_path / "token"
    token.write_text("first\n")
    running = start(f"listen = 0\ntoken-file = {token}\n")
    url = running.url
    with ask(url, "/healthz") as client, socket.create_server(("127.0.0.2", 0)) as taken:
        token.write_text("second\n")
        assert "Address already in use" in reload(
            running, f"listen = 127.0.0.2:{taken.getsockname()[1]}\ntoken-file = {token}\n", STAYED)
        token.unlink()
        assert "No such file" in reload(running, f"listen = 127.0.0.2:0\ntoken-file = {token}\n",
                                        STAYED)
        reload(running, "listen = 127.0.0.2:0\npush = http://127.0.0.2:"
               f"{taken.getsockname()[1]}\npush-credentials = {token}\n", STAYED)
        client.sendall(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert b"".join(iter(lambda: client.recv(4096), b"")).count(b" 200 OK") == 2
    assert (status_with(url, "first"), status_with(url, "second")) == (200, 401)


def test_a_port_that_cannot_be_taken_over_is_served_as_before(start, reload):
    with socket.create_server(("127.0.0.2", 0)) as taken:
        port = taken.getsockname()[1]
        running = start(f"listen = 127.0.0.3:{port}\n")
        reload(running, f"listen = 127.0.0.2:{port}\n", STAYED)
        assert body_of(f"http://127.0.0.3:{port}", "/healthz") == b"ok\n"


def test_the_push_starts_moves_and_stops(start, reload, spawn, build):
    with closing(Pyroscope()) as first, closing(Pyroscope()) as second:
        running = start("", "-p", spawn(build("spin.c"), 0).pid, *STALL, "--interval", "100ms",
                        "--listen", 0, env=DIRECT)
        running.await_windows()
        (earliest,), = running.sql("SELECT min(start_time) FROM windows")
        reload(running, f"push = {first.url}\n")
        first.wait_for(lambda: first.profiles)
        reload(running, f"push = {second.url}\npush-tenant = blue\n")
        second.wait_for(lambda: second.profiles)
        assert metric(running.url, "push_windows_total", result="sent") >= 1
        reload(running, "")
        running.await_windows()
        assert b"memtrace_push_" not in body_of(running.url, "/metrics")
        running.stop()
    # A request that the reload cut short is sent again.
    assert earliest < first.profiles[0].time <= first.profiles[-1].time <= second.profiles[0].time
    assert second.requests[0].headers["X-Scope-OrgID"] == "blue"
