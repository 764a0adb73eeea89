"""The daemon's HTTP server: its queries, and what it does with clients that are wrong or slow."""
import gzip
import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from containers import wait_until
from daemon import Daemon, daemon_fixture  # noqa: F401
from harness import TIMEOUT, Spawner, checked_report, output_of, read_line, samples
from live import FAULTS, STALL, go, work
from procfs import task_stat
from serving import ask, body_of, connect, error_of, fetch, metric

REPORT = "/api/v1/report"
PROFILE = "/debug/pprof/profile"
PAGES = 700


@pytest.fixture(scope="module")
def served(memtrace, build, tmp_path_factory):
    """A daemon whose store has PAGES faults in touch(), before the time `served.until`."""
    spawn = Spawner()
    target = spawn.ready(build("pages.c"), "-w", PAGES)
    running = Daemon(memtrace, spawn, tmp_path_factory.mktemp("http") / "host.db", "-p", target.pid,
                     *FAULTS, "--listen", 0)
    work(target)
    running.await_windows(2)
    running.until = f"@{running.sql('SELECT max(start_time) FROM windows')[0][0] / 1e9:.6f}"
    yield running
    running.stop()
    spawn.kill_all()


@pytest.fixture
def idle(spawn, build):
    """The options that sample a process which does nothing until it is told to."""
    target = spawn.ready(build("pages.c"), "-w", PAGES)
    return target, ("-p", target.pid, *FAULTS, "--listen", 0)


@pytest.mark.parametrize("query, options", [
    ("", ()),
    ("sort=symbol,pid&fields=+footprint&limit=3", ("-s", "symbol,pid", "-F", "+footprint",
                                                   "--limit", 3)),
    ("symbols=touch&symbols=main&percent-limit=1&comms=pages&dsos=pages&since=",
     ("--symbols", "touch,main", "--percent-limit", 1, "--comms", "pages", "--dsos", "pages")),
    ("since=2020-01-01T00:00:00+02:00&format=csv", ("--since", "2020-01-01T00:00:00+02:00",
                                                    "--format", "csv"))])
def test_a_report_is_that_of_the_command_line(memtrace, served, query, options):
    printed = memtrace.run("report", "-i", served.store, "--format", "json", "--until",
                           served.until, *options).stdout
    answer = fetch(served.url, f"{REPORT}?until={served.until}&{query}")
    assert (answer.status, answer.body.decode().replace("\r\n", "\n")) == (200, printed)
    assert answer.headers.get_content_type() == ("text/csv" if "csv" in query
                                                 else "application/json")
    assert "touch" in printed


@pytest.mark.parametrize("path, status, words", [
    ("/nothing", 404, "/metrics"),
    (REPORT + "?sort=symbl", 400, "symbol"),
    (REPORT + "?sort=alloc_site", 400, "--allocs"),
    (REPORT + "?limit=-1", 400, "number of rows"),
    (REPORT + "?since=soon", 400, "soon"),
    (REPORT + "?since=1h&until=2h", 400, "--until"),
    (REPORT + "?percent_limit=1", 400, "did you mean 'percent-limit'"),
    (REPORT + "?symbols=a%00b", 400, "NUL"),
    (REPORT + "?%ff%1b=1", 400, r"\xff\x1b"),
    (REPORT + "?until=2020-01-01", 404, "nothing was sampled"),
    *[(f"{REPORT}?{name}=x", 400, "unknown parameter")
      for name in ("report-file", "input", "symfs", "debug-dir", "source-path", "tui", "pid")]])
def test_errors_are_json(served, path, status, words):
    assert words in error_of(served.url, path, status)


def test_a_value_cannot_become_an_option(served, tmp_path):
    report = checked_report(body_of(served.url, f"{REPORT}?symbols=--report-file={tmp_path}/out"))
    assert report["events"][0]["rows"] == [] and not (tmp_path / "out").exists()


def test_methods(served):
    assert "takes GET" in error_of(served.url, REPORT, 405, method="POST", body=b"x")
    assert fetch(served.url, "/metrics", "DELETE").headers["Allow"] == "GET, HEAD"
    assert body_of(served.url, "/healthz", method="HEAD") == b""
    assert body_of(served.url, "/healthz", body=b"x" * 100000) == b"ok\n"


