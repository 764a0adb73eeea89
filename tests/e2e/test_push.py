"""`memtrace daemon --push`, against the stand-in for Pyroscope in pyroscope.py."""
import base64
import os
import re
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing
from urllib.request import ProxyHandler, build_opener

import pytest

from daemon import daemon_fixture  # noqa: F401
from harness import output_of, samples
from live import FAULTS, work
from pyroscope import CLOSE, HANG, Pyroscope, make_certificate

MINUTE = 60 * 10**9
MARK = "SELECT value FROM marks WHERE name = 'next_to_push'"
# No setting of the machine's can send a request to a proxy.
DIRECT = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}


@pytest.fixture
def server():
    with ExitStack() as stack:
        yield lambda *script, **options: stack.enter_context(closing(Pyroscope(*script, **options)))


@pytest.fixture
def pages(spawn, build):
    return spawn.ready(build("pages.c"), "-w", 500)


@pytest.fixture
def pushing(daemon, spawn, build):
    """Starts a daemon whose every window has samples, unless it is given a target."""
    def start(url, *args, env=DIRECT, **options):
        if "-p" not in args:
            args = ("-p", spawn(build("spin.c"), 0).pid, "-e", "stall,faults", *args)
        return daemon(*args, "--push", url, "--interval", "100ms", env=env, **options)

    return start


@pytest.fixture
def replay(daemon, pushing, spawn):
    """Stores a command as one window, edits that, and has an idle daemon push it."""
    def start(mock, command, *edits, options=(), capture=()):
        idle = spawn.ready("sh", "-c", "echo; read line")
        recording = daemon("--interval", "1h", *FAULTS, *capture, "--", *command)
        recording.wait()
        edit(recording.store, *edits, "INSERT OR REPLACE INTO marks VALUES ('next_to_push', 1)")
        return pushing(mock.url, "-p", idle.pid, *FAULTS, *options)

    return start


def edit(store, *statements):
    with closing(sqlite3.connect(store)) as db, db:
        for statement in statements:
            db.execute(statement)


def stored_sums(running):
    """The samples and period of each event of each window, by its date."""
    return {(date, name): (count, period) for date, name, count, period in running.sql("""
        SELECT start_time, name, sum(samples), sum(period)
        FROM (SELECT event_id, samples, period FROM code_rows UNION ALL
              SELECT event_id, samples, period FROM other_rows)
        JOIN events ON events.id = event_id JOIN windows ON windows.id = window_id
        GROUP BY event_id""")}


def pushed_sums(mock):
    counts, periods = Counter(), Counter()
    for profile in mock.profiles:
        for sample in profile.samples:
            event = sample.labels["event"]
            counts[profile.time, event] += sample.values["samples"]
            periods[profile.time, event] += sample.values[event]
    return {key: (counts[key], periods[key]) for key in counts}


def drain(running, mock):
    """Stops a daemon that keeps up. A loaded machine may leave it no time for its last window."""
    running.await_windows()
    last = running.last_window()
    running.await_while_alive(lambda: running.sql(MARK)[0][0] > last, f"window {last} was pushed")
    log = running.stop()
    assert not mock.broken_rules
    return log


def assert_all_arrived_once(running, mock, but=()):
    """Of the windows up to the last that was pushed, in order."""
    dates = [profile.time for profile in mock.profiles]
    assert dates and dates == sorted(set(dates))
    assert pushed_sums(mock) == {key: sums for key, sums in stored_sums(running).items()
                                 if key[0] <= dates[-1] and key[0] not in but}


def dates_of(running):
    return sorted({date for date, _ in stored_sums(running)})


