"""The amplifier's WaveNet as a derived stream, beside the same net with rings that were made by hand."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
ROUNDS = 7


def microseconds(*options: object) -> float:
    words = [os.environ.get("INGOT", ROOT / "build/release/bin/ingot"), "bench", *options, "--seconds", 0.2, "--json"]
    return float(json.loads(subprocess.check_output(list(map(str, words))))["min_us"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "t.npy"), np.arange(512, dtype=np.int32))
        derived = [ROOT / "samples/amplifier/wavenet.json", "--entry", "live", "--at", "batch=1", "--at"]
        by_hand = [ROOT / "bench/wavenet_by_hand.json", "--data", Path(folder, "t.npy"), "--at"]
        print("| Block | Derived, µs | For each sample | By hand, µs |\n|--:|--:|--:|--:|")
        for block in (1, 64, 1024):
            forms = [[*derived, f"time={block}"]] + [[*by_hand, f"batch={block}"]] * (block <= 512)
            own, *other = np.min([[microseconds(*form) for form in forms] for _ in range(ROUNDS)], axis=0)
            print(f"| {block} | {own:.2f} | {own / block:.2f} | {''.join(f'{each:.2f}' for each in other)} |")


if __name__ == "__main__":
    main()