def test_the_page(served):
    answer = fetch(served.url, "/")
    assert (answer.status, answer.headers.get_content_type()) == (200, "text/html")
    assert b"touch" in answer.body and re.search(rb'"served": ?true', answer.body)
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert answer.headers["Cache-Control"] == "no-store"
    assert b"nothing was sampled" in body_of(served.url, "/?until=2020-01-01", 404)
    assert b"<img/marked>" not in body_of(served.url, "/?since=</script><img/marked>", 400)


def test_the_page_has_no_source_text(memtrace, daemon, spawn, build):
    target = spawn.ready(build("spin.c", "-g"), "-w", 0)
    running = daemon("-p", target.pid, *STALL, "--listen", 0)
    go(target)
    running.await_windows()
    wait_until(lambda: "% CELLS" in memtrace.run("report", "-i", running.store, "--format",
                                                 "html").stdout, "a local page had the source")
    page = body_of(running.url, "/")
    assert b"spin.c" in page and b"% CELLS" not in page


def test_a_profile_holds_the_next_seconds(daemon, spawn, build, tmp_path):
    earlier, target = (spawn.ready(build("pages.c"), "-w", pages) for pages in (100, PAGES))
    running = daemon("-p", f"{earlier.pid},{target.pid}", *FAULTS, "--listen", 0,
                     "--interval", "1h")
    work(earlier)
    assert b"nothing was sampled yet" in body_of(running.url, "/", 404)
    command = ("go", "tool", "pprof", "-top", "-sample_index=0", "-seconds=2",
               running.url + PROFILE)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True,
                          env={**os.environ, "PPROF_TMPDIR": str(tmp_path)}) as pprof:
        running.await_while_alive(running.last_window, "the profile began")
        # Stopped, it cannot end the profile before the work is done.
        running.process.send_signal(signal.SIGSTOP)
        go(target)
        read_line(target)
        running.process.send_signal(signal.SIGCONT)
        top = pprof.communicate(timeout=TIMEOUT)[0]
    assert re.search(rf"^ *{PAGES} .* touch\b", top, re.M), top
    assert running.last_window() == 2
    assert len(re.findall(r" touch\b", top)) == 1, top
    assert b"touch" in gzip.decompress(body_of(running.url, PROFILE + "?since=1h&seconds="))


@pytest.mark.parametrize("query", ["seconds=0", "seconds=601", "seconds=x", "seconds=1&since=1h"])
def test_a_profile_is_bounded(served, query):
    answer = fetch(served.url, f"{PROFILE}?{query}")
    assert (answer.status, answer.headers["X-Go-Pprof"]) == (400, "1")
    assert b"seconds" in answer.body


def test_wrong_and_silent_clients_starve_nobody(served):
    openings = (b"", b"GET /metrics HTTP/1.1\r\nHost: loc", b"\x16\x03\x01\0\xff" * 9 + b"\r\n\r\n",
                b"GET /" + b"a" * 30000, b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20,
                b"GET / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n")
    with ExitStack() as clients:
        for i in range(400):
            with suppress(ConnectionError):
                clients.enter_context(connect(served.url, openings[i % len(openings)]))
        assert body_of(served.url, "/healthz") == b"ok\n"
        # They were not merely timed out.
        assert metric(served.url, "http_evicted_connections_total") > 100
        assert samples(checked_report(body_of(served.url, REPORT))["events"][0],
                       symbol="touch") == PAGES
        served.await_windows()


def threads_of(pid):
    return list(Path(f"/proc/{pid}/task").iterdir())


