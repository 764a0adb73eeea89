"""Time, peak memory and size of --format html beside --format json, and the time to show it."""
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

# Takes the place of this folder, so that `perfdata` is the writer and not the benchmark.
sys.path[0] = str(Path(__file__).resolve().parent.parent)

from bench.annotate import PERL  # noqa: E402
from bench.perfdata import BUILD_ID, measure, write_loads  # noqa: E402
from chromium import Chromium  # noqa: E402
from harness import Builder, output_of  # noqa: E402

RUNS = 3
SECTIONS = ("summary", "table", "flame", "heat", "layouts", "sharing", "code")
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def write(memtrace, recording, path):
    command = [memtrace, "report", "-i", recording, "--format", path.suffix[1:],
               "--report-file", path]
    seconds, megabytes = map(statistics.median, zip(*(measure(command) for _ in range(RUNS))))
    return f"{seconds:6.2f} s{megabytes:5.0f} MB{path.stat().st_size / 1e6:7.1f} MB"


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
                  "3 million scattered loads": write_loads(sites, directory / "loads.data", True)}
    print(f"{'':28}{'html: time, memory, size':28}{'json':28}to open")
    with closing(Chromium(directory / "chromium")) as browser:
        for title, recording in recordings.items():
            print(f"{title:28}{write(memtrace, recording, page):28}"
                  f"{write(memtrace, recording, page.with_suffix('.json')):28}"
                  f"{slowest_section(browser, page):5.2f} s", flush=True)
        assert not browser.problems, browser.problems


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
