"""Programs of the suite on types, with DWARF in each form that compilers give it."""
import shutil

from targets import small_library, workloads

MUTATIONS = 150
PROGRAMS = (
    ("gcc", "types/list.c", "-O0"),
    ("gcc", "types/accessors.c", "-gdwarf-4"),
    ("gcc", "types/bit_fields.c", "-gdwarf-2"),
    ("gcc", "types/callbacks.c"),
    ("gcc", "types/container_of.c", "-gz"),
    ("gcc", "types/flexible.c", "-m32"),
    ("gcc", "types/inner_arrays.c"),
    ("gcc", "types/stack.c"),
    ("gcc", "types/statics.c", "-Wl,--compress-debug-sections=zstd"),
    ("gcc", "types/statics.c"),
    ("gcc", "types/tree.c", "-gdwarf-4", "-fdebug-types-section"),
    ("gcc", "types/chains.c", "-ffunction-sections", "-fvisibility=hidden",
     "-Wl,--gc-sections,-u,work"),
    ("gcc", "types/indexed.c", "-gsplit-dwarf"),
    ("clang", "types/unions.c"),
    ("clang", "types/nested.c"),
    ("g++", "types/classes.cc", "-fno-exceptions", "-fno-rtti"),
)


def make(memtrace, folder):
    with workloads() as build:
        for number, (compiler, source, *flags) in enumerate(PROGRAMS):
            program = small_library(build, source, "-g", "-fno-asynchronous-unwind-tables", *flags,
                                    compiler=compiler)
            shutil.copy(program, folder / f"{number}-{program.name}")
        # One unit only declares the structs that another defines.
        other = build("types/list.c", "-g", "-c", "-fPIC", "-Dwork=work2", "-Dset_up=set_up2")
        shutil.copy(small_library(build, "types/list.c", "-g", "-femit-struct-debug-detailed=none",
                                  other), folder / "two-units")
    # A type whose name is empty.
    (folder / "nameless").write_bytes(
        (folder / "0-list").read_bytes().replace(b"long int\0", b"\0ong int\0"))