def queries_of(running):
    found = []
    for thread in threads_of(running.pid):
        with suppress(OSError):
            found += [int(pid) for pid in (thread / "children").read_text().split()
                      if Path(f"/proc/{pid}/cmdline").read_text().startswith("memtrace\0report")
                      and Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"]
    return found


def has_ended(pid):
    with suppress(OSError):
        return task_stat(pid).state == "Z"
    return True


@pytest.fixture
def stuck(daemon, idle, tmp_path):
    """A daemon whose queries never end, because the path of its store now leads to a FIFO."""
    link = tmp_path / "link"
    link.symlink_to(tmp_path / "store")
    running = daemon(*idle[1], "--interval", "1h", store=link / "host.db")
    assert running.url
    (tmp_path / "other").mkdir()
    os.mkfifo(tmp_path / "other/host.db")
    link.unlink()
    link.symlink_to(tmp_path / "other")
    return running


def test_queries_are_few_and_confined(stuck, request):
    with ExitStack() as clients:
        for _ in range(8):
            clients.enter_context(ask(stuck.url, REPORT))
        wait_until(lambda: metric(stuck.url, "http_open_queries") == 8, "all were admitted")
        wait_until(lambda: len(queries_of(stuck)) == 2, "two had started")
        assert "try again" in error_of(stuck.url, REPORT, 429)
        assert body_of(stuck.url, "/healthz") == b"ok\n"
        pid, _ = queries_of(stuck)
        wait_until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"],
                   "it had only its own streams")
        assert os.getpriority(os.PRIO_PROCESS, pid) >= 10
        assert re.search(r"SigBlk:\s+0+\n", Path(f"/proc/{pid}/status").read_text())
        limits = output_of("prlimit", "--pid", pid, "--raw", "--output", "RESOURCE,HARD")
        assert f"FSIZE {64 << 20}\n" in limits
        assert f"DATA {1 << 30}\n" in limits or request.config.getoption("--sanitized")
    wait_until(lambda: metric(stuck.url, "http_open_queries") == 0, "they ended with their clients")
    assert has_ended(pid) and not queries_of(stuck)
    assert metric(stuck.url, "http_cpu_seconds_total") > 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_queries_end_with_the_daemon(stuck, number):
    with ask(stuck.url, REPORT), ask(stuck.url, PROFILE + "?seconds=600"):
        (pid,) = wait_until(lambda: queries_of(stuck), "the query had started")
        wait_until(lambda: metric(stuck.url, "http_open_queries") == 2, "both were admitted")
        stuck.process.send_signal(number)
        stuck.wait(0 if number == signal.SIGTERM else -number)
        wait_until(lambda: has_ended(pid), "the query ended")


def test_a_query_that_dies_is_reported(stuck):
    with ask(stuck.url, REPORT) as client, client.makefile("rb") as answer:
        (pid,) = wait_until(lambda: queries_of(stuck), "the query had started")
        os.kill(pid, signal.SIGKILL)
        assert b" 500 " in answer.readline()
        while answer.readline().strip():
            continue
        assert "signal 9" in json.loads(answer.readline())["error"]


def test_a_limit_on_files_fails_queries_and_health(daemon, idle):
    running = daemon(*idle[1])
    running.await_windows()
    # A query gets the daemon's limit if that is lower.
    output_of("prlimit", "--pid", running.pid, "--fsize=2000:")
    assert "shorter range" in error_of(running.url, REPORT + "?format=html", 400)
    assert b"could not be stored" in body_of(running.url, PROFILE + "?seconds=1", 503)
    wait_until(lambda: b"cannot be written" in fetch(running.url, "/healthz").body, "it was ill")
    assert fetch(running.url, "/healthz").status == 503


def server_thread(running):
    (thread,) = [thread for thread in threads_of(running.pid)
                 if (thread / "comm").read_text().startswith("MHD")]
    return thread


def test_an_endless_request_is_not_held_against_the_budget(daemon, idle):
    def seconds_of(thread):
        return int((thread / "schedstat").read_text().split()[0]) / 1e9

    running = daemon(*idle[1])
    running.await_windows()
    server, head = server_thread(running), b"GET / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"
    with connect(running.url, head) as client:
        while seconds_of(server) < 0.1:
            client.sendall(bytes(1 << 20))
        running.await_windows(2)
        charged = metric(running.url, "cost_seconds_total", part="daemon")
        ticks = task_stat(running.pid).all_ticks
    # Each of the four times is rounded down to a tick.
    assert charged < (ticks + 4) / os.sysconf("SC_CLK_TCK") - 0.09


def test_an_idle_server_never_wakes(daemon, idle):
    def switches():
        status = (server_thread(running) / "status").read_text()
        return "\tS " in status and re.findall(r"ctxt_switches:\s+(\d+)", status)

    running = daemon(*idle[1])
    assert running.url
    running.await_windows()
    before = wait_until(switches, "the server slept")
    running.await_windows(6)
    assert switches() == before
