"""The few system calls that the checks make themselves."""
import ctypes
import fcntl
import mmap
import os
import struct
from ctypes import c_uint32, c_uint64

DELETE_MODULE, PERF_EVENT_OPEN, FINIT_MODULE, BPF = 176, 298, 313, 321

SAMPLE_BITS = {"IP": 0, "TID": 1, "ADDR": 3, "CALLCHAIN": 5, "BRANCH_STACK": 11, "WEIGHT": 14,
               "DATA_SRC": 15, "PHYS_ADDR": 19, "WEIGHT_STRUCT": 24}
RECORD_SAMPLE = 9
IOC_SET_BPF = 0x40042408
RING_PAGES = 8

libc = ctypes.CDLL(None, use_errno=True)


def syscall(*words):
    result = libc.syscall(*(ctypes.c_long(word) if isinstance(word, int) else word
                            for word in words))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def sample_type(*names):
    return sum(1 << SAMPLE_BITS[name] for name in names)


def flags(names):
    return [(name, c_uint64, 1) for name in names.split()]


class Attr(ctypes.Structure):
    """The start of struct perf_event_attr. `rate` is its period, or with `freq` its frequency."""
    _fields_ = [
        ("type", c_uint32), ("size", c_uint32), ("config", c_uint64), ("rate", c_uint64),
        ("sample_type", c_uint64), ("read_format", c_uint64),
        *flags("disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv "
               "exclude_idle mmap comm freq inherit_stat enable_on_exec task watermark"),
        ("precise_ip", c_uint64, 2), *flags("mmap_data sample_id_all exclude_host exclude_guest"),
        ("later_flags", c_uint64, 43), ("wakeup_events", c_uint32), ("bp_type", c_uint32),
        ("config1", c_uint64), ("config2", c_uint64), ("branch_sample_type", c_uint64)]

    def asks_for(self, field):
        return self.sample_type >> SAMPLE_BITS[field] & 1

    def __repr__(self):
        return " ".join(f"{name}={getattr(self, name):#x}" for name, *_ in self._fields_
                        if getattr(self, name))


class Event:
    """An open perf event."""

    def __init__(self, pid=-1, cpu=-1, leader=None, **fields):
        attr = Attr(size=ctypes.sizeof(Attr), **fields)
        self.fd = syscall(PERF_EVENT_OPEN, ctypes.byref(attr), pid, cpu,
                          leader.fd if leader else -1, 0)
        self.ring = None

    def close(self):
        if self.ring:
            self.ring.close()
        os.close(self.fd)

    def map_ring(self):
        self.ring = mmap.mmap(self.fd, (1 + RING_PAGES) * mmap.PAGESIZE)

    def samples(self):
        """The words of each sample so far. The ring must not have filled."""
        (head,) = struct.unpack_from("Q", self.ring, 1024)
        position, found = mmap.PAGESIZE, []
        while position < mmap.PAGESIZE + head:
            kind, _, size = struct.unpack_from("IHH", self.ring, position)
            if kind == RECORD_SAMPLE:
                found.append(struct.unpack_from(f"{size // 8 - 1}Q", self.ring, position + 8))
            position += size
        return found

    def keep_only_address(self, address):
        """Attaches a BPF program that lets a sample into the ring if ctx->addr is this."""
        context_addr, perf_event_program, load = 176, 7, 5
        low, high = struct.unpack("ii", struct.pack("Q", address))
        code = [(0x79, 0x12, context_addr, 0),  # r2 = ctx->addr
                (0x18, 0x03, 0, low), (0, 0, 0, high),  # r3 = address
                (0xb7, 0x00, 0, 1),  # r0 = 1
                (0x1d, 0x32, 1, 0),  # if r2 == r3, skip one
                (0xb7, 0x00, 0, 0),  # r0 = 0
                (0x95, 0x00, 0, 0)]  # exit
        text = ctypes.create_string_buffer(b"".join(struct.pack("BBhi", *one) for one in code))
        licence = ctypes.create_string_buffer(b"Dual BSD/GPL")
        request = struct.pack("IIQQ", perf_event_program, len(code), ctypes.addressof(text),
                              ctypes.addressof(licence))
        program = syscall(BPF, load, request, len(request))
        fcntl.ioctl(self.fd, IOC_SET_BPF, program)
        os.close(program)
