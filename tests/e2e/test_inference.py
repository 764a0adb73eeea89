"""An overwritten register may cost the variable's name, but must never give a wrong one."""
import pytest

from harness import all_samples, rows, samples

BUILDS = [(compiler, flags) for compiler in ("gcc", "clang")
          for flags in ((), ("-fno-pie", "-no-pie"))]


@pytest.fixture(params=BUILDS, ids=lambda build: " ".join((build[0], *build[1][1:])))
def profile(request, memtrace, build, spawn):
    compiler, flags = request.param

    def run(mode):
        target = spawn.ready(build("lookalikes.c", *flags, compiler=compiler), mode)
        event = memtrace.event("-p", target.pid, "-d", 0.4, "--freq", 4000,
                               "-s", "symbol,symbol_iaddr,variable")
        assert samples(event, symbol=mode) > all_samples(event) / 2
        return event

    return run


def test_alternating_tables_keep_their_own_loads(profile):
    loads = sorted(rows(profile("two_tables"), symbol="two_tables"),
                   key=lambda row: int(row["symbol_iaddr"].split("+")[1], 16))
    names = [row["variable"] for row in loads if row["samples"] >= 10]
    assert names == ["first", "second"] * (len(names) // 2) and names


def test_alternating_lists_are_not_guessed(profile):
    assert {row["variable"] for row in rows(profile("two_lists"), symbol="two_lists")} == {None}


def test_a_folded_offset_names_no_neighbour(profile):
    named = {row["variable"] for row in rows(profile("offset_index"), symbol="offset_index")}
    assert named <= {"users", "first", None}


def test_a_loop_entered_in_the_middle_keeps_its_load(profile):
    event = profile("entered_in_the_middle")
    assert samples(event, symbol="entered_in_the_middle", variable="left") > all_samples(event) / 2
