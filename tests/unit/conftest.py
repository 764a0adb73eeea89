"""Presents each cmocka test in this folder as a test of its own."""
import re
import subprocess
from pathlib import Path

import pytest


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".c" and file_path.name.startswith("test_"):
        return CmockaFile.from_parent(parent, path=file_path)


class CmockaFile(pytest.File):
    def collect(self):
        for name in re.findall(r"^TEST\((\w+)\)", self.path.read_text(), re.MULTILINE):
            yield CmockaTest.from_parent(self, name=name)


class CmockaTest(pytest.Item):
    def runtest(self):
        program = Path(self.config.getoption("--build")) / "tests" / "unit" / self.path.stem
        result = subprocess.run([program, self.name], capture_output=True, text=True,
                                errors="replace", timeout=120)
        if result.returncode or "[  PASSED  ] 1 test(s)" not in result.stderr:
            pytest.fail(result.stdout + result.stderr, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name
