"""The package and `make install`, of the program as built. tests/packages starts from scratch."""
import gzip
import re
import shutil
import subprocess

import pytest

import installs
from containers import engine_fixture  # noqa: F401
from harness import ROOT, output_of

pytestmark = pytest.mark.real_cpu("packaging takes minutes under emulation, and needs no kernel")
UNIT = "lib/systemd/system/memtrace.service"
ON_DEMAND = {"--listen": "libmicrohttpd12", "--push": "libcurl3-gnutls",
             "debuginfod": "libdebuginfod1"}


@pytest.fixture(scope="module")
def package(memtrace, tmp_path_factory):
    output = tmp_path_factory.mktemp("package")
    output_of(ROOT / "scripts/deb.sh", output, memtrace.path.parent)
    shutil.rmtree(output / "deb")
    (path,) = output.glob("*.deb")
    return path


@pytest.fixture(scope="module")
def files(package):
    output_of("dpkg-deb", "--extract", package, package.parent / "files")
    return package.parent / "files"


def options_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))


def test_lintian_finds_nothing(package):
    assert installs.lintian_tags(package) <= installs.HARMLESS_TAGS


def test_the_package_has_the_programs_version_and_libraries(memtrace, package):
    version = output_of("dpkg-deb", "--field", package, "Version")
    assert memtrace.run("--version").stdout == f"memtrace {version}"
    wanted = output_of("dpkg-deb", "--field", package, "Depends", "Recommends")
    assert set(ON_DEMAND.values()) <= set(re.split(r"[\s,]+", wanted))


def test_the_build_dependencies_are_those_of_the_list():
    listed = re.findall(r"^build +(.*)", (ROOT / "packages.txt").read_text(), re.M)
    control = (ROOT / "debian/control").read_text()
    declared = re.findall(r"^ ([a-z][\w.+-]+)(?: \| \S+)?,$", control, re.M)
    assert set(" ".join(listed).split()) ^ set(declared) == {
        "make", "gcc", "libc6-dev", "linux-libc-dev", "dh-sequence-installsysusers"}


def test_the_packaged_program_does_its_job_alone(files, engine, build):
    root = engine.rootfs({"/usr/bin/memtrace": files / "usr/bin/memtrace"})
    installs.check_main_job(engine, root, "/usr/bin/memtrace", build)


def test_a_program_installed_from_a_clone_does_its_job_alone(memtrace, engine, build, tmp_path):
    checkout = installs.clone(tmp_path)
    installs.make(memtrace, "install", f"DESTDIR={tmp_path}/files", tree=checkout)
    shutil.rmtree(checkout)
    root = engine.rootfs({"/usr/local/bin/memtrace": tmp_path / "files/usr/local/bin/memtrace"})
    installs.check_main_job(engine, root, "/usr/local/bin/memtrace", build)


def test_doctor_names_the_package_of_a_missing_library(memtrace, engine):
    here = memtrace.run("doctor").stdout
    bare = engine.start(engine.rootfs({"/bin/memtrace": memtrace.path}), "/bin/memtrace", "doctor")
    there = bare.process.communicate()[0]
    for use, package in ON_DEMAND.items():
        assert re.search(f"^  {use} +yes ", here, re.M)
        assert re.search(f"^  {use} +no .*{package}", there, re.M)


def test_the_manual_page_renders_all_that_help_lists(memtrace, files):
    page = files / "usr/share/man/man1/memtrace.1.gz"
    shown = subprocess.run(["man", "--warnings=w", "--local-file", page], capture_output=True,
                           text=True, env={"MANWIDTH": "80", "LC_ALL": "C.UTF-8"}, check=True)
    assert shown.stderr == "" and not re.search("@[A-Z]+@", shown.stdout)
    text = memtrace.run("--help").stdout
    assert options_in(text) <= options_in(shown.stdout) and "--budget" in options_in(text)
    for name in re.findall(r"^  (\w+)\b", text, re.M):
        assert re.search(rf"^ +{name}\b", shown.stdout, re.M), name
    # Its prose and examples name no option that is gone.
    named = set(re.findall(r"--[a-z][a-z-]+", gzip.open(page, "rt").read().replace("\\-", "-")))
    assert named - options_in(text) == {"--self-test"}


def test_the_config_shows_each_option_of_the_daemon_and_sets_none(memtrace, files):
    text = (files / "etc/memtrace/daemon.conf").read_text()
    section = re.search(r"^Daemon:\n(.+\n)+", memtrace.run("help", "daemon").stdout, re.M)[0]
    shown = {"--" + name for name in re.findall(r"^#([\w-]+) = ", text, re.M)}
    assert options_in(section) - shown == {"--store", "--config"}
    assert shown <= options_in(memtrace.run("help", "daemon").stdout)
    assert not re.search(r"^[^#\n]", text, re.M)


def test_the_unit_is_valid_and_confined(files, tmp_path):
    unit = tmp_path / "memtrace.service"
    unit.write_text((files / UNIT).read_text().replace("=/usr/bin/", f"={files}/usr/bin/"))
    verdict = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True)
    assert (verdict.returncode, verdict.stderr) == (0, b"")
    output_of("systemd-analyze", "security", "--offline=yes", "--threshold=30", unit)