def test_each_window_arrives_once_with_its_names(pushing, server, pages, tmp_path):
    mock, proxy = server(), server()
    running = pushing(mock.url, "-p", pages.pid, *FAULTS, "--push-service", "shop/web",
                      "--push-label", "zone=old", "--push-label", "zone=é =&+%",
                      "--push-tenant", "team-a", env=DIRECT | {"http_proxy": proxy.url})
    work(pages)
    running.await_windows()
    assert not re.search(r"push: (?!\d+ windows? waits? in the store)", drain(running, mock))
    assert_all_arrived_once(running, mock)
    assert not proxy.requests and mock.requests[0].headers["X-Scope-OrgID"] == "team-a"
    touches = [sample for sample in mock.samples() if "touch" in sample.stack]
    assert sum(sample.values["faults"] for sample in touches) == 500
    assert re.fullmatch(r"pages;touch;\[data\] \[anon\];touch\+0x\w+", ";".join(touches[0].stack))
    assert touches[0].labels.items() >= {"service_name": "shop/web", "host": os.uname().nodename,
                                         "zone": "é =&+%"}.items()

    (tmp_path / "body").write_bytes(mock.requests[0].body)
    top = output_of("go", "tool", "pprof", "-top", "-sample_index=samples", tmp_path / "body")
    total = sum(sample.values["samples"] for sample in mock.profiles[0].samples)
    assert f" of {total} total" in top


def test_labels_are_clean_and_few(replay, server, build):
    mock = server()
    running = replay(
        mock, ("sh", "-c", 'for _ in 1 2 3 4 5; do "$0" 900; done', build("pages.c")),
        "UPDATE windows SET host = 'node,7}'",
        "UPDATE locations SET symbol = x'66ff' WHERE symbol = 'touch'",
        f"UPDATE contexts SET container = 'c' || id, pod = '{'é' * 2000}', namespace = x'ff0a'",
        options=("--push-containers", 2))
    drain(running, mock)
    assert_all_arrived_once(running, mock)
    labelled, others = Counter(), Counter()
    for sample in mock.samples():
        name, *rest = map(sample.labels.get, ("container", "pod", "namespace", "host"))
        if name == "[other containers]":
            assert rest == [None, None, "node_7_"]
            others[sample.stack[0].removeprefix("[container] ")] += sample.values["samples"]
        else:
            assert rest == ["é" * 127, r"\xff\x0a", "node_7_"]
            labelled[name] += sample.values["samples"]
    (event,) = running.report("-s", "container")["events"]
    assert labelled + others == {row["container"]: row["samples"] for row in event["rows"]}
    assert len(labelled) == 2 and min(labelled.values()) >= max(others.values())
    assert any(r"f\xff" in sample.stack for sample in mock.samples())


def test_a_large_window_is_folded_with_its_sums_intact(replay, server, build):
    mock, name = server(), "f" * 4000
    running = replay(mock, [build("wide.c")],
                     f"UPDATE locations SET symbol = '{name}' WHERE symbol = 'touch'")
    assert "folded the lightest stacks of 1 window" in drain(running, mock)
    assert_all_arrived_once(running, mock)
    inside = [sample for sample in mock.samples() if name in sample.stack]
    (event,) = running.report("-s", "symbol")["events"]
    assert sum(sample.values["faults"] for sample in inside) == samples(event, symbol=name)
    assert len(inside) > 50 and ("wide", name, "[folded]") in [one.stack for one in inside]


def test_stacks_arrive_from_their_entry_or_their_mark(replay, server, build):
    mock, sums = server(), Counter()
    running = replay(mock, [build("exported.c", "-g"), "faults"], capture=["-g"])
    drain(running, mock)
    assert_all_arrived_once(running, mock)
    for stack, count in ((one.stack, one.values["faults"]) for one in mock.samples()):
        if "touch" in stack:
            sums[*stack[:2], stack[stack.index("touch") - 1]] += count
    assert sums == {("exported", "_start", "first"): 300, ("exported", "_start", "inside"): 100,
                    ("exported", "[truncated]", "recurse"): 50}


def test_a_window_shrinks_until_a_smaller_burst_lets_it_pass(replay, server, build):
    mock = server()
    mock.burst = 700_000
    running = replay(mock, [build("wide.c")],
                     f"UPDATE locations SET symbol = '{'f' * 600}' WHERE symbol = 'touch'")
    drain(running, mock)
    assert_all_arrived_once(running, mock)
    assert len(mock.requests) > 1


