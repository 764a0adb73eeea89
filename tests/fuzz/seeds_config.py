"""Command lines, the packaged settings with every line in force, the browser's keys, and values."""
import re

import parts
from harness import ROOT

MUTATIONS = 3000
LINES = [
    "live -p 12,13 -d 500ms -e stall,faults --freq 2k -g -s sym,+tid -F +footprint --limit 0",
    "live --allocs --alloc-min-size 4K --alloc-sample 10 -s alloc_site --format csv -- true",
    "record -C 0-3,8 -e mem --ldlat 30 -c 1000 -b --table-size 4096 --sample-cpu -o x.db",
    "top --container web --call-graph=dwarf,8192 --percent-limit 1.5% --color never",
    "report -i a -i b --since 2h --until 2099-01-31T14:00Z --symbols a<b,c>,d -t , --under f",
    "report --comms a,b --dsos c --containers d --max-stack 3 --caller-limit 2 --format=pprof",
    "script -F +tid,time,addr -g",
    "annotate -M intel -n --no-source --full-addresses --data-type node",
    "sharing --cgroup /system.slice -F 997 --format json",
    "diff a --old 3h..2h --new @1800000000.5.. --ops 1e6,40k --fail-above 5 --min-effect 10",
]
VALUES = ["now", "1h30m ago", "@1800000000.25", "2027-03-28 02:30+01:00", "20271031T0330", "9:30",
          "2h..1h", "2027-01-31..", "[::1]:9464", "localhost:80", "0.5", "16MiB", "5%", "0-3,8"]
SOURCES = "".join(path.read_text() for path in sorted(ROOT.glob("user/pipeline/options*.c")))
WORDS = [parts.MARK, *VALUES, *re.findall(r'GROUP_\w+, [^,]+, "([-\w]+)"', SOURCES),
         *re.findall(r"`([-\w^]+)`", (ROOT / "docs/browser.md").read_text())]


def make(memtrace, folder):
    for number, line in enumerate(LINES):
        parts.write(folder / f"words-{number}", ("words", line.replace(" ", "\n")))
    settings = re.findall(r"^#(\w.*\n)", (ROOT / "packaging/daemon.conf").read_text(), re.M)
    parts.write(folder / "settings", ("words", "daemon\n--store\nx.db\n--interval=5"),
                ("settings", "\ufeff# all\r\n--freq: '50' # Hz\n" + "".join(settings)))
    parts.write(folder / "keys", ("keys", "# ACTION = KEY...\nquit = q, F10 é\n"
                                          "page_down = Space PgDn Ctrl-D ^e\nsave = None\n"))
    parts.write(folder / "secret", ("secret", " ann:hunter2\r\n"))
    for number in range(0, len(VALUES), 2):
        parts.write(folder / f"values-{number}", ("values", "\n".join(VALUES[number:number + 2])))
