"""CPU time, peak memory and size of a page beside the text report, and the time to show it."""
import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

# Takes the place of this folder, so that `perfdata` is the writer and not the benchmark.
sys.path[0] = str(Path(__file__).resolve().parent.parent)

from bench.perfdata import BUILD_ID, write_loads  # noqa: E402
from chromium import Chromium  # noqa: E402
from harness import Builder, output_of  # noqa: E402
from perfdata import BASIC_FIELDS, IN_USER, Event, Recording  # noqa: E402

PERL = "my %h; $h{$_ * 7919 % 300007} .= 1 for 1..600000; $n += $h{$_} for sort keys %h"
SECTIONS = ("summary", "table", "flame", "heat", "layouts", "sharing", "code")
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def write_stacks(path):
    """Stacks of 20 to 100 frames, which branch so often that few share more than their first 20."""
    recording = Recording(Event("cycles", BASIC_FIELDS + " callchain"))
    chance, code = random.Random(1), 0x400000
    recording.mmap(1, code, 1 << 20, "/opt/server")
    for _ in range(200_000):
        function, callers, ip = 0, [], code + 64 * chance.randrange(50)
        for _ in range(chance.randint(20, 100)):
            function = (3 * function + chance.choices((1, 2, 3), (10, 1, 1))[0]) % 5000
            callers.append(code + 64 * function + 5)
        recording.sample(ip=ip, callchain=[IN_USER, ip, *reversed(callers)])
    return recording.write(path)


def write(memtrace, recording, path):
    usage = path.with_suffix(".usage")
    output_of("time", "-f", "%U %S %M", "-o", usage, memtrace, "report", "-i", recording,
              "--format", path.suffix[1:], "--report-file", path)
    user, system, kilobytes = map(float, usage.read_text().split())
    return (f"{user + system:5.2f} s{kilobytes * 1024 / 1e6:6.0f} MB"
            f"{path.stat().st_size / 1e6:6.1f} MB")


def slowest_section(browser, page):
    def seconds_to_show(section):
        start = time.monotonic()
        browser.open(f"{page.as_uri()}#{section}")
        browser.value(PAINTED)
        return time.monotonic() - start

    return max(min(seconds_to_show(section) for _ in range(2)) for section in SECTIONS)


def main(memtrace, directory):
    store, page = directory / "perl.db", directory / "report.html"
    output_of(memtrace, "record", "-e", "stall", "--freq", 5000, "-o", store, "--", "perl", "-e",
              PERL)
    sites = Builder(directory)("many_sites.c", f"-Wl,--build-id=0x{BUILD_ID}")
    recordings = {"perl, a store": store,
                  "3 million scattered loads": write_loads(sites, directory / "loads.data", True),
                  "200,000 deep stacks": write_stacks(directory / "stacks.data")}
    print(f"{'':28}{'html: CPU, memory, size':28}{'text':28}to open")
    with closing(Chromium(directory / "chromium")) as browser:
        for title, recording in recordings.items():
            print(f"{title:28}{write(memtrace, recording, page):28}"
                  f"{write(memtrace, recording, page.with_suffix('.text')):28}"
                  f"{slowest_section(browser, page):5.2f} s", flush=True)
        assert not browser.problems, browser.problems


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
