"""The fuzz targets. Each is a fuzz_NAME.c and a seeds_NAME.py in this folder.

seeds_NAME.py has make(memtrace, folder), which writes small inputs that the parser accepts. It may
also set:

    MUTATIONS  how many damaged copies of the seeds the tests run
    MAX_BYTES  the longest input that libFuzzer makes (default: twice the longest seed, or 4 KiB)
    WORDS      strings or bytes for libFuzzer to insert
"""
import importlib
import tempfile
from contextlib import contextmanager
from pathlib import Path

import harness

NAMES = sorted(path.stem.removeprefix("fuzz_") for path in Path(__file__).parent.glob("fuzz_*.c"))


class Target:
    def __init__(self, name):
        self.module = importlib.import_module(f"seeds_{name}")
        self.program = Path("tests/fuzz", f"fuzz_{name}")  # in a build directory
        self.mutations = getattr(self.module, "MUTATIONS", 200)
        self.words = [word.encode() if isinstance(word, str) else word
                      for word in getattr(self.module, "WORDS", ())]

    def make_seeds(self, memtrace, folder):
        folder.mkdir(parents=True)
        self.module.make(memtrace, folder)
        return sorted(folder.iterdir())


@contextmanager
def workloads():
    """A harness.Builder, for seeds that are made from programs."""
    with tempfile.TemporaryDirectory() as folder:
        yield harness.Builder(Path(folder), harness.ROOT / "build/workloads")


def small_library(build, source, *flags, **options):
    """A workload as an ELF file of a few KiB: it has no start-up code and no padding."""
    return build(source, "-shared", "-fPIC", "-nostdlib", "-fno-semantic-interposition",
                 "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16",
                 *flags, **options)
