#!/usr/bin/env python3
"""Runs `ingot run` on case folders and compares with their right answers. Needs only Python.

    check.py INGOT FOLDER... [-- FLAGS FOR ingot run]

A case holds graph.json or model.onnx, data.safetensors, perhaps flags.txt, and the right answers in
infer.safetensors, train.safetensors or both. The tensors in its frozen.txt must get no gradient. Or it holds
error.txt: the call must then exit with 1, write no result, and have each of that file's lines in its "error:"
and "note:" lines.
"""

from __future__ import annotations

import json
import math
import os
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

GRAPH_FILES = ("graph.json", "model.onnx")
CODES = {"F32": "f", "F64": "d", "I8": "b", "U8": "B", "I16": "h", "I32": "i", "I64": "q", "BOOL": "?"}
# An element may be off by RELATIVE of itself plus SCALED of its tensor's largest finite element.
RELATIVE = {"F32": 1e-4, "F64": 1e-10}
SCALED = {"F32": 2e-5, "F64": 1e-12}


class Tensor(NamedTuple):
    dtype: str
    shape: list[int]
    values: tuple[float, ...]


def read_safetensors(path: Path) -> dict[str, Tensor]:
    raw = path.read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    tensors = {}
    for name, entry in json.loads(raw[8:start]).items():
        if name != "__metadata__":
            layout = f"<{math.prod(entry['shape'])}{CODES[entry['dtype']]}"
            values = struct.unpack_from(layout, raw, start + entry["data_offsets"][0])
            tensors[name] = Tensor(entry["dtype"], entry["shape"], values)
    return tensors


def difference(got: Tensor, want: Tensor) -> str | None:
    if got[:2] != want[:2]:
        return f"is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    slack = SCALED.get(want.dtype, 0) * max((abs(v) for v in want.values if math.isfinite(v)), default=0)
    for index, (g, w) in enumerate(zip(got.values, want.values)):
        if g == w or (math.isnan(g) and math.isnan(w)):
            continue
        if not (math.isfinite(w) and abs(g - w) <= slack + RELATIVE.get(want.dtype, 0) * abs(w)):
            return f"element {index} is {g}, not {w}"
    return None


def words_in(path: Path) -> list[str]:
    return path.read_text().split() if path.exists() else []


def check(ingot: str, case: Path, flags: list[str]) -> str | None:
    """What is wrong with this case's result, if anything."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out.safetensors")
        graph = next(path for name in GRAPH_FILES if (path := case / name).exists())
        command = [ingot, "run", str(graph), "--data", str(case / "data.safetensors"), *words_in(case / "flags.txt")]

        def run(mode: str) -> subprocess.CompletedProcess[str]:
            out.unlink(missing_ok=True)
            line = [*command, "-o", str(out), "--mode", mode, *flags]
            return subprocess.run(line, capture_output=True, text=True, errors="replace", check=False)

        if (case / "error.txt").exists():
            done = run("infer")
            if done.returncode != 1 or out.exists() or "Sanitizer" in done.stderr:
                return f"not refused cleanly: exit {done.returncode}"
            lines = done.stderr.replace(str(case), "").splitlines()
            said = "\n".join(line for line in lines if "error:" in line or "note:" in line)
            unsaid = [w for w in (case / "error.txt").read_text().splitlines() if w not in said]
            return f"the message lacks {unsaid}: {said[:200]}" if unsaid else None

        for mode, answers in (("infer", "infer"), ("train", "train"), ("fused", "train")):
            if not (case / f"{answers}.safetensors").exists():
                continue
            done = run(mode)
            if done.returncode != 0 or not out.exists():
                return f"{mode}: exit {done.returncode}: {done.stderr[:300]}"
            got = read_safetensors(out)
            for name, want in read_safetensors(case / f"{answers}.safetensors").items():
                if fault := difference(got[name], want) if name in got else "is missing":
                    return f"{mode}: '{name}' {fault}"
            if trained := [name for name in words_in(case / "frozen.txt") if f"grad.{name}" in got]:
                return f"{mode}: trains {trained}"
    return None


def main(words: list[str]) -> int:
    split = words.index("--") if "--" in words else len(words)
    ingot, folders, flags = words[0], words[1:split], words[split + 1 :]
    cases = sorted(graph.parent for folder in folders for name in GRAPH_FILES for graph in Path(folder).rglob(name))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = list(pool.map(lambda case: check(ingot, case, flags), cases))
    for case, fault in zip(cases, faults):
        if fault:
            print(f"{case.parent.name}/{case.name}: {fault}")
    failed = sum(fault is not None for fault in faults)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return int(failed > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
