"""Runs memtrace on a script, and reads its report in the script's terms."""
from live import accounted
from vm.checks import memtrace
from vm.script import Access, Script, Totals, assert_same, count, expected, summed

ACCESS_KEYS = ("-s", "symbol,symbol_daddr,mem,snoop,tlb,locked,blocked")
OP_OF = {"loads": "load", "stores": "store"}


def by_name(report):
    return {event["name"]: event for event in report["events"]}


def report_of(pmu, steps, *args, **options):
    """The report for play as the command. Each event also gets the script."""
    script = Script(pmu, *steps)
    report = memtrace.report(*args, "--", *script.command, **options)
    for event in report["events"]:
        event["script"] = script
    return report


def events_of(pmu, steps, *args, **options):
    return report_of(pmu, steps, *args, **options)["events"]


def access_of(event, row):
    fields = (row[key] or "N/A" for key in Access._fields[2:])
    return Access(row["symbol"], event["script"].name_of(row["symbol_daddr"]), *fields)


def totals(event, *keys):
    """By the values of these keys, or without any by Access. No two rows may have the same."""
    def key_of(row):
        return tuple(row[key] for key in keys) if keys else access_of(event, row)

    found = summed((key_of(row), Totals(row["samples"], row["weight"])) for row in event["rows"])
    assert len(found) == len(event["rows"]), event["rows"]
    return found


def assert_rows_match(pmu, steps, event):
    """For a report with ACCESS_KEYS."""
    assert_same(totals(event), expected(pmu, steps, OP_OF[event["name"]]))


def assert_complete(pmu, steps, loads, stores):
    """Every operation is where it belongs, and nothing went wrong."""
    assert (loads["name"], stores["name"]) == ("loads", "stores")
    assert loads["other_samples"] == (count(steps, "other") if pmu.is_ibs else 0)
    assert stores["other_samples"] == 0
    for event in (loads, stores):
        assert_rows_match(pmu, steps, event)
        assert not any(event["lost"].values()), event["lost"]
        assert event["lost_addresses"] == event["inexact_samples"] == event["throttles"] == 0


def assert_ledger_holds(*events):
    for event in events:
        assert accounted(event) == event["expected_samples"], {**event, "rows": None}
