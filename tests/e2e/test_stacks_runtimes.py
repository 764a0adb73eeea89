"""Stacks through the frames of Java and Node.js. Their number is known, whatever their names."""
import re
from collections import Counter

import pytest

from actors import catch_up
from harness import WORKLOADS, output_of, read_line, rows
from live import FAULTS, Live, go


def faults_of(memtrace, spawn, *command):
    """The first round is unwound from copies, and the second by BPF."""
    target = spawn.ready(*command)
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-g", "-s", "dso,dso_daddr")
    for _ in range(2):
        go(target)
        read_line(target)
        catch_up(live)
    return live.interrupt().event()


def stacks_in(event, **wanted):
    return [stack for row in rows(event, **wanted) for stack in row["callers"]]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    output_of("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, WORKLOADS / "Stacks.java")
    return folder


@pytest.mark.parametrize("options", [
    ("-XX:TieredStopAtLevel=1",), ("-XX:-TieredCompilation", "-XX:CompileThreshold=1000"),
    ("-XX:TieredStopAtLevel=1", "-XX:+PreserveFramePointer")], ids=["C1", "C2", "frame pointers"])
def test_java_compiled_and_interpreted_in_turn(memtrace, spawn, classes, tmp_path, options):
    file = tmp_path / "pages"
    event = faults_of(
        memtrace, spawn, "java", "-Xbatch", "-XX:-UsePerfData", "-XX:+UseSerialGC", *options,
        "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Stacks::*",
        "-XX:CompileCommand=exclude,Stacks::middle", "-XX:CompileCommand=exclude,Stacks::main",
        "-cp", classes, "Stacks", file)
    depths = Counter()
    for stack in stacks_in(event, dso_daddr=re.compile(".*pages")):
        assert not stack["truncated"], stack
        depths[stack["frames"].index("JavaCalls::call_helper")] += stack["samples"]
    # Five or ten levels of three calls; main and its stub; and what of `put` is not inlined.
    assert depths == {min(depths): 100, min(depths) + 5 * 3: 100}
    assert 0 <= min(depths) - (5 * 3 + 2) <= 3


def test_node_optimized_and_interpreted_in_turn(memtrace, spawn):
    event = faults_of(memtrace, spawn, "node", "--allow-natives-syntax", "--no-sparkplug",
                      WORKLOADS / "stacks.js")
    found = 0
    for stack in stacks_in(event):
        # Optimized frames have no names without a map, and the interpreter's are in node's file.
        optimized = [at for at, name in enumerate(stack["frames"]) if name is None]
        if len(optimized) == 15:
            assert not stack["truncated"] and optimized[-1] - optimized[0] == 2 * 14, stack
            found += stack["samples"]
    assert found >= 20
