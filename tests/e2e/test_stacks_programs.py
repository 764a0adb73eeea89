"""Debian's programs have no frame pointers. perf unwinds a copy of each of their stacks."""
import pytest

import call_stacks
from call_stacks import PROGRAMS, call_shares, complete

MAIN_CALLS = 0.1
# Two timers sample one run. At 400 samples each, this is over four standard errors of a difference.
LEAST_SAMPLES, TOLERANCE = 400, 0.15


@pytest.mark.parametrize("name", PROGRAMS)
def test_timer_stacks_reach_the_entry_and_have_perfs_main_callers(memtrace, tmp_path, name):
    ours, theirs = call_stacks.side_by_side(memtrace.path, name, "stall", tmp_path, 1.5)
    assert min(ours.total(), complete(theirs).total()) >= LEAST_SAMPLES
    assert complete(ours).total() >= 0.95 * ours.total(), (ours - complete(ours)).most_common(3)
    our_shares, their_shares = call_shares(complete(ours)), call_shares(complete(theirs))
    main = [call for call, share in (our_shares | their_shares).items() if share >= MAIN_CALLS]
    assert len(main) >= 10
    assert {call: our_shares[call] for call in main} == pytest.approx(
        {call: their_shares[call] for call in main}, abs=TOLERANCE)


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_fault_has_the_stack_that_perf_finds(memtrace, tmp_path, name):
    """Frame for frame, wherever perf gets to the entry."""
    ours, theirs = call_stacks.side_by_side(memtrace.path, name, "faults", tmp_path, 0.02)
    assert complete(theirs).total() >= 100
    assert complete(theirs) - ours == {}
