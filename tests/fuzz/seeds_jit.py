"""Maps as Node.js, HotSpot and CPython write them, with code that is replaced."""
import parts

MUTATIONS = 1000
NODE = """\
10000 40 JS:*find /app/a.js:3:14
10040 300 LazyCompile:~'get size file:///app/a b.js:9:1
20000 1c Eval:~ node:internal/main:1:1
"""
JAVA = """\
0x0000000000010000 0x0000000000000200 long a.B.find(int, a.C[])\r
0x0000000000010200 0x0000000000010000 void a.B$$Lambda$14/0x0000000800c03000.run()\r
"""
PYTHON = "\ufeff7f0000001000 b py::find:/app/a.py\n7f0000001010 b py::<mod"
WORDS = [f"{parts.MARK}{name}\n" for name in ("more", "anew", "code", "window")]


def make(memtrace, folder):
    old, new = ("code", "a" * 32), ("code", "b" * 32)
    parts.write(folder / "node", ("more", NODE), old, new, ("more", "10000 80 JS:^b /b.js:1:1\n"))
    parts.write(folder / "java", ("anew", JAVA), old, ("anew", JAVA.replace("find", "search")))
    parts.write(folder / "python", ("more", PYTHON), ("window", ""), ("more", "ule>:/app/a.py"))
