"""Where annotate finds source files, and what it makes of them."""
import os
import shutil
from types import SimpleNamespace

import pytest

import debug_info
import objdump
from containers import install
from harness import TIMEOUT, WORKLOADS
from live import FAULTS, Live, go

SOURCE = WORKLOADS / "annotated.c"
OLD_TREE = "/memtrace-gone/project/src"
FRESH = "fresh[page * PAGE] = 1;"


def compiled(build, folder, *flags):
    flags = ("-g", f"-fdebug-prefix-map={WORKLOADS}={folder}", *flags)
    return build("annotated.c", build("annotated.c", "-DTWIN", "-c", *flags), *flags)


@pytest.fixture(scope="module")
def moved(memtrace, build, tmp_path_factory):
    program = compiled(build, OLD_TREE)
    path = debug_info.recording_of(program, [objdump.symbol(program, "touch").address],
                                   tmp_path_factory.mktemp("moved") / "perf.data")

    def text(*trees):
        options = [word for tree in trees for word in ("--source-path", tree)]
        return memtrace.run("annotate", "-i", path, *options).stdout

    return SimpleNamespace(text=text, clean=text(WORKLOADS))


def test_source_that_is_not_found_leaves_its_line_numbers(moved):
    assert FRESH in moved.clean and "--source-path" not in moved.clean
    assert FRESH not in moved.text() and "annotated.c:" in moved.text()
    assert f"{OLD_TREE}/annotated.c was not found (--source-path" in moved.text()


def test_the_longest_match_in_any_tree_wins(moved, tmp_path):
    for path in ("first", "second/src"):
        (tmp_path / path).mkdir(parents=True)
    (tmp_path / "first/annotated.c").write_text("another file\n" * 100)
    shutil.copy(SOURCE, tmp_path / "second/src")
    assert moved.text(tmp_path / "first", tmp_path / "second") == moved.clean


@pytest.mark.parametrize("change", [lambda data: data.replace(b"\n", b"\r\n"),
                                    lambda data: data.replace(b"\n", b"\r"),
                                    lambda data: b"\xef\xbb\xbf" + data.rstrip()])
def test_a_file_reads_the_same_however_it_was_saved(moved, tmp_path, change):
    (tmp_path / "annotated.c").write_bytes(change(SOURCE.read_bytes()))
    assert moved.text(tmp_path) == moved.clean


def test_source_stays_text(moved, tmp_path):
    (tmp_path / "annotated.c").write_bytes(b"\033]0;title\007\xff" * 2000 + b"\n")
    assert "lacks some lines" in moved.text(tmp_path)
    (tmp_path / "annotated.c").write_bytes((b"\033]0;title\007\xff" * 2000 + b"\n") * 100)
    assert r"\x1b]0;title\x07\xff" in moved.text(tmp_path) and "\033" not in moved.text(tmp_path)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(SOURCE)])
def test_only_a_regular_file_in_the_tree_is_read(moved, tmp_path, make):
    make(tmp_path / "annotated.c")
    assert moved.text(tmp_path) == moved.text()


def test_a_file_past_the_limit_is_named(moved, tmp_path):
    path = shutil.copy(SOURCE, tmp_path)
    os.truncate(path, 32 << 20)
    assert moved.text(tmp_path) == moved.clean
    os.truncate(path, (32 << 20) + 1)
    assert "annotated.c has over 32 MiB" in moved.text(tmp_path)


def test_a_file_that_was_edited_since_is_noted(memtrace, build, tmp_path):
    program = compiled(build, tmp_path)
    copy = shutil.copy2(SOURCE, tmp_path)
    path = debug_info.recording_of(program, [objdump.symbol(program, "touch").address],
                                   tmp_path / "perf.data")
    for age, noted in ((-60, False), (60, True)):
        os.utime(copy, (program.stat().st_mtime + age,) * 2)
        text = memtrace.run("annotate", "-i", path).stdout
        assert FRESH in text and ("is newer than" in text.replace("\n# ", " ")) == noted


def annotated_live(memtrace, spawn, *command, store, before=lambda: None):
    target = spawn.ready(*command, "wait")
    before()
    annotate = SimpleNamespace(command=lambda *args: memtrace.command("annotate", "touch", *args))
    live = Live(annotate, spawn, "--format", "text", *FAULTS, "-o", store, "-p", target.pid)
    go(target)
    return live.process.communicate(timeout=TIMEOUT)[0]


def test_a_program_that_was_deleted_keeps_its_source(memtrace, build, spawn, tmp_path):
    copy = shutil.copy(compiled(build, WORKLOADS, "-static"), tmp_path)
    assert FRESH in annotated_live(memtrace, spawn, copy, store=tmp_path / "store.db",
                                   before=lambda: os.unlink(copy))


def test_a_container_s_paths_are_not_the_host_s(memtrace, build, spawn, tmp_path):
    root, store = tmp_path / "root", tmp_path / "store.db"
    install(root, {"/app": compiled(build, WORKLOADS, "-static")})
    inside = root / SOURCE.relative_to("/")
    inside.parent.mkdir(parents=True)
    inside.write_text("its own\n" * 100)
    assert "its own" in annotated_live(memtrace, spawn, "chroot", root, "/app", store=store)
    inside.unlink()
    inside.symlink_to(SOURCE)
    text = annotated_live(memtrace, spawn, "chroot", root, "/app", store=store)
    assert FRESH not in text and "annotated.c:" in text
    text = memtrace.run("annotate", "-i", store, "touch").stdout
    assert FRESH not in text and "annotated.c:" in text and "--source-path" in text
    assert FRESH in memtrace.run("annotate", "-i", store, "touch", "--source-path", "/").stdout
