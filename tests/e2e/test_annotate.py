"""memtrace annotate, against objdump, llvm-symbolizer, report and counts known by construction."""
import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

import debug_info
import objdump
from harness import ROOT, checked_report, output_of, tool_output
from live import FAULTS
from perfdata import MEMORY_FIELDS, Event, Recording

PID, BASE = 10, 0x10000000
MAGENTA, RED, GREEN = "\033[35m", "\033[31m", "\033[32m"
L1_HIT, RAM_HIT, STORE = 0x10268100142, 0x11a50101042, 0x1e05080144
X87 = [stem + form for stem in ("fsub", "fsubr", "fdiv", "fdivr")
       for form in (" %st,%st(1)", " %st(1),%st", "p %st,%st(1)", "l (%rax)")]


@pytest.fixture(scope="module")
def program(build):
    def built(*flags):
        twin = build("annotated.c", "-g", "-DTWIN", "-c", *flags)
        return build("annotated.c", "-g", twin, *flags)

    return built


@pytest.fixture(scope="module")
def stored(memtrace, program, tmp_path_factory):
    """A store of every fault of a program that is gone, and what its live run said."""
    folder = tmp_path_factory.mktemp("stored")
    copy = shutil.copy(program(), folder)
    live = functions(memtrace, *FAULTS, "-o", folder / "store.db", "--", copy)
    os.unlink(copy)
    return SimpleNamespace(path=folder / "store.db", live=live)


def functions(memtrace, *args, **options):
    result = json.loads(memtrace.run("annotate", "--format", "json", *args, **options).stdout)
    assert result["schema"] == 1
    for function in result["functions"]:
        for total in ("samples", "period"):
            assert function[total] == sum(line[total] for line in function["lines"])
    return result["functions"]


def lines_of(memtrace, *args, **options):
    (function,) = functions(memtrace, *args, **options)
    return function["lines"]


def text_of(memtrace, *args, **options):
    return memtrace.run("annotate", *args, **options).stdout


def recording_over(path, *events):
    """A recording, and the address in it of one of the binary's."""
    recording, bias = Recording(*events), objdump.code_bias(path)
    recording.mmap(PID, BASE, 1 << 24, str(path), build_id=debug_info.build_id(path))
    return recording, lambda address: BASE + address - bias


def sampling(path, name, folder):
    return debug_info.recording_of(path, [objdump.symbol(path, name).address], folder / "perf.data")


@pytest.mark.real_cpu("it runs binutils on files of its own")
def test_all_of_libc_decodes_as_objdump_does(memtrace, tmp_path):
    libc = Path(output_of("gcc", "-print-file-name=libc.so.6").strip()).resolve()
    frames = tool_output("objdump", "--dwarf=frames-interp,no-follow-links", libc)
    spans = [range(int(start, 16), int(end, 16))
             for start, end in re.findall(r" FDE .* pc=(\w+)\.\.(\w+)", frames)]
    theirs = objdump.disassemble(libc)
    stubs = objdump.disassemble(libc, "--section=.plt", "--section=.plt.got")
    spans = [span for span in spans if span.start not in stubs]
    # Under a build id of its own, it has no debug file here, whether one is installed or not.
    copy = tmp_path / "libc.so.6"
    copy.write_bytes(libc.read_bytes().replace(bytes.fromhex(debug_info.build_id(libc)), bytes(20)))
    tool_output("objcopy", "--remove-section=.gnu_debuglink", copy)
    debug_info.recording_of(copy, [next(at for at in span if at in theirs) for span in spans],
                            tmp_path / "perf.data")
    text = text_of(memtrace, "-i", tmp_path / "perf.data", "--limit", 0, "--full-addresses")
    ours = {int(address, 16): insn
            for address, insn in re.findall(r"^[ \d.]* ([0-9a-f]+):  (.+)$", text, re.M)}
    assert len(spans) > 3000 and "Only the sampled" not in text and "(bad)" not in text
    assert ours.keys() - theirs.keys() == set()
    assert {at for span in spans for at in span if at in theirs} - ours.keys() == set()

    def target(insn):
        found = re.search(r"(?:# |^(?:j\w+|call|xbegin) +)([0-9a-f]+)\b(?: <|$)", insn)
        return found and found.group(1)

    assert [(ours[at], theirs[at]) for at in ours if target(ours[at]) != target(theirs[at])] == []
    jumps = [at for at in ours if theirs[at].startswith("j")]
    assert all(ours[at].split()[0] == theirs[at].split()[0] for at in jumps)


