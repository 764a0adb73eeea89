"""The small functions of some workloads, each after the header that fuzz_recipes.c reads."""
import struct

from harness import output_of
from targets import workloads

MUTATIONS = 500
MAX_BYTES = 256
IS_32_BITS, IS_INTEL, IS_INTERRUPTED, IS_GENERATED, HAS_NO_BOUNDS = 1, 2, 4, 8, 16
MODES = (0, IS_INTERRUPTED | IS_INTEL, IS_GENERATED | HAS_NO_BOUNDS, HAS_NO_BOUNDS)
# Each is at 0x1000: a function, and the table that it jumps through.
SWITCHES = (
    # lea 0x1014(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax; mov (%rsi),%eax
    ("488d150d000000 486304ba 4801d0 ffe0 8b06 c3 c3", struct.pack("<2i", -4, -2)),
    # jmp *0x100a(,%rdi,8); mov (%rsi),%eax; ret
    ("ff24fd0a100000 8b06 c3", struct.pack("<2Q", 0x1007, 0x1009)))
WORDS = [bytes.fromhex(code) for code in (
    "48c7c00f0000000f05",  # rt_sigreturn
    "58b877000000cd80",  # sigreturn, in 32 bits
    "49ba000000000000000041ff24da",  # HotSpot's dispatch
    "b8380000000f054885c0",  # clone
    "f30f1efa", "554889e5", "4883e4f0", "c9c3", "f3a4", "f0480fb1", "62f17c48", "c4e27d90")]


def functions_of(path):
    output_of("objcopy", "-O", "binary", "-j", ".text", path, path.with_suffix(".code"))
    code = path.with_suffix(".code").read_bytes()
    for line in output_of("nm", "-S", path).splitlines():
        match line.split():
            case start, size, "t" | "T", name if int(size, 16) < MAX_BYTES - 4:
                yield name, code[int(start, 16):][:int(size, 16)]


def make(memtrace, folder):
    with workloads() as build:
        for source, *flags in (("forms.S",), ("chains.c",), ("stacks_shapes.c", "-O0"),
                               ("lookalikes.c", "-m32")):
            for number, (name, code) in enumerate(functions_of(build(source, "-c", *flags))):
                mode = MODES[number % len(MODES)] | IS_32_BITS * ("-m32" in flags)
                (folder / f"{source}-{name}").write_bytes(bytes([mode, 0, 0, 0]) + code)
    for number, (code, table) in enumerate(SWITCHES):
        (folder / f"switch-{number}").write_bytes(
            bytes([0, 0, 0, len(table)]) + bytes.fromhex(code) + table)
