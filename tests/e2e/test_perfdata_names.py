"""Which build's names a perf.data gets, and that reading it coarsely changes no count."""
import os
import random
import shutil
import struct
import subprocess
import time
from collections import Counter
from types import SimpleNamespace

import pytest

import objdump
import perf
import perfdata
from harness import WORKLOADS, checked_report, tool_output
from perfdata import Event, Recording

PID, CODE, TEXT = 10, 0x400000, 0xffffffff81000000
OLD_ID, NEW_ID = "01" * 20, "02" * 20


@pytest.fixture(scope="module")
def builds(build):
    """Two builds whose functions are at the same offsets, under different names."""
    old, new = (build("statics_main.c", WORKLOADS / "statics.c", f"-Wl,--build-id=0x{build_id}",
                      name="program") for build_id in (OLD_ID, NEW_ID))
    renamed = new.with_name("renamed")
    tool_output("objcopy", "--redefine-sym", "own_touch_data=new_touch_data", new, renamed)
    offset = objdump.symbol(old, "own_touch_data").address - objdump.code_bias(old)
    return SimpleNamespace(old=old, new=renamed, ip=CODE + offset + 4)


def names(memtrace, recording, folder, *args, piped=False):
    """Samples by symbol, or None for code without one."""
    path = recording.write(folder / "perf.data", pipe=piped)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        text = memtrace.run("report", "-" if piped else path, "-s", "symbol", "--format", "json",
                            *args, stdin=cat.stdout, env=perf.environment(folder)).stdout
    found = Counter()
    for row in checked_report(text)["events"][0]["rows"]:
        found[None if "+0x" in (row["symbol"] or "+0x") else row["symbol"]] += row["samples"]
    return found


def test_only_the_last_file_at_a_path_has_its_build_id(memtrace, builds, tmp_path):
    recording = Recording(Event())
    recording.build_id(str(builds.new), NEW_ID)
    for pid, inode, count in ((PID, 1, 3), (PID + 1, 2, 5)):
        recording.mmap(pid, CODE, 0x10000, str(builds.new), device=(8, 1), inode=inode)
        for _ in range(count):
            recording.sample(pid=pid, ip=builds.ip)
    assert names(memtrace, recording, tmp_path) == {None: 3, "new_touch_data": 5}
    assert "renamed: it was replaced" in memtrace.run("report", tmp_path / "perf.data").stdout


@pytest.mark.parametrize("written, name", [(-60, "own_touch_data"), (3600, None)])
def test_a_piped_recording_knows_when_its_files_were_mapped(memtrace, builds, tmp_path, written,
                                                            name):
    path = shutil.copy(builds.old, tmp_path)
    os.utime(path, (time.time() + written,) * 2)
    status, now = os.stat(path), time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    recording = Recording(Event())
    recording.features["hostname"] = os.uname().nodename
    recording.mmap(PID, CODE, 0x10000, str(path), inode=status.st_ino, time=now,
                   device=(os.major(status.st_dev), os.minor(status.st_dev)))
    recording.sample(pid=PID, ip=builds.ip, time=now + 1)
    assert names(memtrace, recording, tmp_path, piped=True) == {name: 1}


def test_a_build_id_that_comes_after_the_mapping_overrules_symfs(memtrace, builds, tmp_path):
    impostor = tmp_path / "root" / builds.old.relative_to("/")
    impostor.parent.mkdir(parents=True)
    shutil.copy(builds.new, impostor)
    recording = Recording(Event())
    recording.mmap(PID, CODE, 0x10000, str(builds.old))
    # Enough for the mapping to be played before the id is read.
    for _ in range(2000):
        recording.comm(PID, "program")
        recording.round()
    recording.build_id(str(builds.old), OLD_ID)
    recording.add(perfdata.HEADER_BUILD_ID, *recording.build_ids.pop())
    recording.sample(pid=PID, ip=builds.ip)
    assert names(memtrace, recording, tmp_path, "--symfs", tmp_path / "root",
                 piped=True) == {"own_touch_data": 1}


@pytest.mark.parametrize("option", ["--strip-all", "--only-keep-debug"])
def test_a_poorer_copy_does_not_hide_the_whole_file(memtrace, builds, tmp_path, option):
    poorer = builds.old.with_name(option.strip("-"))
    tool_output("objcopy", option, builds.old, poorer)
    shutil.copy(poorer, tmp_path / builds.old.name)
    recording = Recording(Event())
    recording.mmap(PID, CODE, 0x10000, str(builds.old), build_id=OLD_ID)
    recording.sample(pid=PID, ip=builds.ip)
    assert names(memtrace, recording, tmp_path, "--symfs", tmp_path) == {"own_touch_data": 1}


def test_kallsyms_that_cannot_be_the_recording_s(memtrace, tmp_path):
    recording = Recording(Event())
    recording.build_id(perf.KERNEL, "ab" * 20, perfdata.KERNEL)
    recording.kernel(TEXT)
    recording.sample(ip=TEXT + 0x100010)
    assert names(memtrace, recording, tmp_path, "--kallsyms", "/proc/kallsyms") == {None: 1}
    (tmp_path / "list").write_text(f"{TEXT + 0x100000:x} T only\n")
    said = memtrace.run("script", tmp_path / "perf.data", "--kallsyms", tmp_path / "list")
    assert "only+0x10" in said.stdout and "--kallsyms does not list _text" in said.stderr


@pytest.mark.parametrize("kind", [perfdata.COMPRESSED, perfdata.COMPRESSED2])
def test_a_cut_compressed_record_gives_its_whole_blocks(memtrace, tmp_path, kind):
    recording = Recording(Event())
    for _ in range(9000):
        recording.sample(ip=CODE)
    data = recording.to_bytes(pipe=True, compression=kind)
    start = data.rindex(struct.pack("<IH", kind, 0))
    (tmp_path / "cut").write_bytes(data[:(start + 3 * len(data)) // 4])
    report = perf.File(memtrace, tmp_path / "cut").report("dso")
    assert 2000 < report["events"][0]["samples"] < 9000 and "truncated" in report["warnings"]


def test_coarse_views_and_limits_agree_with_the_finest(memtrace, builds, tmp_path):
    """Samples all over a program's code: its PLT, its padding, and functions with no symbol."""
    stripped = builds.old.with_name("stripped")
    tool_output("objcopy", "--strip-all", builds.old, stripped)
    recording, generator = Recording(Event()), random.Random(4)
    for pid, path in enumerate((builds.old, builds.old, stripped)):
        recording.comm(PID + pid, f"name{pid}")
        recording.mmap(PID + pid, CODE << pid, 0x10000, str(path), build_id=OLD_ID)
    for _ in range(6000):
        pid = generator.randrange(3)
        recording.sample(pid=PID + pid, ip=(CODE << pid) + generator.randrange(0xf00, 0x1800))
    file = perf.File(memtrace, recording.write(tmp_path / "perf.data"))
    lines = file.script("comm,pid,dso,symbol,symbol_iaddr")
    assert any(line["symbol"].endswith("@plt") for line in lines)
    for keys in "dso", "comm,symbol", "pid,symbol_iaddr":
        assert file.counts(keys) == Counter(
            tuple(line[key] for key in keys.split(",")) if "," in keys else line[keys]
            for line in lines)
    assert file.rows("pid,symbol_iaddr", "--limit", 7) == file.rows("pid,symbol_iaddr")[:7]
