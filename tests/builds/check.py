"""Checks that generated code builds without a warning, and that its calls fit in 64 KiB of stack.

Usage: check.py INGOT CXX FLAG...
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import graphs

# A call's stack is a frame of each kind. The rest of the 64 KiB is for the small frames between them.
MOST_BYTES = {"public function": 8 << 10, "tile loop": 8 << 10, "kernel": 44 << 10}


def kind_of(function: str) -> str:
    """GCC gives a function's declaration, and Clang its mangled name."""
    if "call_part" in function:
        return "tile loop"
    return "public function" if re.search(r":ingot::Status |:_ZN12ingot_graphs(?!.*6kernel)", function) else "kernel"


def main(ingot: str, *compiler: str) -> int:
    chosen = graphs.FOR_EVERY_SET | (graphs.FOR_ONE_SET if "-march=x86-64" in compiler else {})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stem, graph in chosen.items():
            (folder / f"{stem}.json").write_text(json.dumps(graph))
            subprocess.run([ingot, "compile", folder / f"{stem}.json", "-o", folder], check=True)
        (folder / "all.cpp").write_text("".join(f'#include "{stem}.cpp"\n' for stem in chosen))
        flags = ["-std=c++20", "-fPIC", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fstack-usage"]
        subprocess.run([*compiler, *flags, "-c", folder / "all.cpp", "-o", folder / "all.o"], check=True)
        frames = [line.rsplit("\t", 2) for line in (folder / "all.su").read_text().splitlines()]

    too_large = [(function, size) for function, size, _ in frames if int(size) > MOST_BYTES[kind_of(function)]]
    for function, size in too_large:
        print(f"a {kind_of(function)} takes {size} bytes of stack: {function}")
    return 1 if too_large else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
