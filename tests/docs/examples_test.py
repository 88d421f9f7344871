"""examples_test.py PAGE BUILD_DIRECTORY: follows a page's examples in an empty folder, with Ingot installed.

A code block counts if it is one of these:
- Its first line is a comment with a file's name. It is written to that file, or appended after "NAME, continued".
- Its language is `console`. Each `$` line is run, and must print the lines below it.
- Its first line is "// Generated from GRAPH". The source that Ingot generates from GRAPH must hold its lines.

A page that imports PyTorch is skipped, with the exit status 77, unless the interpreter in $PYTHON has it.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FRACTION = re.compile(r"-?\d+\.\d+")


def same(expected, line):
    """The last digits of a trained net's figures depend on the CPU."""
    pairs = zip(FRACTION.findall(expected), FRACTION.findall(line))
    words_match = FRACTION.sub("#", expected).split() == FRACTION.sub("#", line).split()
    return words_match and all(abs(float(a) - float(b)) <= 0.02 for a, b in pairs)


def expect_lines(expected, text):
    """They must come in this order, but the page may leave others out."""
    lines = iter(text.splitlines())
    for wanted in expected:
        if wanted.strip() not in ("", "// …") and not any(same(wanted, line) for line in lines):
            sys.exit(f"{text}\nThe page has this line, but the text above does not:\n{wanted}")


def run(command, expected):
    print("$", command, flush=True)
    call = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if (call.returncode != 0) != any("error:" in line for line in expected):
        sys.exit(f"{call.stdout}\nThe exit status was {call.returncode}.")
    expect_lines(expected, call.stdout)


def follow(page):
    commands = 0
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.M | re.S):
        first, *rest = block.splitlines()
        if language == "console":
            for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                command, *expected = step.splitlines()
                run(command, expected)
                commands += 1
        elif file := re.fullmatch(r"(?://|#) (\w+\.\w+)(, continued)?", first):
            with open(file[1], "a" if file[2] else "w", encoding="utf-8") as stream:
                stream.write(block)
        elif graph := re.fullmatch(r"// Generated from (\S+)", first):
            source = graph[1] if Path(graph[1]).exists() else CHECKOUT / graph[1]
            subprocess.run(["ingot", "compile", source, "-o", "excerpt"], check=True)
            expect_lines(rest, next(Path("excerpt").glob("*.cpp")).read_text())
    if commands == 0:
        sys.exit("The page has no command to run.")


def has_pytorch():
    return subprocess.run([os.environ["PYTHON"], "-c", "import torch"], stderr=subprocess.DEVNULL).returncode == 0


def main():
    page, build = (Path(argument).resolve() for argument in sys.argv[1:])
    text = page.read_text(encoding="utf-8")
    if "\nimport torch\n" in text and not has_pytorch():
        print("Skipped, as this Python has no PyTorch.")
        sys.exit(77)
    with tempfile.TemporaryDirectory() as prefix, tempfile.TemporaryDirectory() as project:
        subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
        os.environ["PATH"] = f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"
        python = Path(prefix, "bin/python")
        python.write_text(f'#!/bin/sh\nexec {shlex.quote(os.environ["PYTHON"])} -B "$@"\n')
        python.chmod(0o755)
        os.environ.update(PYTHONPATH=str(build / "python"), INGOT_EXECUTABLE=f"{prefix}/bin/ingot")
        os.environ["CXXFLAGS"] = "-Wall -Wextra -Wpedantic -Werror"
        os.chdir(project)
        follow(text)


if __name__ == "__main__":
    main()
