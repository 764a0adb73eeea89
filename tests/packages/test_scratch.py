"""What tests/e2e/test_packages.py checks with the program as built, here from the sources."""
import shutil

import installs
import roots
from containers import engine_fixture  # noqa: F401
from harness import output_of


def copy_of_root(package, tmp_path):
    roots.run("cp", "--archive", roots.root_for(package), tmp_path / "root")
    return tmp_path / "root"


def test_lintian_finds_nothing(package):
    assert installs.lintian_tags(package) <= installs.HARMLESS_TAGS


def test_installed_from_the_package(package, engine, build, tmp_path):
    root = copy_of_root(package, tmp_path)
    shutil.copy(package, root)
    output_of("chroot", root, "dpkg", "--install", package.name)
    installs.check_main_job(engine, root, "/usr/bin/memtrace", build)


def test_installed_from_a_clone(package, engine, build, tmp_path):
    root, checkout = copy_of_root(package, tmp_path), installs.clone(tmp_path)
    roots.run("env", "-u", "MAKEFLAGS", "make", "-sj2", "-C", checkout, "install",
              f"DESTDIR={root}")
    shutil.rmtree(checkout)
    installs.check_main_job(engine, root, "/usr/local/bin/memtrace", build)
