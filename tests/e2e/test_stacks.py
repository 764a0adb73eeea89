"""Unwinding in user space. Page faults are exact, so every stack is known by construction."""
import re
import shlex
import shutil
import socket
from collections import Counter
from pathlib import Path

import pytest

from actors import catch_up
from containers import engine_fixture  # noqa: F401
from harness import TIMEOUT, Spawner, checked_report, rows
from live import FAULTS, Live

START = r"main( [^[ ]+){1,4}"
VIEW = ("-g", "-s", "comm,dso,symbol_daddr")
OWN_PAGE = re.compile("0x0*60000[0-3]..")
# As in stacks_shapes.c: so many faults of each `fill` may come before BPF has their rules.
COLD = 50
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
FRAME_POINTERS = (*NO_TABLES, "-fno-omit-frame-pointer")
BUILDS = {
    "gcc": ("gcc",),
    "unoptimized": ("gcc", "-O0"),
    "branch-protected": ("gcc", "-fcf-protection", "-Wl,-z,ibtplt"),
    "clang-lld": ("clang", "-fuse-ld=lld"),
    "mold": ("gcc", "-fuse-ld=mold"),
    "static": ("gcc", "-static", "-Wl,--no-eh-frame-hdr"),
    "32-bit": ("gcc", "-m32"),
    "musl": ("gcc", "-specs", "/usr/lib/x86_64-linux-musl/musl-gcc.specs"),
    "debug-frame": ("gcc", "-g", "-gz", *NO_TABLES),
    "frame-pointers": ("gcc", *FRAME_POINTERS),
    "frame-pointers-stripped": ("clang", *FRAME_POINTERS, "-momit-leaf-frame-pointer", "-s"),
    "nothing": ("gcc", *NO_TABLES),
}
LIBCS = ("gcc", "32-bit", "musl")
DEAD_ENDS = ("gcc", "frame-pointers", "frame-pointers-stripped", "nothing")
DAMAGES = {
    "unknown step": ["-DDAMAGE=.cfi_escape 0x3f"],
    "missing push": ["-DDAMAGE=.cfi_adjust_cfa_offset -8"],
    "no frame": ["-DDAMAGE=.cfi_def_cfa_offset 0"],
    "hopeless": ["-DDAMAGE=.cfi_adjust_cfa_offset -8", "-DOBSCURE"],
}
# Machine code that calls its argument, and whether it tells where its own caller is.
GENERATED = {
    # push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
    "frame pointer": (["554889e5ffd75dc3"], True),
    # As HotSpot's: push %rbp; sub $16,%rsp; call *%rdi; add $16,%rsp; pop %rbp; ret
    "saved bp": (["554883ec10ffd74883c4105dc3"], True),
    # As CPython's: sub $8,%rsp; call *%rdi; add $8,%rsp; ret
    "trampoline": (["4883ec08ffd74883c408c3"], True),
    # The same, and then with a frame of 24 bytes.
    "rewritten": (["4883ec08ffd74883c408c3", "4883ec18ffd74883c418c3"], True),
    # push %rax; call *%rdi; push $8; pop %rcx; add %rcx,%rsp; ret
    "obscure": (["50ffd76a08594801ccc3"], False),
}


def built(build, source, variant, *more):
    compiler, *flags = BUILDS[variant]
    return build(source, *flags, *more, compiler=compiler)


def stacks_in(event, **wanted):
    """Samples by their callers, innermost first, and then the reason if they are cut short."""
    counts = Counter()
    for row in rows(event, **wanted):
        for stack in row["callers"]:
            cut = [f"[{stack['truncated']}]"] if stack["truncated"] else []
            counts[" ".join([name or "?" for name in stack["frames"]] + cut)] += stack["samples"]
    return counts


def by_pattern(stacks, *patterns):
    """The samples of each pattern. Every stack must match one."""
    counts = [0] * len(patterns)
    for stack, count in stacks.items():
        matching = [i for i, pattern in enumerate(patterns) if re.fullmatch(pattern, stack)]
        assert matching, stack
        counts[matching[0]] += count
    return counts


def serve_pauses(line, profiler):
    """See stacks_pause.h. Anything but a newline ends it."""
    line.settimeout(TIMEOUT)
    while line.recv(1) == b"\n":
        catch_up(profiler)
        line.send(b"\n")