def test_each_line_has_its_faults_and_its_data(stored):
    (touch,) = [function for function in stored.live if function["symbol"] == "touch"]
    assert touch is stored.live[0] and (touch["dso"], touch["event"]) == ("annotated", "faults")
    assert [(line["srcline"], line["samples"], line["period"], line["percent"], line["variable"])
            for line in touch["lines"] if line["samples"]] == [
        (debug_info.marked("annotated.c", "fresh"), 150, 150, 75, "[anon]"),
        (debug_info.marked("annotated.c", "shelf"), 50, 50, 25, "shelf")]
    assert all(line["ipc"] is line["cycles"] is line["mem"] is None for line in touch["lines"])


def test_a_store_annotates_without_the_program(memtrace, stored):
    assert functions(memtrace, "-i", stored.path) == stored.live
    text = text_of(memtrace, stored.path, "touch")
    assert re.search(debug_info.marked("annotated.c", "fresh") + r"  fresh\[page \* PAGE\] = 1;.*\n"
                     r"(.*\n)*? +75\.00 +\w+:  movb \$0x1,.*\[anon\][ \n]", text)
    assert "call never_sampled" in text and "IPC" not in text and "Cycle" not in text
    assert "annotated.c:" not in text_of(memtrace, stored.path, "touch", "--no-source")


def test_a_store_of_the_first_release_annotates(memtrace):
    assert_sums(memtrace, ROOT / "tests/fixtures/format-1.db")


def assert_sums(memtrace, path, *filters):
    report = checked_report(memtrace.run("report", "-i", path, "-s", "symbol,dso", "--format",
                                         "json", *filters).stdout)
    rows = Counter((event["name"], row["symbol"], row["dso"], row["samples"], row["period"],
                    round(row["overhead"], 4))
                   for event in report["events"] for row in event["rows"])
    found = Counter((function["event"], function["symbol"], function["dso"], function["samples"],
                     function["period"], round(function["overhead"], 4))
                    for function in functions(memtrace, "-i", path, *filters)
                    if function["samples"])
    assert rows and found == rows


def test_lines_add_up_to_the_rows_of_a_real_program(memtrace, tmp_path):
    work = "my %h = map { $_ => 1 } 1..20000; for (sort keys %h) { $n += $h{$_} }"
    memtrace.run("record", "-e", "stall,faults", "-o", tmp_path / "perl.db", "--", "sh", "-c",
                 f"perl -e '{work}'; true")
    assert_sums(memtrace, tmp_path / "perl.db")
    assert_sums(memtrace, tmp_path / "perl.db", "--comms", "sh")


@pytest.mark.parametrize("name", ["mem/intel-skylake-load-latency.data",
                                  "format/callchain-3.8.data", "format/aarch64-4.0.data"])
def test_lines_add_up_without_the_binaries(memtrace, name):
    if not os.getenv("MEMTRACE_CORPUS"):
        pytest.skip("MEMTRACE_CORPUS is not set")
    assert_sums(memtrace, Path(os.getenv("MEMTRACE_CORPUS"), name))


@pytest.mark.parametrize("flags, names", [
    ((), ["call never_sampled", "call abort@plt", "# pair+0x4", "# pair", "# shelf"]),
    (("-fno-plt",), ["# abort@got"]),
    (("-fno-pie", "-no-pie"), ["call abort@plt", "# pair+0x4"]),
    (("-m32", "-fno-pie", "-no-pie"), ["call abort@plt", "# pair+0x4"]),
])
def test_targets_data_and_source_lines_have_their_names(memtrace, program, tmp_path, flags, names):
    path = program(*flags, "-fno-reorder-blocks-and-partition")
    lines = lines_of(memtrace, "-i", sampling(path, "touch", tmp_path))
    theirs = objdump.function(path, "touch")
    assert [f"touch+{line['offset']:#x}" for line in lines] == list(theirs)
    assert all(any(line["text"].endswith(name) for line in lines) for name in names)
    for line, instruction in zip(lines, theirs.values()):
        if jump := re.match(r"j\w+ +\w+ <(touch\+\w+)>", instruction.text):
            assert line["text"] == f"{instruction.mnemonic} {jump.group(1)}"
    addresses = [int(line["address"], 16) for line in lines]
    assert [line["srcline"] for line in lines] == [
        srcline for _, srcline, _ in debug_info.llvm(path, addresses)]


