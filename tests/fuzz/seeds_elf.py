"""Small libraries with each table that memtrace reads, and Go's table in each layout."""
import lzma
import shutil
import subprocess

from harness import ROOT, output_of
from targets import small_library, workloads

MUTATIONS = 300
# Go's functions that have unwind rules of their own.
GO_RUNTIME = ("systemstack", "goexit", "mcall", "morestack", "asmcgocall", "cgocallback",
              "nanotime1", "gogo", "clone", "asyncPreempt", "sigpanic", "sigtramp", "sigreturn")
WORDS = ("_ZN", "_RNv", "zPLR\0", "zRS\0", ".plt.got\0", ".plt.sec\0", ".debug_sup\0",
         ".noptrdata\0", ".gopclntab\0", ".rela.dyn\0")
LIBRARIES = {
    "plt": ("types/statics.c", "-Wl,--build-id"),
    "ibt": ("types/statics.c", "-fcf-protection", "-Wl,-z,ibtplt,-z,now"),
    "32-bits": ("types/statics.c", "-m32"),
    "labels": ("interpreter.c", "-Wl,--no-eh-frame-hdr"),
    "frames": ("stacks_shapes.c", "-fexceptions", "-s"),
    "debug-frame": ("types/statics.c", "-g1", "-fno-asynchronous-unwind-tables"),
}
NAMES = {"work": "_RNvNtCs1234_7mycrate3foo3bar", "set_up": "_ZN3geo5shapeIiE4areaERSt6vectorIiE"}
GO_LAYOUTS = 4


def add_mini_debug_info(library, folder):
    """Its own symbols are in the packed file, and it names a debug file and one from dwz."""
    inner, link = library.with_name("inner"), library.with_name("link")
    output_of("objcopy", "--only-keep-debug", library, inner)
    inner.write_bytes(lzma.compress(inner.read_bytes(), check=lzma.CHECK_NONE, preset=0))
    link.write_bytes(b"shared.debug\0" + bytes(range(20)))
    output_of("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={inner}",
              f"--add-section=.gnu_debugaltlink={link}", f"--add-gnu-debuglink={inner}", library,
              folder / "mini")


def make(memtrace, folder):
    with workloads() as build:
        for name, arguments in LIBRARIES.items():
            shutil.copy(small_library(build, *arguments), folder / name)
        library = small_library(build, *LIBRARIES["plt"])
        add_mini_debug_info(library, folder)
        output_of("objcopy", *(f"--redefine-sym={old}={new}" for old, new in NAMES.items()),
                  library, folder / "mangled")
        writer = build("../fuzz/go_images.c", f"-I{ROOT}/user", f"-I{ROOT}/include")
        images = subprocess.run([writer], check=True, stdout=subprocess.PIPE).stdout
    size = len(images) // GO_LAYOUTS
    for layout in range(GO_LAYOUTS):
        (folder / f"go-{layout}").write_bytes(images[layout * size:][:size])
    for name in GO_RUNTIME:
        old = b"main.outer\0main.leaf\0main.inner"
        (folder / f"go-{name}").write_bytes(
            images[-size:].replace(old, f"runtime.{name}".encode().ljust(len(old), b"\0")))
