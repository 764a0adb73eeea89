"""The shape of the tree: its layers, and what its objects export and keep."""
import re
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from harness import ROOT, output_of

SOUND_TREE = {
    "vmlinux/types.h": "#include <linux/types.h>",
    "include/keys.h": "",
    "bpf/maps.bpf.h": '#include <bpf/bpf_helpers.h>\n#include "types.h"\n#include "keys.h"',
    "user/base/vec.h": '/* exit(1), sqlite3, "SELECT 1"\n#include "cli/cli.h"\n*/ // puts("")',
    "user/store/sql.h": '#include <sqlite3.h>\nsqlite3_exec(db, "SELECT 1");',
    "user/ui/tui/key.h": '#include "keys.h"\n#include "store/sql.h"\nlog->puts("exit(1)", \'"\');',
    "user/cli/cli.h": '#include "ui/tui/key.h"\nfputs("", stderr); exit(1);',
}
BREACHES = [
    ("user/extra/a.c", "", "not listed"),
    ("user/a.c", "", "not listed"),
    ("user/base/a.c", '#include "cli/cli.h"', "user/base may not include user/cli"),
    ("user/ui/tui/a.c", '#include "cli/cli.h"', "user/ui may not include user/cli"),
    ("user/base/a.c", "#include <cli/cli.h>", "user/base may not include user/cli"),
    ("user/base/a.c", ' #  include"cli/cli.h"', "user/base may not include user/cli"),
    ("user/base/a.c", '#include "../cli/cli.h"', "from user/"),
    ("user/base/a.c", '#include "base/../cli/cli.h"', "from user/"),
    ("user/base/a.c", '#include "./cli/cli.h"', "from user/"),
    ("user/base/a.c", '#include "/src/user/cli/cli.h"', "from user/"),
    ("user/base/a.c", "#include HEADER", "spell out"),
    ("user/cli/a.c", '#include "maps.bpf.h"', "user/cli may not include bpf"),
    ("user/cli/a.c", '#include "types.h"', "user/cli may not include vmlinux"),
    ("bpf/a.bpf.c", '#include "base/vec.h"', "bpf may not include user/base"),
    ("include/a.h", '#include "maps.bpf.h"', "include may not include bpf"),
    ("vmlinux/a.h", '#include "keys.h"', "vmlinux may not include include"),
    ("user/cli/a.c", "#include <sqlite3.h>", "may use SQLite"),
    ("user/cli/a.c", "sqlite3_close(db);", "may use SQLite"),
    ("user/cli/a.c", 'SQL_RUN(sql, "DELETE FROM windows");', "may have SQL"),
    ("user/ui/a.c", '/* Tell. */ printf("a");', "print or exit: printf"),
    ("user/ui/a.c", 'fputs("/*", stderr);', "print or exit: stderr"),
    ("user/ui/a.c", "/*\n */ exit(1);", "print or exit: exit"),
    ("user/base/worker.c", "abort();", "print or exit: abort"),
    ("user/pipeline/output.c", 'fprintf(stderr, "a");', "print or exit: stderr"),
]
# Each of these belongs to the whole process, and its file says why.
VARIABLES = {"custody.o": {"held", "stack"}, "locked_files.o": {"locked"},
             "text.o": {"once", "utf8_locale"}, "samplers.o": {"any_cpu"}}
# Their own files call these, and they are external only for the tests.
TESTED_INSIDES = {"binaries__table_bytes", "build__is_worth_reading", "gears__rate",
                  "kernel_names__parse", "programs__has_vmap_fix", "residence__mapped_bytes",
                  "savings__add", "window__length"}

Symbol = namedtuple("Symbol", "file name kind section")


def check_layers(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text + "\n")
    return subprocess.run([ROOT / "scripts/check-layers.sh", tree], capture_output=True, text=True)


def test_a_sound_tree_has_its_layers(tmp_path):
    result = check_layers(tmp_path, SOUND_TREE)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name, text, complaint", BREACHES)
def test_a_breach_of_the_layers_is_named(tmp_path, name, text, complaint):
    result = check_layers(tmp_path, {**SOUND_TREE, name: text})
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and line.startswith(name + ":") and complaint in line


@pytest.fixture(scope="module")
def symbols(request):
    build = Path(request.config.getoption("--build"))
    sources = ROOT.glob("user/**/*.c")
    objects = [build / source.relative_to(ROOT).with_suffix(".o") for source in sources]
    # A function's static variable is NAME.0 to gcc, and FUNCTION.NAME to clang.
    rows = re.findall(r"^(\S+):(?:\w+\.)?([a-z]\w*)\S* *\|.*?\| *(\w) *\|.*\|(.*)$",
                      output_of("nm", "--print-file-name", "--format=sysv", *objects), re.MULTILINE)
    return [Symbol(*row) for row in rows]


def test_each_external_name_has_a_user_outside_its_file(symbols):
    used = {"main"} | {symbol.name for symbol in symbols if symbol.kind == "U"}
    exported = {symbol.name for symbol in symbols if symbol.kind in "BDRT"}
    assert "profile__new" in exported
    assert exported - used == TESTED_INSIDES, "remove these, or make them static"


def test_what_is_external_for_the_tests_is_used_by_them_and_by_its_file(symbols):
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/*.[ch]"))
    for symbol in symbols:
        if symbol.name in TESTED_INSIDES:
            source = ROOT / "user" / symbol.file.rpartition("/user/")[2]
            call = symbol.name + "("
            assert call in tests and source.with_suffix(".c").read_text().count(call) > 1, call


@pytest.mark.plain_build("the sanitizers put constant tables among the variables")
def test_no_file_has_a_new_variable_of_the_whole_process(symbols):
    found = {}
    for symbol in symbols:
        if re.match(r"\.t?(bss|data)(?!\.rel\.ro)", symbol.section):
            found.setdefault(Path(symbol.file).name, set()).add(symbol.name)
    assert "held" in found["custody.o"]
    assert {file: names for file, names in found.items()
            if not names <= VARIABLES.get(file, set())} == {}
