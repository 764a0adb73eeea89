"""`make test-packages` builds the package and the image from scratch; these tests take minutes."""
import os
from pathlib import Path

import pytest

import roots
from containers import Engine
from harness import ROOT


@pytest.fixture(scope="session")
def package(request):
    (path,) = Path(request.config.getoption("--build")).resolve().glob("memtrace_*.deb")
    return path


@pytest.fixture(scope="session")
def app(build):
    return build(str(ROOT / "tests/packages/app.c"), "-g", "-O1")


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """An archive of the image, built from the Containerfile on the minimal root."""
    engine = Engine(tmp_path_factory.mktemp("image"))
    host, base = engine.new_directory("host"), engine.directory / "base.tar"
    archive = engine.directory / "memtrace.tar"
    roots.run("tar", "-C", roots.minimal_root(), "--exclude=*.deb", "-cf", base, ".")
    try:
        for args in (("import", base, "base"),
                     ("build", "--isolation=chroot", "--network=host", "--layers=false",
                      "--pull=never", "--build-arg=BASE=base", "--tag=memtrace:local",
                      "--file", ROOT / "packaging/Containerfile", ROOT),
                     ("save", "--output", archive, "memtrace:local")):
            assert engine.call_podman(host, *args, stdout=None).wait(roots.PATIENCE) == 0
    finally:
        engine.close()
    roots.run("rm", "-rf", host, base)
    return archive


@pytest.fixture(scope="session")
def kubernetes():
    """Debian has no API server. conda-forge has: see docs/install.md."""
    return Path(os.getenv("MEMTRACE_KUBERNETES") or pytest.skip("MEMTRACE_KUBERNETES is not set"))
