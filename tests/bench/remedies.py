"""remedies.py MEMTRACE [NAME]...: how much faster each remedy makes its test program."""
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from harness import ROOT, Builder, output_of  # noqa: E402

RUNS = 5
# A remedy helps if it wins every turn, and the median turn by this much.
LEAST_SPEEDUP = 1.2
# Enough work that setting up is a small part of the slow variant's time.
WORKLOADS = {"neighbours": 100, "atomic": 30, "chase": 3, "gather": 100, "touch": 100, "cow": 30,
             "phase": 60}
EXAMPLES = {"counters": ["FIXED"], "list": ["FIXED"], "table": ["FIXED", "HUGE_PAGES"]}


def commands_of(name, build):
    """By variant."""
    if name in WORKLOADS:
        program = build(f"slow/{name}.c")
        return {variant: [program, variant, WORKLOADS[name]]
                for variant in output_of(program).split()}
    source = ROOT / "examples" / f"{name}.c"
    return {"slow": [build(source)],
            **{f"-D{macro}": [build(source, f"-D{macro}")] for macro in EXAMPLES[name]}}


def measure(commands):
    """Each variant's wall times. They take turns, so a drift in the machine's speed hits all."""
    seconds, results = {variant: [] for variant in commands}, set()
    for _ in range(RUNS):
        for variant, command in commands.items():
            start = time.monotonic()
            results.add(output_of(*command))
            seconds[variant].append(time.monotonic() - start)
    assert len(results) == 1, f"the variants disagree: {results}"
    return seconds


def verdict(ratios):
    helps = min(ratios) > 1 and statistics.median(ratios) >= LEAST_SPEEDUP
    return "helps" if helps else "no clear gain"


def show(name, seconds):
    slow = seconds.pop("slow")
    for variant, times in seconds.items():
        ratios = [before / after for before, after in zip(slow, times)]
        print(f"{name:12}{variant:16}{statistics.median(slow):7.2f}{statistics.median(times):8.2f}"
              f"{statistics.median(ratios):10.2f}{min(ratios):7.2f}{max(ratios):7.2f}"
              f"  {verdict(ratios)}", flush=True)


def main(names):
    print(f"Wall seconds of the whole program, and the ratio in each turn: medians of {RUNS}")
    print(f"{'program':12}{'remedy':16}{'slow':>7}{'remedy':>8}{'speed-up':>10}{'least':>7}"
          f"{'most':>7}")
    with tempfile.TemporaryDirectory() as folder:
        build = Builder(Path(folder))
        for name in names or [*WORKLOADS, *EXAMPLES]:
            show(name, measure(commands_of(name, build)))


if __name__ == "__main__":
    main(sys.argv[2:])
