"""Runs inside `perf script -s`, and prints each sample as a line of JSON."""
import json


def process_event(found):
    sample = found["sample"]
    print(json.dumps({
        "event": found["ev_name"], "comm": found["comm"], "dso": found.get("dso"),
        "symbol": found.get("symbol"), "offset": found.get("symoff"),
        "time_ns": sample["time"], "data_src": sample["datasrc"],
        "frames": [[frame["ip"], frame.get("dso")] for frame in found["callchain"]],
        "brstack": [[entry["from"], entry["to"], entry["cycles"]] for entry in found["brstack"]],
        **{name: sample[name]
           for name in ("pid", "tid", "cpu", "ip", "addr", "phys_addr", "period", "weight")}}))
