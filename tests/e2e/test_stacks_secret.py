"""Nothing that memtrace writes has the contents of a stack."""
import gzip
import json
import re

import pytest

from actors import catch_up
from daemon import sql
from harness import read_line, rows
from live import FAULTS, Live, go, stopped
from test_exports import export

SECRET = b"kq7Zw3vX"


def spellings():
    """Of its middle: a word that is taken for an address may lose a flag, or be off by one."""
    word, middle = int.from_bytes(SECRET, "little"), SECRET[1:7]
    varint = bytes(word >> shift & 0x7f | 0x80 for shift in range(7, 56, 7))
    return (middle, middle[::-1], middle[::-1].hex().encode(), varint,
            *(str(number)[:-3].encode() for number in (word, word & ~(1 << 62))))


def unpacked(store):
    """Every value of every table, with those of the packed ones from their views."""
    names = sql(store, """SELECT name FROM sqlite_schema WHERE type = 'table'
                          UNION SELECT name FROM packed_columns""")
    return b" ".join(value if isinstance(value, bytes) else str(value).encode()
                     for name, in names for row in sql(store, f"SELECT * FROM {name}")
                     for value in row)


@pytest.mark.real_cpu("it takes too many faults to fill the ring")
def test_a_word_on_the_stack_is_in_no_store_and_no_export(memtrace, build, spawn, tmp_path):
    """With the ring full, nothing checks what BPF has taken for the last return address."""
    store = tmp_path / "a.db"
    target = spawn.ready(build("stacks_secret.c", "-g"), env={"SECRET": SECRET})
    live = Live(memtrace, spawn, "-p", target.pid, *FAULTS, "-g", "-s", "symbol", "-o", store)
    go(target)
    read_line(target)
    catch_up(live)
    with stopped(live):
        go(target)
        read_line(target)
    event = live.interrupt().event()
    assert sql(store, "SELECT 1 FROM packed_rows WHERE name = 'accesses'")
    written = {form: export(memtrace, form, "report", "-i", store)[0]
               for form in ("text", "json", "csv", "folded", "pprof", "html")}
    written |= {"pprof": gzip.decompress(written["pprof"]), "live": json.dumps(event).encode(),
                "script": memtrace.run("script", "-i", store).stdout.encode(),
                "store": store.read_bytes(), "unpacked": unpacked(store)}
    anywhere = re.compile(b"|".join(map(re.escape, spellings())))
    assert [name for name, text in written.items() if anywhere.search(text)] == []
    assert {(*chain["frames"], chain["truncated"])
            for row in rows(event, symbol="touch") for chain in row["callers"]} == {
        ("loses_its_caller", "no_rule"), ("loses_its_caller", "no_room")}