def test_only_compiled_code_is_said_to_lack_debug_information(memtrace, program, tmp_path):
    path = program("-g0")
    stub = int(re.search(r"^(\w+) <abort@plt>:", tool_output("objdump", "-d", path), re.M)[1], 16)
    data = debug_info.recording_of(path, [stub, objdump.symbol(path, "touch").address],
                                   tmp_path / "perf.data")
    assert {each["symbol"]: "with -g" in str(each["notes"])
            for each in functions(memtrace, "-i", data)} == {"abort@plt": False, "touch": True}


def test_intel_syntax(memtrace, stored):
    texts = [line["text"] for line in lines_of(memtrace, stored.path, "touch", "-M", "Intel")]
    assert any(re.fullmatch(r"mov byte ptr \[r\w+.*\],0x1", text) for text in texts)
    assert not any("%" in text for text in texts)


def test_a_sample_inside_an_instruction_gets_a_line_of_its_own(memtrace, program, tmp_path):
    start = objdump.symbol(program(), "touch").address
    debug_info.recording_of(program(), [start, start + 1], tmp_path / "perf.data")
    lines = lines_of(memtrace, "-i", tmp_path / "perf.data")
    assert [(line["offset"], line["samples"]) for line in lines[:2]] == [(0, 1), (1, 1)]
    assert len(lines) == len(objdump.function(program(), "touch")) + 1


@pytest.fixture(scope="module")
def measured(program, tmp_path_factory):
    """Three instructions that have 94.8, 5 and 0.2 percent of the loads' latency, and a fourth."""
    loads, stores = (Event(name, MEMORY_FIELDS, type=4) for name in ("loads", "stores"))
    recording, mapped = recording_over(program(), loads, stores)
    recording.mmap(PID, 0x7000, 0x1000, "[heap]", prot="rw-")
    ips = [mapped(insn.address) for insn in objdump.function(program(), "touch").values()]
    for event, ip, period, weight, source in [
            *[(loads, ips[0], 10, 300, RAM_HIT)] * 3, (loads, ips[0], 7, 48, L1_HIT),
            (loads, ips[1], 500, 50, L1_HIT), (loads, ips[2], 3, 2, L1_HIT),
            *[(stores, ips[3], 1, 0, STORE)] * 99, (stores, ips[4], 1, 0, STORE)]:
        recording.sample(event, pid=PID, ip=ip, addr=0x7008, period=period, weight=weight,
                         data_src=source)
    return recording.write(tmp_path_factory.mktemp("measured") / "perf.data")


@pytest.mark.parametrize("option, figures", [
    ((), ["94.80", "5.00", "0.20", "99.00", "1.00"]),
    (("-n",), ["4", "1", "1", "99", "1"]),
    (("--show-total-period",), ["37", "500", "3", "99", "1"])])
def test_each_event_has_a_column(memtrace, measured, option, figures):
    lines = text_of(memtrace, "-i", measured, "--no-source", *option).splitlines()
    at = next(number for number, line in enumerate(lines) if "Offset" in line)
    header, rows = lines[at], lines[at + 1:]
    assert header.split() == "# loads stores Offset Instruction Op Data Level Latency".split()
    ends = [header.index(name) + len(name) for name in ("loads", "stores")]
    assert [row[:ends[0]].strip() for row in rows[:5]] == [*figures[:3], "", ""]
    assert [row[ends[0]:ends[1]].strip() for row in rows[:5]] == ["", "", "", *figures[3:]]
    assert re.search(r"load +\[heap\] +.*RAM hit \(75%\) +237\.0$", rows[0])
    assert re.search(r"store +\[heap\] +L1 hit$", rows[3])


def test_csv_has_what_json_has(memtrace, measured):
    rows = list(csv.DictReader(io.StringIO(text_of(memtrace, "-i", measured, "--format", "csv"))))
    assert [(row["event"], row["offset"], row["text"], row["period"]) for row in rows] == [
        (function["event"], str(line["offset"]), line["text"], str(line["period"]))
        for function in functions(memtrace, "-i", measured) for line in function["lines"]]


