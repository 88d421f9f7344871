#!/usr/bin/env python3
"""Hunts for random graphs that the optional passes make worse than `-O0` does.

    bench/cliffs.py BIN workspace|time FIRST COUNT

BIN is the folder of `ingot` and `hunt`. Seeds from 3,000,000 draw tensors that are large enough to time.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

LARGER, SLOWER = 4, 1.3
# Below these, a cache line or the clock decides the ratio.
FEW_BYTES, BRIEF_US = 4096, 0.5
TURNS = 3

Ingot = Callable[..., Any]


def workspace_cliffs(ingot: Ingot) -> Iterator[str]:
    optimised, plain = (ingot("explain", *flags)["functions"] for flags in ([], ["-O0"]))
    for name in optimised.keys() & plain.keys():
        after, before = optimised[name]["workspace_bytes"], plain[name]["workspace_bytes"]
        if after >= LARGER * max(before, FEW_BYTES):
            yield f"{name} takes {after:,} bytes, and {before:,} with -O0"


def time_cliffs(ingot: Ingot) -> Iterator[str]:
    for mode in ["infer", "fused"] if "forward_backward" in ingot("explain")["functions"] else ["infer"]:
        after = before = float("inf")
        # Noise only adds time, so a cliff must show in the best of all turns.
        for _ in range(TURNS):
            after = min(after, ingot("bench", "--mode", mode, "--seconds", "0.03")["min_us"])
            before = min(before, ingot("bench", "--mode", mode, "--seconds", "0.03", "-O0")["min_us"])
            if after < SLOWER * max(before, BRIEF_US):
                break
        else:
            yield f"{mode} takes {after:.1f} µs, and {before:.1f} with -O0"


def main(folder: str, measure: str, first: str, count: str) -> int:
    cliffs_of = {"workspace": workspace_cliffs, "time": time_cliffs}[measure]
    found = skipped = 0
    with tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch, "graph.json")

        def ingot(command: str, *flags: str) -> Any:
            line = [str(Path(folder, "ingot")), command, str(graph), "--json", *flags]
            return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)

        for seed in range(int(first), int(first) + int(count)):
            graph.write_bytes(subprocess.check_output([Path(folder, "hunt"), "show", str(seed)]))
            try:
                cliffs = list(cliffs_of(ingot))
            except subprocess.CalledProcessError as failure:  # as where random indices are out of range
                print(f"seed {seed} is skipped: {failure.stderr.decode().splitlines()[-1]}", flush=True)
                skipped += 1
                continue
            found += bool(cliffs)
            for cliff in cliffs:
                print(f"seed {seed}: {cliff}", flush=True)
    print(f"{found} of {int(count) - skipped} graphs have a cliff")
    return int(found > 0 or skipped == int(count))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 5 else __doc__)
