"""A pointer chase in Node.js and in Java has its own function on top."""
import re
from pathlib import Path

import pytest

from harness import WORKLOADS, all_samples, output_of, rows
from live import STALL

pytestmark = [pytest.mark.real_cpu, pytest.mark.quiet("the chase must have most of the samples")]
KEYS = ("-s", "symbol,caller,op,pid")
AT_EXIT = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
# With -Xbatch, the chase does not run interpreted while its compiler waits for a CPU.
OWN_FRAMES = ("-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Chase::chase")
# Well over the set-up, which is slow if a hypervisor has to provide its pages.
MILLISECONDS = 1500
JAVA_CHASE = "int Chase.chase(int[], int)"


@pytest.fixture(scope="module", name="java")
def java_fixture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    output_of("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, WORKLOADS / "Chase.java")
    return ("java", "-cp", folder, *OWN_FRAMES)


def top_of(report):
    """The top row. It also clears away the runtime's map."""
    (event,) = report["events"]
    top = event["rows"][0]
    Path(f"/tmp/perf-{top['pid']}.map").unlink(missing_ok=True)
    assert top["op"] == "load"
    return top


def test_node(memtrace, tmp_path):
    script = WORKLOADS / "chase.js"
    report = memtrace.report(*STALL, "-g", *KEYS, "--", "node", "--perf-basic-prof", script,
                             MILLISECONDS, cwd=tmp_path)
    top = top_of(report)
    assert top["symbol"] == f"chase ({script}:2:15)"
    (event,) = report["events"]
    own = rows(event, symbol=top["symbol"])
    assert sum(row["samples"] for row in own) > all_samples(event) / 3
    # Until it is compiled, the caller is the interpreter.
    assert re.match(r"drive \(|Builtins?[_:]Interpreter", top["caller"])


def test_node_without_a_map(memtrace):
    report = memtrace.report(*STALL, "--", "node", WORKLOADS / "chase.js", 100)
    assert any("start node with --perf-basic-prof" in note for note in report["notes"])


def test_java_with_a_map_at_its_exit(memtrace, java):
    report = memtrace.report(*STALL, "-g", *KEYS, "--", *java, *AT_EXIT,
                             "-XX:+PreserveFramePointer", "Chase", MILLISECONDS)
    top = top_of(report)
    assert top["symbol"] == JAVA_CHASE
    assert top["caller"] in ("int Chase.drive(int[], long)", "Interpreter")
    assert not [note for note in report["notes"] if "surest with" in note]


def test_java_gets_a_map_by_the_command_in_the_note(memtrace, spawn, java):
    process = spawn.ready(*java, "Chase", 100000, "say")
    notes = memtrace.report(*STALL, "-g", "-p", process.pid, "-d", 0.3)["notes"]
    assert any("surest with -XX:+PreserveFramePointer" in note for note in notes)
    (command,) = re.findall(r"`(jcmd .*?)`", "\n".join(notes))
    assert command == f"jcmd {process.pid} Compiler.perfmap"
    output_of(*command.split())
    report = memtrace.report(*STALL, "-s", "symbol,op,pid", "-p", process.pid, "-d", 0.3)
    assert top_of(report)["symbol"] == JAVA_CHASE
