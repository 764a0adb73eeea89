"""/metrics, as Debian's Prometheus reads it."""
import json
import re
import socket
import subprocess
from contextlib import suppress
from urllib.parse import quote

import pytest

from containers import engine_fixture, wait_until  # noqa: F401
from daemon import daemon_fixture  # noqa: F401
from harness import ROOT, TIMEOUT, all_samples, output_of
from live import FAULTS, work
from serving import body_of, metric

PAGES = 500
MANUAL = (ROOT / "docs/http.md").read_text()
PRODUCTION = (ROOT / "docs/production.md").read_text()


@pytest.fixture(scope="module")
def tools():
    output_of(ROOT / "tests/fetch-prometheus.sh", ROOT / "build/prometheus")
    return ROOT / "build/prometheus"


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_samples_are_counted_by_container(daemon, engine, spawn, build, tools):
    units = {"plain.service": "plain.service", 'a"b\\c.service': r'a\"b\\c.service'}
    targets = [spawn.ready(*engine.within(f"system.slice/{unit}"), build("pages.c"), "-w", PAGES)
               for unit in units]
    running = daemon("--cgroup", engine.path(""), *FAULTS, "--listen", 0)
    for target in targets:
        work(target)
    running.await_windows(3)
    (event,) = running.report("-s", "container")["events"]
    assert metric(running.url, "samples_total") == all_samples(event)
    stored = {row["container"]: row["samples"] for row in event["rows"]}
    for unit, label in units.items():
        assert PAGES <= stored[unit] == metric(running.url, "sampled_events_total", container=label,
                                               event="faults", op="N/A", level="N/A")
    assert metric(running.url, "windows_committed_total") >= 2
    assert metric(running.url, "budget_ratio") == 1
    assert 1 << 20 < metric(running.url, "resident_memory_bytes")
    subprocess.run([tools / "promtool", "check", "metrics"], input=body_of(running.url, "/metrics"),
                   check=True, timeout=TIMEOUT)


def test_the_manual_lists_what_is_served(daemon, spawn, build, tools):
    # It takes connections, and never answers.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        running = daemon("-p", spawn.ready(build("pages.c"), "-w", 1).pid, "--listen", 0,
                         "--push", f"http://127.0.0.1:{silent.getsockname()[1]}")
        running.await_windows(2)
        text = body_of(running.url, "/metrics")
    assert sorted(re.findall(r"^# TYPE memtrace_(\w+)", text.decode(), re.M)) == sorted(
        name for cell in re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|",
                                    MANUAL.partition("## Metrics")[2].partition("\n## ")[0], re.M)
        for name in re.findall(r"\w+", cell))
    subprocess.run([tools / "promtool", "check", "metrics"], input=text, check=True,
                   timeout=TIMEOUT)


def test_prometheus_scrapes_it_as_the_manual_says(daemon, spawn, build, tools, tmp_path):
    def answer(query):
        with suppress(ConnectionError, AssertionError):
            found = body_of(f"http://127.0.0.1:{port}", "/api/v1/query?query=" + quote(query))
            return [float(series["value"][1]) for series in json.loads(found)["data"]["result"]]

    token, config, port = tmp_path / "token", tmp_path / "prometheus.yml", unused_port()
    token.write_text("scraper\n")
    target = spawn.ready(build("pages.c"), "-w", PAGES)
    running = daemon("-p", target.pid, *FAULTS, "--listen", 0, "--token-file", token)
    work(target)
    config.write_text("global: {scrape_interval: 1s}\n" + re.search(
        r"```yaml\n(.*?)```", MANUAL, re.S)[1].replace("/etc/prometheus/memtrace.token", str(token))
        .replace("db1.example.org:9464", running.url.removeprefix("http://")))
    spawn(tools / "prometheus", f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data",
          f"--web.listen-address=127.0.0.1:{port}", "--log.level=error")
    wait_until(lambda: answer(f'sum(memtrace_samples_total{{event="faults"}}) >= {PAGES}'),
               "Prometheus had the samples")
    assert answer('max_over_time(up{job="memtrace"}[1m])') == [1]
    for query in re.findall(r"```promql\n(.*?)```", MANUAL, re.S):
        assert answer(query) is not None, query
    alerts = re.findall(r"^\| `(.*?memtrace_.*?)` \|", PRODUCTION, re.M)
    assert alerts
    for rule in alerts:
        assert answer(rule) is not None, rule
        assert all(f"`{name}`" in MANUAL for name in re.findall(r"memtrace_(\w+)", rule)), rule
