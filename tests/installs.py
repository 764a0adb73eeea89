"""The ways to install memtrace, and the check that an installed one does its main job."""
import os
import re
import shutil

from harness import ROOT, TIMEOUT, checked_report, output_of, samples


def make(memtrace, *args, tree=ROOT):
    """Runs make, which takes the program under test as built."""
    return output_of("env", "-u", "MAKEFLAGS", "make", "-s", "-C", tree, "-o", memtrace.path,
                     f"BUILD={memtrace.path.parent}", *args)


def clone(directory):
    """A clone, by URL, of a repository that holds the tree with its uncommitted changes."""
    origin, checkout = directory / "origin.git", directory / "checkout"
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org",
           f"--git-dir={origin}", f"--work-tree={ROOT}", "-C", ROOT)
    output_of("git", "init", "--quiet", "--bare", origin)
    output_of(*git, "add", "--all")
    output_of(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Snapshot")
    output_of("git", "clone", "--quiet", f"file://{origin}", checkout)
    shutil.rmtree(origin)
    return checkout


def lintian_tags(package):
    """Each with its level, down to the pedantic ones."""
    text = output_of("lintian", "--display-info", "--pedantic", "--show-overrides",
                     "--fail-on=none", package)
    return set(re.findall(r"^(\w): \S+ (\S+)", text, re.M))


# Debian 12 asks no package for such a script.
HARMLESS_TAGS = {("I", "package-supports-alternative-init-but-no-init.d-script")}


def check_main_job(engine, root, program, build):
    """In a container on `root`, the daemon samples a command, and a report names its code."""
    shutil.copy(build("pages.c", "-g"), root / "app")
    assert not [name for _, _, names in os.walk(root) for name in names
                if re.fullmatch(r"cc|cc1|gcc|clang|as|ld|bpftool", name)]
    script = f"""
        {program} daemon --store /tmp/host.db --budget 100 -e faults -- /app 50000
        {program} report /tmp/host.db --format html --report-file /tmp/host.html
        {program} report /tmp/host.db --since 1h -s symbol,dso --format json"""
    box = engine.start(root, "/bin/sh", "-ec", script, namespaces=(),
                       capabilities=("BPF", "PERFMON", "SYS_ADMIN"))
    (event,) = checked_report(box.process.communicate(timeout=TIMEOUT)[0])["events"]
    assert samples(event, symbol="touch", dso="app") > 0
    assert "touch" in (root / "tmp/host.html").read_text()
