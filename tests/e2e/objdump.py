"""What binutils says of a binary: an opinion that owes nothing to memtrace's decoder."""
import bisect
import functools
import re
from collections import defaultdict, namedtuple

from harness import tool_output

Symbol = namedtuple("Symbol", "address size")

PREFIXES = re.compile(r"((lock|rep\w*|notrack|bnd|data16|addr32|[cdes]s|rex\S*) +)*")
# These read their last operand, where most instructions write it.
READERS = re.compile(r"cmp[bwlq]?|cmps[bwlq]|test[bwlq]?|bt[wlq]?|i?(div|mul)[bwlq]?|prefetch\w+|"
                     r"clflush\w*|v?ldmxcsr|fi?(ld|add|sub|mul|div|com)\w*|f?xrstor\w*")


class Instruction(namedtuple("Instruction", "address text")):
    @property
    def mnemonic(self):
        return self.words[0]

    @property
    def words(self):
        text = re.split("[#<]", self.text)[0]
        return text[PREFIXES.match(text).end():].split()

    @property
    def op(self):
        """load, store or lock; None if it touches no memory, or is a branch."""
        if re.fullmatch(r"lea[wlq]?|nop\w*|j\w+|call\w*|ret\w*", self.mnemonic):
            return None
        if re.fullmatch(r"push[fwlq]*", self.mnemonic):
            return "load" if "(" in self.text else "store"
        if re.fullmatch(r"pop[fwlq]*|leave[lq]?", self.mnemonic):
            return "store" if "(" in self.text else "load"
        operands = re.sub(r"\(.*?\)", "()", "".join(self.words[1:]).replace("%st(", "%st"))
        in_memory = [bool(re.search(r"\(\)|:|^0x", operand)) for operand in operands.split(",")]
        if not any(in_memory):
            return None
        if self.text.startswith("lock") or self.mnemonic == "xchg":
            return "lock"
        return "store" if in_memory[-1] and not READERS.fullmatch(self.mnemonic) else "load"


@functools.cache
def symbols(path, dynamic=False):
    """Each name, with all that are called so."""
    found = defaultdict(list)
    listing = tool_output("nm", "--defined-only", "--format=posix", "--quiet",
                          *(["--dynamic"] if dynamic else []), path)
    named = (line.split() for line in listing.splitlines() if not line.startswith(" "))
    for name, _, address, *size in named:
        found[name.split("@")[0]].append(Symbol(int(address, 16), int(size[0], 16) if size else 0))
    return dict(found)


def symbol(path, name):
    (only,) = symbols(path)[name]
    return only


def disassemble(path, *options):
    """The text of each instruction, by address."""
    listing = tool_output("objdump", "--disassemble", "--no-show-raw-insn", *options, path)
    return {int(address, 16): text
            for address, text in re.findall(r"^ *([0-9a-f]+):\t(.+)$", listing, re.MULTILINE)}


@functools.cache
def function(path, name):
    """A function's instructions, each under the name that symbol_iaddr gives it."""
    start, size = symbol(path, name)
    code = disassemble(path, f"--start-address={start}", f"--stop-address={start + size}")
    return {f"{name}+{address - start:#x}": Instruction(address, text)
            for address, text in code.items()}


def accesses(path, name):
    """Those that read or write data. A flush is only how a test makes the next access miss."""
    return {place: instruction for place, instruction in function(path, name).items()
            if instruction.op and instruction.mnemonic != "clflush"}


def function_finder(path):
    """Maps an address to the start of its function, by the unwind tables: stripping keeps them."""
    frames = tool_output("objdump", "--dwarf=frames-interp,no-follow-links", path)
    starts = sorted(int(start, 16) for start in re.findall(r" FDE .* pc=(\w+)\.\.", frames))
    return lambda address: starts[bisect.bisect(starts, address) - 1]


def code_bias(path):
    """What turns a file offset in the code into an address."""
    offset, address = re.search(r"LOAD off +(\w+) vaddr (\w+) .*\n.* flags r-x",
                                tool_output("objdump", "--private-headers", path)).groups()
    return int(address, 16) - int(offset, 16)


def split(place):
    """"chase+0x14" is ("chase", 20)."""
    name, offset = place.rsplit("+", 1)
    return name, int(offset, 16)