def on_a_terminal(memtrace, *args, **environment):
    ours, theirs = pty.openpty()
    with subprocess.Popen(memtrace.command("annotate", *args), stdout=theirs,
                          env={"TERM": "xterm", **environment}), open(ours, "rb") as screen:
        os.close(theirs)
        data = b""
        try:
            while more := screen.read1():
                data += more
        except OSError:
            pass
    assert b"Offset" in data
    return data.decode()


def test_colours(memtrace, measured):
    text = text_of(memtrace, "-i", measured, "--no-source", "--color", "always")
    rows = [line for line in text.splitlines() if not line.startswith("#")]
    assert all(re.search(re.escape(MAGENTA) + "[0-9a-f]+:\033", row) for row in rows)
    assert [(RED in row, GREEN in row) for row in rows[:6]] == [
        (True, False), (True, False), (False, False), (True, False), (False, True), (False, False)]
    assert re.sub(r"\033\[\d+m", "", text) == text_of(memtrace, "-i", measured, "--no-source")
    assert MAGENTA in on_a_terminal(memtrace, "-i", measured)
    assert "\033" not in on_a_terminal(memtrace, "-i", measured, NO_COLOR="1")
    assert "\033" not in on_a_terminal(memtrace, "-i", measured, "--color", "never")


def test_the_hottest_functions_come_first(memtrace, stored):
    titles = re.findall(r"^# (\S+) in .*?: (\d+) samples?,", text_of(memtrace, stored.path), re.M)
    assert titles == [(each["symbol"], str(each["samples"])) for each in stored.live[:5]]
    assert [int(count) for _, count in titles] == sorted(
        (function["samples"] for function in stored.live), reverse=True)[:5]
    assert f"# {len(stored.live) - 5} more functions" in text_of(memtrace, stored.path)
    for limit in (("--limit", 1), ("--percent-limit", 50), ("--symbols", "touch")):
        assert functions(memtrace, stored.path, *limit) == stored.live[:1]


def test_an_ambiguous_name_lists_its_candidates(memtrace, program, tmp_path):
    starts = [symbol.address for symbol in objdump.symbols(program())["twin"]]
    path = debug_info.recording_of(program(), [*starts, starts[1]], tmp_path / "perf.data")
    result = memtrace.run("annotate", "-i", path, "twin", status=1)
    assert not result.stdout and "'twin' names 2 functions" in result.stderr
    assert re.findall(r"([\d.]+)%  (\S+)  twin in annotated", result.stderr) == [
        ("66.67", f"annotated+{starts[1]:#x}"), ("33.33", f"annotated+{starts[0]:#x}")]
    for start, count in zip(starts, (1, 2)):
        first = lines_of(memtrace, "-i", path, f"annotated+{start:#x}")[0]
        assert (first["address"], first["samples"]) == (hex(start), count)


def test_the_kernel_s_functions_come_second(memtrace, program, tmp_path):
    text = 0xffffffff81000000
    recording, mapped = recording_over(program())
    recording.kernel(text)
    for ip in (mapped(objdump.symbol(program(), "touch").address), text + 0x108, text + 0x210):
        recording.sample(pid=PID, ip=ip)
    (tmp_path / "list").write_text("".join(
        f"{text + 0x100 * at:x} T {name}\n" for at, name in enumerate(("_text", "touch", "own"))))
    inputs = (recording.write(tmp_path / "perf.data"), "--kallsyms", tmp_path / "list")
    assert functions(memtrace, *inputs, "touch")[0]["dso"] == "annotated"
    for *typed, offset in (("[k] touch", 8), ("own", 16),
                           ("touch", "--dsos", "[kernel.kallsyms]", 8)):
        assert [(line["offset"], line["text"], line["samples"])
                for line in lines_of(memtrace, *inputs, *typed)] == [(offset, None, 1)]


