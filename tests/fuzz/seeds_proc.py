"""Files of /proc and /sys: a few lines of this process's own, and others in the kernel's forms."""
import re
import struct
from pathlib import Path

import parts

MUTATIONS = 3000
MAPS = """\
00400000-00401000 r--p 00000000 fe:00 1234                       /usr/bin/node
00401000-00408000 r-xp 00001000 fe:00 1234                       /usr/bin/node
00408000-00409000 rw-p 00008000 fe:00 1234                       /usr/bin/node
00409000-0040c000 rw-p 00000000 00:00 0\x20
01000000-01021000 rw-p 00000000 00:00 0                          [heap]
7f0000000000-7f0000001000 rwxs 00000000 00:01 77                 /memfd:a/b (deleted)
7f0000001000-7f0000002000 rw-s 00000000 00:01 78                 /SYSV00000000 (deleted)
7f0000002000-7f0000003000 rwxp 00000000 00:00 0                  [anon:code]
7ffc00000000-7ffc00021000 rw-p 00000000 00:00 0                  [stack]
ffffffffffffe000-fffffffffffff000 r-xp 00000000 fe:00 99         /gone
fffffffffffff000-ffffffffffffffff rw-p 00000000 00:00 0\x20
"""
SMAPS = """\
7f0000000000-7f0000400000 rw-p 00000000 00:00 0\x20
Rss:                4096 kB
AnonHugePages:      2048 kB
Private_Hugetlb:       0 kB
VmFlags: rd wr mr mw me ac
7f0000400000-7f0000600000 rw-p 00000000 00:00 0\x20
AnonHugePages:      2048 kB
"""
RINGS = """\
7f0000000000-7f0000002000 rw-s 00000000 00:0f 1057                       anon_inode:bpf-map
Rss:                   8 kB
7f0000002000-7f0000005000 rw-s 00000000 00:0f 1057                       anon_inode:[perf_event]
Size:                 12 kB
Rss:                  12 kB
"""
KALLSYMS = """\
ffffffff81000000 T _text
ffffffff81000010 t __pfx_copy
ffffffff81000020 W copy
ffffffff81000100 T _etext
ffffffff81000200 D data
ffffffffc0000010 t ext4_read\t[ext4]
ffffffffc0020000 t bpf_prog_0123456789abcdef\t[bpf]
"""
MOUNTS = "21 1 0:1 /a\\040b /mnt rw shared:1 - ext4 /dev/a rw\n2 1 0:2 / /b rw - overlay b ro\n"
WORDS = [parts.MARK, " - cgroup", " (deleted)", "[vdso]", "//anon", "/dev/zero", "/anon_hugepage",
         "ffffffffffffffff", "18446744073709551615", "config2:", "Shared_Hugetlb:", "_einittext"]


def own(name, pattern):
    return "".join(re.findall(f"^.*(?:{pattern}).*\n", Path("/proc", name).read_text(), re.M)[:4])


def kcore():
    """A note, the kernel's text and a module's."""
    segments = [(4, 0), (1, 0xffffffff81000000), (1, 0xffffffffc0000000)]
    start = 64 + 56 * len(segments)
    return b"".join([
        struct.pack("<4s3B9xHHIQQQIHHH6x", b"\x7fELF", 2, 1, 1, 4, 62, 1, 0, 64, 0, 0, 64, 56,
                    len(segments)),
        *(struct.pack("<II6Q", kind, 7, start + 16 * i, address, 0, 16, 16, 4096)
          for i, (kind, address) in enumerate(segments)), bytes(range(16 * len(segments)))])


def make(memtrace, folder):
    stat = " ".join(["7 (a) b) R", *["1"] * 22, "4096 8192 12288 0\n"])
    seeds = {
        "status": {"status": own("self/status", "State|gid:|Uid:"), "comm": "a\n",
                   "5000000/stat": stat},
        "maps": {"maps": MAPS},
        "smaps": {"smaps": SMAPS, "statm": own("self/statm", "")},
        "rings": {"self/smaps": RINGS + SMAPS},
        "kcore": {"kcore": kcore()},
        "mounts": {"cgroup": "2:cpu,cpuacct:/a:b\n1:name=systemd:/\n0::/a\n",
                   "mountinfo": MOUNTS + own("self/mountinfo", " - cgroup2|name=systemd")},
        "kallsyms": {"kallsyms": KALLSYMS, "%pS": "ext4_read+0x10/0x80 [ext4]"},
        "cpus": {"online": "0-3,8\n", "proc/stat": "cpu  1 2 3 4 5 6 7 0 0 0\n",
                 "cpuinfo": "model name\t: A\nflags\t\t: fpu hypervisor\n"},
        "caches": {"index0/level": "1\n", "index0/type": "Instruction\n", "index1/level": "2\n",
                   "index1/type": "Unified\n", "index1/size": "512K\n"},
        "pmu": {"cpu/type": "4\n", "cpus": "0-7\n", "events/mem-loads": "event=0xcd,any,ldlat=3\n",
                "format/event": "config:0-7,32-35\n", "format/any": "config:21\n",
                "format/ldlat": "config1:0-15\n"},
        "kernel": {"lockdown": "[none] integrity confidentiality\n", "id": "1500\n",
                   "perf_event_paranoid": "2\n", "uid_map": "0 0 4294967295\n",
                   "uname": "6.1.0-40-amd64 #1 SMP Debian 6.1.197-1", "cmdline": "java\0-keep\0",
                   "notes": struct.pack("<3I4s", 4, 20, 3, b"GNU")
                   + bytes.fromhex("00112233445566778899aabbccddeeff00112233")},
    }
    for name, files in seeds.items():
        parts.write(folder / name, *files.items())
