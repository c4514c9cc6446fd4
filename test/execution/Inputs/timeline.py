"""Counts a timeline's events by kind, and checks that its kernels lie in order between the copies."""
import collections
import json
import sys

with open(sys.argv[1]) as file:
    events = [event for event in json.load(file) if event["ph"] == "X"]
starts = collections.defaultdict(list)
for event in events:
    assert event["dur"] >= 0
    starts[event["cat"]].append(event["ts"])
assert starts["kernel"] == sorted(starts["kernel"])
assert max(starts["to device"]) < starts["kernel"][-1] < min(starts["to host"])
print(", ".join(f"{kind} {len(times)}" for kind, times in sorted(starts.items())))