class Runs:
    """Commands that one memtrace follows in turn, each as a short-lived child of a shell."""

    def __init__(self, memtrace, folder, commands):
        self.comms = {key: f"run{number}" for number, key in enumerate(commands)}
        script = []
        for key, (program, *arguments) in commands.items():
            link = folder / self.comms[key]
            link.symlink_to(program)
            script.append(shlex.join(map(str, (link, *arguments))))
        ours, theirs = socket.socketpair()
        spawn = Spawner()
        with ours, theirs, open(folder / "report", "w") as report:
            try:
                process = spawn(*memtrace.command("--format", "json", *FAULTS, *VIEW, "--", "sh",
                                                  "-c", "; ".join(script) + "; printf . >&0"),
                                stdin=theirs, stdout=report)
                serve_pauses(ours, process)
                assert process.wait(TIMEOUT) == 0
            finally:
                spawn.kill_all()
        (self.event,) = checked_report((folder / "report").read_text())["events"]

    def stacks(self, *key):
        """Those of the faults in the workload's own page."""
        return stacks_in(self.event, comm=self.comms[key], symbol_daddr=OWN_PAGE)


@pytest.fixture(scope="module")
def shapes(build):
    return build("stacks_shapes.c", "-DPLUGINS")


@pytest.fixture(scope="module")
def runs(memtrace, build, shapes, tmp_path_factory):
    def plugins(*builds):
        return [shapes, "plugins", *(build("stacks_plugin.S", "-shared", *it) for it in builds)]

    omitting, keeping = (build("stacks_shapes.c", "-DPLUGINS", "-no-pie", flag)
                         for flag in ("-fomit-frame-pointer", "-fno-omit-frame-pointer"))
    return Runs(memtrace, tmp_path_factory.mktemp("runs"), {
        **{(name,): [shapes, name]
           for name in ("two_callers", "recursion", "children", "contexts", "one_wide")},
        **{(name, variant): [built(build, "stacks_shapes.c", variant, "-rdynamic"), name]
           for name, variants in (("signals", LIBCS), ("threads", LIBCS), ("dead_end", DEAD_ENDS))
           for variant in variants},
        **{("damage", name): plugins(["-DFRAME=24", *flags]) for name, flags in DAMAGES.items()},
        **{("generated", name): [keeping, "generated", *codes]
           for name, (codes, _) in GENERATED.items()},
        ("plugins",): plugins(*2 * (["-DFRAME=24"], ["-DFRAME=56"])),
        ("unlike plugins",): plugins(["-DFRAME=24"], ["-DFRAME=56", "-DDAMAGE=nop"]),
        **{(name,): [omitting, name, keeping] for name in ("then_exec", "reused_pid")},
    })