def test_passing_failures_are_retried_with_the_same_bytes(pushing, server):
    mock = server((429, b"", {"Retry-After": 1}), CLOSE, None, 408, None, 500, None, 503)
    running = pushing(mock.url + "/")
    mock.wait_for(lambda: len(mock.profiles) >= 4)
    log = drain(running, mock)
    assert_all_arrived_once(running, mock)
    assert mock.profiles[0].types == [
        f"memtrace:{kind}:samples:count"
        for kind in ("samples:count", "stall:nanoseconds", "faults:count", "memtrace:count")]
    first, second, third = mock.requests[:3]
    assert first.body == second.body == third.body and second.time - first.time >= 1
    assert log.count("will retry") == log.count("takes windows again") == 1


def test_refusals_are_counted_and_not_retried(pushing, server):
    elsewhere = server()
    refusals = [(422, b"too \x1b[1mwide\nmore", {}), 400, 401, 404, (413, b"x" * 100000, {}),
                (307, b"", {"Location": elsewhere.url + "/ingest"})]
    mock = server(*refusals, prefix="/a/b")
    running = pushing(mock.url + "/ingest", "--listen", 0)
    mock.wait_for(lambda: mock.profiles)
    running.await_windows(2)
    with build_opener(ProxyHandler({})).open(running.url + "/metrics") as metrics:
        assert b'memtrace_push_windows_total{result="refused"} 6\n' in metrics.read()
    first, rest = re.findall("push: the server refused (.*)", drain(running, mock))
    assert first == rf"1 window: {mock.url}/ingest: status 422: too \x1b[1mwide"
    assert rest.startswith("5 windows") and "no redirect" in rest and not elsewhere.requests
    assert_all_arrived_once(running, mock, but=dates_of(running)[:len(refusals)])


def test_a_silent_server_holds_up_nothing_and_the_backlog_outlasts_a_restart(pushing, server):
    silent, mock = server(outage=HANG), server()
    running = pushing(silent.url)
    silent.wait_for(lambda: silent.requests)
    running.await_windows(6)
    running.reload()
    log = running.stop()
    # The request was still open, so neither signal has waited for its time-out.
    assert "will retry" not in log and "windows wait in the store" in log
    ((first,),) = running.sql(MARK)
    old, ahead, gone = first + 1, first + 2, first + 3
    edit(running.store,
         f"UPDATE windows SET start_time = start_time - {60 * MINUTE} WHERE id <= {old}",
         f"UPDATE windows SET start_time = start_time + {11 * MINUTE} WHERE id = {ahead}",
         f"DELETE FROM windows WHERE id = {gone}")
    skipped = [date for (date,) in running.sql(f"SELECT start_time FROM windows WHERE id < {gone}")]
    running = pushing(mock.url)
    log = drain(running, mock)
    assert_all_arrived_once(running, mock, but=skipped)
    assert "skipped 2 windows over an hour old" in log and "1 window from the future" in log
    assert "skipped 1 window that the store has rolled up or dropped" in log


def test_the_backlog_is_bounded(pushing, server):
    mock = server(outage=503)
    running = pushing(mock.url, "--push-backlog", 2)
    running.await_windows(4)
    running.await_log("past --push-backlog")
    mock.outage = None
    log = drain(running, mock)
    skipped = sum(map(int, re.findall(r"skipped (\d+) windows? past --push-backlog", log)))
    windows = running.sql("SELECT count(*) FROM windows")[0][0]
    waiting = sum(map(int, re.findall(r"(\d+) windows? waits? in the store", log)))
    # A window without samples makes no request.
    assert skipped and len(dates_of(running)) <= skipped + len(mock.profiles) + waiting <= windows


