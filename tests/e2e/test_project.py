"""What a newcomer runs first: the demo, make install, and the check for packages."""
import re
import shutil
import subprocess

import pytest

from harness import ROOT, output_of
from installs import make


@pytest.mark.real_cpu("it judges which of perl's instructions the CPU waits for")
@pytest.mark.quiet("it needs the samples of a whole second")
def test_the_demo_names_an_instruction_and_its_data(memtrace):
    text = output_of(ROOT / "scripts/demo.sh", memtrace.path, 1, "stall")
    assert re.search(r"% +\d+ +\[\.\] Perl_hv_common\+0x\w+ +load +mov .*\[(heap|anon)\]", text)
    assert max(len(line) for line in text.splitlines()) <= (150 if "Data Type" in text else 100)


def test_install_and_uninstall_keep_only_what_the_user_changed(memtrace, tmp_path):
    root = tmp_path / "a b"
    config = root / "opt/mt/etc/memtrace/daemon.conf"

    def files_after(target):
        make(memtrace, target, f"DESTDIR={root}", "PREFIX=/opt/mt")
        return [path for path in root.rglob("*") if path.is_file()]

    assert root / "opt/mt/share/doc/memtrace/docs/usage.md" in files_after("install")
    assert output_of(root / "opt/mt/bin/memtrace", "--version").startswith("memtrace ")
    unit = (root / "opt/mt/lib/systemd/system/memtrace.service").read_text()
    assert re.search("^ExecStart=/opt/mt/bin/memtrace .* /opt/mt/etc/memtrace/", unit, re.M)
    assert files_after("uninstall") == []

    files_after("install")
    config.write_text("budget = 1\n")
    files_after("install")
    assert files_after("uninstall") == [config] and config.read_text() == "budget = 1\n"


def test_a_missing_package_is_named(tmp_path):
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts/packages.sh", tmp_path / "scripts")
    (tmp_path / "packages.txt").write_text("build dpkg memtrace-absent\nlint other-absent\n")
    result = subprocess.run([script, "check", "build"], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[0] == "Missing Debian packages: memtrace-absent"