@pytest.fixture(scope="module")
def steps(memtrace, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    return folder, Runs(memtrace, folder, {
        (variant,): [built(build, "stacks_stepped.c", variant), folder / variant]
        for variant in BUILDS})


def test_faults_in_memset_split_exactly_between_its_callers(runs):
    assert by_pattern(runs.stacks("two_callers"),
                      r"fill first two_callers main \S+ __libc_start_main _start",
                      r"fill second two_callers main \S+ __libc_start_main _start") == [300, 700]
    assert runs.stacks("two_callers") <= stacks_in(runs.event, dso="libc.so.6")


@pytest.mark.parametrize("variant", BUILDS)
def test_a_stack_is_whole_at_every_instruction(steps, variant):
    """Prologues, epilogues, realigned stacks, cold parts, PLTs, lazy binding and the vDSO."""
    folder, runs = steps
    stacks = runs.stacks(variant)
    wanted = Counter(map(int, (folder / variant).read_text().split()))
    cut = Counter({stack: count for stack, count in stacks.items() if stack.endswith("]")})
    # Without tables, a few instructions that realign the stack do not tell where the caller's is.
    assert cut.total() <= (12 if variant in ("frame-pointers", "nothing") else 0), cut
    assert all(re.fullmatch(r"\S+ realigns( stepped)? \[no_rule\]", stack) for stack in cut)
    stacks -= cut
    base = min(len(stack.split()) for stack in stacks)
    found = Counter()
    for stack, count in stacks.items():
        found[len(stack.split()) - base] += count
        assert "stripped" in variant or re.search(f" stepped {START}$", stack)
    assert found <= wanted and found.total() + cut.total() == wanted.total() > 500


@pytest.mark.parametrize("variant", LIBCS)
def test_signal_frames_nested_and_on_another_stack(runs, variant):
    raising = r"( \S+){2,4}"
    nested, aside, early = by_pattern(
        runs.stacks("signals", variant),
        f"fill first on_signal{raising} on_signal{raising} signals {START}",
        f"fill second on_informed_signal{raising} signals {START}",
        r"fill second on_informed_signal \S+ \S+ \[unreadable\]")
    # A copy is of one stack, so the way to the other opens only once BPF has the handler's rules.
    assert nested == 300 and aside + early == 700 and early <= COLD


@pytest.mark.parametrize("variant", LIBCS)
def test_a_thread_is_complete_at_its_entry(runs, variant):
    assert by_pattern(runs.stacks("threads", variant), r"fill first in_thread \S+ [^[ ]+") == [900]


def test_recursion_is_marked_past_the_limit(runs):
    assert by_pattern(runs.stacks("recursion"), f"fill first( descend){{200}} recursion {START}",
                      r"fill second( descend){254} \[too_deep\]") == [300, 700]


def test_one_frame_that_is_larger_than_a_copy_cuts_no_stack(runs):
    assert by_pattern(runs.stacks("one_wide"), f"fill first one_wide {START}") == [300]


def test_children_of_fork_and_vfork(runs):
    assert by_pattern(runs.stacks("children"), f"fill first children {START}",
                      f"fill second children {START}") == [300, 700]


def test_a_context_is_complete_at_its_function(runs):
    assert by_pattern(runs.stacks("contexts"), r"fill first [^[ ]+") == [300]


@pytest.mark.parametrize("variant", DEAD_ENDS)
def test_a_call_that_never_returns(runs, variant):
    assert by_pattern(runs.stacks("dead_end", variant),
                      f"fill first never_returns dead_end {START}") == [300]


def test_the_loader_is_complete_at_its_entry(runs):
    """Before most of these, the same CPU has walked a stack that ended on a guess."""
    stacks = stacks_in(runs.event, dso=re.compile("ld-linux.*"))
    assert stacks.total() > 100 and not [stack for stack in stacks if "[no_rule]" in stack]


def test_rules_do_not_outlive_an_exec_or_a_pid(runs):
    assert by_pattern(runs.stacks("then_exec"), f"fill first then_exec {START}") == [300]
    # `then_exec` becomes one of these, and `reused_pid` starts both.
    stacks = stacks_in(runs.event, comm=re.compile("stacks_shapes|exe"), symbol_daddr=OWN_PAGE)
    assert by_pattern(stacks, f"fill first two_callers {START}",
                      f"fill second two_callers {START}") == [3 * 300, 3 * 700]


def test_a_library_in_the_place_of_another_never_has_its_callers(runs):
    whole, cut = by_pattern(runs.stacks("plugins"), f"fill (first|second) relay plugins {START}",
                            r"fill (first|second) relay \[no_rule\]")
    assert whole + cut == 2000 and cut <= 3 * COLD


def test_a_library_in_the_place_of_another_is_whole_where_their_calls_differ(runs):
    assert by_pattern(runs.stacks("unlike plugins"), f"fill first relay plugins {START}",
                      f"fill second relay plugins {START}") == [300, 700]


@pytest.mark.parametrize("name", DAMAGES)
def test_a_damaged_entry_gives_no_false_caller(runs, name):
    rest = r"\[no_rule\]" if name in ("no frame", "hopeless") else f"plugins {START}"
    assert by_pattern(runs.stacks("damage", name), f"fill first relay {rest}") == [300]


@pytest.mark.parametrize("name", GENERATED)
def test_generated_code_is_not_left_by_the_frame_pointer_of_its_caller(runs, name):
    codes, tells = GENERATED[name]
    rest = f"generated {START}" if tells else r"\[no_rule\]"
    assert by_pattern(runs.stacks("generated", name),
                      rf"fill first \S+ {rest}") == [300 * len(codes)]


def test_a_deep_stack_warms_up_in_a_container_with_its_file_gone(memtrace, spawn, engine, shapes):
    """Each pause lets BPF past one more frame that is larger than a copy."""
    root = engine.rootfs({"/bin/shapes": shapes})
    ours, theirs = socket.socketpair()
    with ours, theirs:
        container = engine.ready(root, "sh", "-c", "shapes wide; printf . >&0", stdin=theirs)
        (root / "bin/shapes").unlink()
        shutil.copy(root / "bin/busybox", root / "bin/shapes")
        (pid,) = Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text().split()
        live = Live(memtrace, spawn, "-p", pid, *FAULTS, *VIEW)
        ours.send(b"\n")
        serve_pauses(ours, live)
    whole, cut = by_pattern(stacks_in(live.event(), symbol_daddr=OWN_PAGE),
                            f"fill warm_up wide_inner wide_middle wide {START}",
                            r"fill warm_up wide_inner( wide_middle( wide)?)? \[unreadable\]")
    assert whole + cut == 4 * (COLD + 1) and whole > COLD and cut
