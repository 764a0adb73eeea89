"""Unwinding in user space. Page faults are exact, so every stack is known by construction."""
import re
from collections import Counter

import pytest

from harness import output_of, rows
from live import FAULTS

START = r"main( [^[ ]+){1,4}"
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
    "musl": ("musl-gcc",),
    "debug-frame": ("gcc", "-g", "-gz", *NO_TABLES),
    "frame-pointers": ("gcc", *FRAME_POINTERS),
    "frame-pointers-stripped": ("clang", *FRAME_POINTERS, "-momit-leaf-frame-pointer", "-s"),
    "nothing": ("gcc", *NO_TABLES),
}


def built(build, source, variant, *more):
    compiler, *flags = BUILDS[variant]
    return build(source, *flags, *more, compiler=compiler)


@pytest.fixture(scope="module")
def shapes(build):
    return build("stacks_shapes.c", "-DPLUGINS")


def stacks_in(event, **wanted):
    """Samples by their callers, innermost first, and then the reason if they are cut short."""
    counts = Counter()
    for row in rows(event, **wanted):
        for stack in row["callers"]:
            cut = [f"[{stack['truncated']}]"] if stack["truncated"] else []
            counts[" ".join([name or "?" for name in stack["frames"]] + cut)] += stack["samples"]
    return counts


def stacks_of(memtrace, *command):
    """Those of the faults in the workload's own page."""
    event = memtrace.event(*FAULTS, "-g", "-s", "symbol_daddr", "--", *command)
    return stacks_in(event, symbol_daddr=re.compile("0x0*60000[0-3].."))


def by_pattern(stacks, *patterns):
    """The samples of each pattern. Every stack must match one."""
    counts = [0] * len(patterns)
    for stack, count in stacks.items():
        matching = [i for i, pattern in enumerate(patterns) if re.fullmatch(pattern, stack)]
        assert matching, stack
        counts[matching[0]] += count
    return counts


def test_faults_in_memset_split_exactly_between_its_callers(memtrace, shapes):
    assert by_pattern(stacks_of(memtrace, shapes, "two_callers"),
                      r"fill first two_callers main \S+ __libc_start_main _start",
                      r"fill second two_callers main \S+ __libc_start_main _start") == [300, 700]


@pytest.mark.parametrize("variant", BUILDS)
def test_a_stack_is_whole_at_every_instruction(memtrace, build, tmp_path, variant):
    """Prologues, epilogues, realigned stacks, cold parts, PLTs, lazy binding and the vDSO."""
    program = built(build, "stacks_stepped.c", variant)
    stacks = stacks_of(memtrace, program, tmp_path / "depths")
    wanted = Counter(map(int, (tmp_path / "depths").read_text().split()))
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


@pytest.mark.parametrize("variant", ["gcc", "32-bit", "musl"])
def test_signal_frames_nested_and_on_another_stack(memtrace, build, variant):
    raising = r"( \S+){2,4}"
    nested, aside, early = by_pattern(
        stacks_of(memtrace, built(build, "stacks_shapes.c", variant), "signals"),
        f"fill first on_signal{raising} on_signal{raising} signals {START}",
        f"fill second on_informed_signal{raising} signals {START}",
        r"fill second on_informed_signal \S+ \S+ \[unreadable\]")
    # A copy is of one stack, so the way to the other opens only once BPF has the handler's rules.
    assert nested == 300 and aside + early == 700 and aside


@pytest.mark.parametrize("variant", ["gcc", "32-bit", "musl"])
def test_a_thread_is_complete_at_its_entry(memtrace, build, variant):
    assert by_pattern(stacks_of(memtrace, built(build, "stacks_shapes.c", variant), "threads"),
                      r"fill first in_thread \S+ [^[ ]+") == [900]


def test_recursion_is_marked_past_the_limit(memtrace, shapes):
    assert by_pattern(stacks_of(memtrace, shapes, "recursion"),
                      f"fill first( descend){{200}} recursion {START}",
                      r"fill second( descend){254} \[too_deep\]") == [300, 700]


def test_children_of_fork_and_vfork(memtrace, shapes):
    assert by_pattern(stacks_of(memtrace, shapes, "children"), f"fill first children {START}",
                      f"fill second children {START}") == [300, 700]


def test_a_context_is_complete_at_its_function(memtrace, shapes):
    assert by_pattern(stacks_of(memtrace, shapes, "contexts"), r"fill first [^[ ]+") == [300]


@pytest.mark.parametrize("variant", ["gcc", "frame-pointers", "frame-pointers-stripped", "nothing"])
def test_a_call_that_never_returns(memtrace, build, variant):
    stacks = stacks_of(memtrace, built(build, "stacks_shapes.c", variant, "-rdynamic"), "dead_end")
    assert by_pattern(stacks, f"fill first never_returns dead_end {START}") == [300]


def test_the_loader_is_complete_at_its_entry(memtrace, shapes):
    stacks = stacks_in(memtrace.event(*FAULTS, "-g", "-s", "dso", "--", shapes),
                       dso=re.compile("ld-linux.*"))
    assert stacks.total() > 10 and not any("[no_rule]" in stack for stack in stacks)


def test_rules_do_not_outlive_an_exec(memtrace, build):
    one, other = (build("stacks_shapes.c", "-no-pie", flag)
                  for flag in ("-fomit-frame-pointer", "-fno-omit-frame-pointer"))
    assert by_pattern(stacks_of(memtrace, one, "then_exec", other), f"fill first then_exec {START}",
                      f"fill (first|second) two_callers {START}") == [300, 1000]


def test_a_library_in_the_place_of_another_never_has_its_callers(memtrace, build, shapes):
    plugins = [build("stacks_plugin.S", "-shared", f"-DFRAME={size}") for size in (24, 56)]
    whole, cut = by_pattern(stacks_of(memtrace, shapes, "plugins", *plugins),
                            f"fill (first|second) relay plugins {START}",
                            r"fill (first|second) relay \[no_rule\]")
    assert whole + cut == 3000 and whole >= 300


# push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
WITH_FRAME_POINTER = "554889e5ffd75dc3"
# As HotSpot's: push %rbp; sub $16,%rsp; call *%rdi; add $16,%rsp; pop %rbp; ret
WITHOUT = "554883ec10ffd74883c4105dc3"
# The same, but after a nop, so that its call returns to where the first one's did.
REWRITTEN = "55909090ffd7905dc3"


@pytest.mark.parametrize("codes, whole, cut", [
    ([WITH_FRAME_POINTER], 300, 0),
    ([WITHOUT], 300, 0),
])
def test_generated_code_is_left_only_by_its_own_frame_pointer(memtrace, build, codes, whole, cut):
    """bp is a sound frame pointer all along, but of a frame further out unless the code sets it."""
    program = build("stacks_shapes.c", "-DPLUGINS", "-fno-omit-frame-pointer")
    assert by_pattern(stacks_of(memtrace, program, "generated", *codes),
                      rf"fill first \S+ generated {START}",
                      r"fill first \S+ \[no_rule\]") == [whole, cut]