def test_a_function_goes_by_all_its_spellings(memtrace, build, tmp_path):
    path = build("mangled.cc", compiler="g++")
    mangled = next(name for name in objdump.symbols(path) if re.match(r"_ZN.*fill", name))
    data = sampling(path, mangled, tmp_path)
    (function,) = functions(memtrace, "-i", data)
    name = function["symbol"]
    for typed in (name, mangled, f"[.] {name}+0x4\r\n", "fill", "Basket<char>::fill",
                  "Basket::fill", f"{mangled}+0x4", "fill(char*)"):
        assert functions(memtrace, "-i", data, typed) == [function]
    for typed in ("Basket", "ill", "fill(int)", "Basket<int>::fill"):
        memtrace.run("annotate", "-i", data, typed, status=1)


@pytest.fixture(scope="module")
def assembled(tmp_path_factory):
    """A recording of functions that are named as by g++ and Go, and of one with no name."""
    folder = tmp_path_factory.mktemp("assembled")
    bodies = {"_Z5parsei": "jne _Z5parsei.cold; call _Z5parsei; jmp _Z5parsei",
              "_Z5parsei.cold": "jmp _Z5parsei+2",
              "main.main": "; ".join(X87), "main.(*T).Walk": "ret", "a/b.Sum[go.shape.int]": "ret",
              ".Lnameless": "nop; 1: mov -0x8000(%rip),%eax; jmp 1b"}
    (folder / "a.s").write_text("".join(
        f'.p2align 6; .type "{name}", @function; "{name}": .cfi_startproc; {body}; .cfi_endproc\n'
        f'.size "{name}", . - "{name}"\n' for name, body in bodies.items()))
    tool_output("gcc", "-shared", "-nostdlib", "-Wl,--build-id", "-o", folder / "a.so",
                folder / "a.s")
    start = objdump.symbol(folder / "a.so", "_Z5parsei").address
    starts = [start + 64 * at for at in range(len(bodies))]
    path = debug_info.recording_of(folder / "a.so", starts, folder / "perf.data")
    return path, [f"a.so+{start:#x}" for start in starts]


@pytest.mark.real_cpu("it compiles a file of its own")
def test_a_go_function_goes_by_its_last_names(memtrace, assembled):
    for typed, name in (("main", "main.main"), ("Walk", "main.(*T).Walk"),
                        ("(*T).Walk", "main.(*T).Walk"), ("b.Sum", "a/b.Sum[go.shape.int]")):
        assert [each["symbol"] for each in functions(memtrace, assembled[0], typed)] == [name]


@pytest.mark.real_cpu("it compiles a file of its own")
def test_a_target_tells_its_function_from_a_namesake(memtrace, assembled):
    path, (hot, cold, *_, nameless) = assembled
    assert [line["text"] for line in lines_of(memtrace, path, hot)] == [
        f"jne parse ({cold})", "call parse", "jmp parse+0x0"]
    _, load, jump = lines_of(memtrace, path, nameless)
    assert jump["text"] == f"jmp {nameless}+0x1"
    assert load["text"].endswith(f"# a.so{int(jump['address'], 16) - 0x8000:#x}")
    candidates = memtrace.run("annotate", path, "parse", status=1).stderr
    assert f"{hot}  parse(int) in" in candidates
    assert f"{cold}  parse(int) [clone .cold] in" in candidates


@pytest.mark.real_cpu("it compiles a file of its own")
def test_x87_subtracts_and_divides_in_the_assembler_s_order(memtrace, assembled):
    assert [line["text"].split()[0] for line in lines_of(memtrace, assembled[0], "main.main")] == [
        instruction.split()[0] for instruction in X87]


@pytest.mark.parametrize("arguments, status, words", [
    ("tuoch", 1, "no function 'tuoch' has samples; did you mean 'touch'?"),
    ("never_sampled", 1, "no function 'never_sampled' has samples"),
    ("touch main", 2, "takes one function"),
    ("-M motorola", 2, "att or intel"),
    ("-n --show-total-period", 2, "only one of"),
    ("--format pprof", 2, "no pprof form"),
    ("--source-path /nowhere", 1, "/nowhere: No such file"),
    ("-d 1", 2, "--duration is for a live run"),
    ("-- true", 2, "a file (-i) or a target"),
    ("--tui --format json", 2, "--tui prints nothing"),
])
def test_mistakes(memtrace, stored, arguments, status, words):
    assert words in memtrace.run("annotate", "-i", stored.path, *arguments.split(),
                                 status=status).stderr
