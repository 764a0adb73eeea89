"""The package, installed in a guest that has systemd and no compiler."""
import json
import re
import shutil
from contextlib import closing

import pytest

import roots
from harness import ROOT, checked_report, rows

STORE = "/var/lib/memtrace/host.db"
CONFIG = "/etc/memtrace/daemon.conf"
# Emulation gives `stall` no accesses in user code.
QUICK = "interval = 10s\nbudget = 100\nevent = faults\ncount = 1\n"
UNIT = (ROOT / "packaging/memtrace.service.in").read_text()
CAPABILITIES = set(re.search("^AmbientCapabilities=(.*)", UNIT, re.M)[1].split())
TOKEN = "0123456789abcdef"
ALL_NAMES = {"kernel", "state", "private", "deleted", "brief", "contained"}
ONE_ROUND = """
    /tmp/brief 0
    for file in $(grep -lsE '^(private|ld-linux.*|contained)$' /proc/[0-9]*/comm); do
        pid=${file//[^0-9]}
        kill -USR1 $pid
        until [[ $(</proc/$pid/stat) == *') S '* ]]; do sleep 1; done
    done
"""
DROP_IN = "/etc/systemd/system/memtrace.service.d/override.conf"


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def host(request, package, app, tmp_path_factory):
    share = tmp_path_factory.mktemp("share")
    shutil.copy(app, share / "app")
    with closing(roots.Guest(roots.root_for(package), share, request.param)) as guest:
        guest("! command -v cc && ! command -v gcc && ! command -v clang")
        guest(f"dpkg --install /host{package}")
        await_log(guest, "sampling into")
        guest(f"/host{ROOT}/tests/packages/subjects.sh")
        yield guest


def await_log(host, pattern):
    """In the log of the service's latest run."""
    host(f"""
        run=$(systemctl show -P InvocationID memtrace)
        grep -qE '{pattern}' <(exec timeout 300 journalctl -fo cat -n all \\
            _SYSTEMD_INVOCATION_ID=$run) || {{ journalctl -u memtrace -n 20; false; }}
        kill $! || true""")


def restart(host, settings="", without=None):
    """With an empty store. `without` is a capability to take away, after SYS_ADMIN."""
    dropped = f"~CAP_SYS_ADMIN {without}"
    host(f"""
        systemctl stop memtrace; rm -f {STORE}* {DROP_IN}
        echo '{QUICK}{settings}' >{CONFIG}
        echo {3 if without is None else 2} >/proc/sys/kernel/perf_event_paranoid""")
    if without is not None:
        host(f"printf '[Service]\\nCapabilityBoundingSet={dropped}\\nAmbientCapabilities={dropped}"
             f"\\n' | install -D /dev/stdin {DROP_IN}")
    host("systemctl daemon-reload; systemctl start memtrace")


def report(host, *args):
    return checked_report(host(f"memtrace report {STORE} --format json {' '.join(args)}"))


def names(host, with_lines=True):
    """Which of the names that take some privilege are in the store, after a short run."""
    await_log(host, "sampling into")
    host(ONE_ROUND + "systemctl stop memtrace")
    (faults,) = report(host, "-s container,dso,symbol,srcline")["events"]
    # Only some get their lines: emulation makes each reader of DWARF dear.
    assert rows(faults, symbol="touch", srcline=re.compile(r"app\.c:\d+")) or not with_lines
    found = {"kernel": rows(faults, dso="[kernel.kallsyms]", symbol=re.compile(r"[a-z]\w*_\w+")),
             "state": rows(faults, container="web"),
             **{dso: rows(faults, dso=dso, symbol="touch")
                for dso in ("private", "deleted", "brief", "contained")}}
    return {name for name, matches in found.items() if matches}


def fetch(host, path):
    head, _, body = host(roots.get(9464, path, TOKEN)).partition("\n\n")
    assert " 200 " in head.splitlines()[0], body
    return body


def test_it_samples_once_installed_with_no_port_and_not_as_root(host):
    state = host("systemctl is-enabled memtrace; systemctl is-active memtrace; "
                 "stat -c %U /proc/$(systemctl show -P MainPID memtrace)")
    assert state.split() == ["enabled", "active", "memtrace"]
    assert len(host("cat /proc/net/tcp /proc/net/tcp6").splitlines()) == 2
    host("systemctl stop memtrace")
    assert host("systemctl show -P Result memtrace") == "success\n"
    assert report(host)["events"][0]["name"] == "stall"
    host(f"! setpriv --reuid 1000 --regid 1000 --clear-groups memtrace report {STORE}")


def test_names_are_right_under_debians_settings(host):
    restart(host)
    assert names(host) == ALL_NAMES


def test_debians_kernel_alone_needs_sys_admin(host):
    restart(host, without="")
    assert names(host) == ALL_NAMES
    host("echo 3 >/proc/sys/kernel/perf_event_paranoid; systemctl start memtrace")
    await_log(host, "perf_event_paranoid is 3")


@pytest.mark.parametrize("capability", sorted(CAPABILITIES - {"CAP_SYS_ADMIN"}))
def test_each_capability_is_needed(host, capability):
    restart(host, without=capability)
    if capability in ("CAP_BPF", "CAP_PERFMON"):
        await_log(host, "needs CAP_BPF and CAP_PERFMON")
    else:
        assert names(host, with_lines=False) < ALL_NAMES


def test_reload_queries_and_push_work_when_confined(host):
    host(f"echo {TOKEN} | install -m 600 /dev/stdin /etc/memtrace/token")
    # It pushes to its own server, which refuses that: libcurl has then made a whole request.
    restart(host, "listen = 9464\ntoken-file = /etc/memtrace/token\npush = http://localhost:9464")
    await_log(host, "listening on")
    await_log(host, r"push.*\b40[145]\b")
    host(ONE_ROUND)
    fetch(host, "/debug/pprof/profile?seconds=1")
    assert "memtrace_" in fetch(host, "/metrics")
    faults = json.loads(fetch(host, "/api/v1/report?sort=symbol,srcline"))["events"][0]
    assert rows(faults, symbol="touch")
    assert "touch" in fetch(host, "/")
    host(f"echo 'budget = 50' >>{CONFIG}; systemctl reload memtrace")
    await_log(host, "reloaded the settings")


def test_doctor_sees_a_sandbox_that_hides_names(host):
    host("systemd-run --service-type oneshot -p RestrictSUIDSGID=yes "
         "-p StandardOutput=truncate:/tmp/doctor memtrace doctor")
    assert re.search("^  openat2 +no ", host("cat /tmp/doctor"), re.M)


def test_the_store_outlives_all_but_a_purge(host, package):
    restart(host)
    await_log(host, "sampling into")
    main_pid, inode = "systemctl show -P MainPID memtrace", f"stat -c %i {STORE}"
    before = host(main_pid), host(inode)
    host(f"dpkg --install /host{package}")
    await_log(host, "sampling into")
    assert host(main_pid) != before[0] and host(inode) == before[1]
    host("dpkg --remove memtrace")
    assert host(main_pid) == "0\n" and host(inode) == before[1]
    assert host(f"cat {CONFIG}").startswith(QUICK)
    host("dpkg --purge memtrace")
    assert host(f"ls -d {CONFIG} /var/lib/memtrace /var/cache/memtrace 2>/dev/null || true") == ""