def test_windows_that_left_the_store_during_an_outage_hold_up_no_others(pushing, server):
    mock = server(outage=503)
    running = pushing(mock.url, "--retain", "300ms")
    mock.wait_for(lambda: mock.requests)
    running.await_while_alive(lambda: running.sql("SELECT min(id) FROM windows")[0][0] > 3,
                              "the store dropped windows")
    mock.outage = None
    mock.wait_for(lambda: mock.profiles)
    log = drain(running, mock)
    assert sum(map(int, re.findall(r"skipped (\d+) windows? that the store has rolled", log))) >= 2
    assert "cannot give" not in log


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """A certificate and its key for the mock's address, and a pair for another name."""
    folder = tmp_path_factory.mktemp("tls")
    return {"right": make_certificate(folder / "right", "IP:127.0.0.1"),
            "wrong": make_certificate(folder / "wrong", "DNS:elsewhere.invalid")}


def test_credentials_go_over_tls_and_follow_their_file(pushing, server, certificates, tmp_path):
    secret, draft = tmp_path / "secret", tmp_path / "draft"
    secret.write_bytes(b"\xef\xbb\xbf\r\n4711:hunter2: %41\r\n\r\n")
    basic = base64.b64encode(b"4711:hunter2: %41").decode()
    mock = server((400, f"you sent Basic {basic}".encode(), {}), tls=certificates["right"],
                  authorization=f"Basic {basic}")
    running = pushing(mock.url, "--push-credentials", secret, "--push-ca", certificates["right"][0])
    mock.wait_for(lambda: mock.profiles)
    for text, token in ("hunter3\n", "hunter3"), ("bearer hunter:4", "hunter:4"):
        draft.write_text(text)
        draft.rename(secret)
        mock.wait_for(lambda: mock.requests[-1].headers["Authorization"] == f"Bearer {token}")
    secret.unlink()
    running.await_log("kept the old credentials .* No such file")
    log = running.stop()
    assert mock.requests[-1].headers["Authorization"] == "Bearer hunter:4"
    assert "status 401: check --push-credentials" in log
    assert not re.search(f"hunter|{basic}", log + mock.requests[0].path)


@pytest.mark.parametrize("served, trusted", [("right", None), ("wrong", "wrong")])
def test_a_server_that_does_not_prove_its_name_gets_nothing(pushing, server, certificates, served,
                                                            trusted):
    mock = server(tls=certificates[served])
    running = pushing(mock.url, *(("--push-ca", certificates[trusted][0]) if trusted else ()))
    running.await_log(r"will retry .*certificate.*\(see --push-ca\)")
    running.stop()
    assert not mock.requests


def test_libcurl_is_loaded_only_for_push(daemon, pages):
    with open(f"/proc/{daemon('-p', pages.pid, *FAULTS).pid}/maps") as maps:
        assert "/libcurl" not in maps.read()


@pytest.mark.parametrize("option, value, status, words", [
    ("", "file:///etc/hunter2", 2, "an http or https URL"),
    ("", "http://me:hunter2@127.0.0.1", 2, "--push-credentials FILE"),
    ("", "http://127.0.0.1/?key=hunter2", 2, "takes no query"),
    ("", "http://127.0.0.1:hunter2", 2, "bad host or port"),
    ("-service", "a{b", 2, "letters, digits"),
    ("-tenant", "a\r\nHost: b", 2, "letters, digits"),
    ("-label", "zone", 2, "KEY=VALUE"),
    ("-label", "a=1,b=2", 2, "once for each label"),
    ("-label", "service.name=x", 2, "choose another key"),
    ("-containers", 501, 2, "from 1 to 500"),
    ("-credentials", "fifo", 1, "no regular file"),
    ("-credentials", "words", 1, "USER:PASSWORD, or a token"),
    ("-ca", "fifo", 1, "no regular file"),
    ("-ca", "words", 1, "PEM"),
])
def test_bad_options_are_refused(memtrace, server, tmp_path, option, value, status, words):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "words").write_text("user hunter2\n")
    url = ("--push", server().url.replace("http", "https")) if option else ()
    message = memtrace.run("daemon", "--store", "host.db", *url, f"--push{option}", value, "--",
                           "true", status=status, cwd=tmp_path, env=DIRECT).stderr
    assert words in message and "hunter2" not in message
