"""The commands that write sources or describe something, and the exit statuses."""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest

from support import CUSTOM, FOLDER, MODEL, NET, STORED, TABLE, ingot, ingot_json, needs_custom_ops

COMMANDS = "init compile build check run bench explain opt passes import ops".split()


def test_statuses_and_help():
    assert re.search(r"\d+\.\d+", ingot("--version").stdout)
    assert set(COMMANDS) <= set(ingot("--help").stdout.split())
    assert all(f"ingot {command}" in ingot(command, "--help").stdout for command in COMMANDS)
    assert "absent.json" in ingot("check", "absent.json", status=1).stderr
    assert "--absent" in ingot("check", NET, "--absent", status=2).stderr


def test_init():
    ingot("init", "hello")
    assert Path("hello/main.cpp").exists() and "ingot_add_graph" in Path("hello/CMakeLists.txt").read_text()
    assert "loss" in ingot("check", *Path("hello").glob("*.json")).stdout
    ingot("init", "hello", status=1)


def test_compile():
    ingot("compile", NET, "--output", "all")
    assert {"shared_net" + end for end in (".hpp", ".cpp", "_c.h", "_c.cc")} <= {
        file.name for file in Path("all").iterdir()
    }
    assert "zero_grads" in Path("all/shared_net.hpp").read_text()

    ingot("compile", NET, "-o", "less", "--name", "small", "--inference-only", "--embed-weights")
    header = Path("less/small.hpp").read_text()
    assert "namespace small" in header and "embedded_params" in header and "zero_grads" not in header
    assert Path("less/small.cpp.bin").stat().st_size > 0

    ingot("compile", NET, "-o", "portable", "--portable")
    assert Path("portable/shared_net.cpp").read_text() != Path("all/shared_net.cpp").read_text()


@pytest.mark.parametrize("reader, spelling", [("make", "a\\%b"), ("ninja", "a%b")])
def test_depfile(reader, spelling):
    ingot("compile", TABLE, "-o", "a%b", "--depfile", "rule.d", "--depfile-for", reader)
    targets, sources = Path("rule.d").read_text().split(":")[:2]
    assert f"{spelling}/table.cpp" in targets and "table.json" in sources


@needs_custom_ops
def test_snapshot_and_verify():
    ingot("compile", CUSTOM, "-o", ".", "--name", "flash", "-I", FOLDER / "graphs/include", "-D", "OFFSET=10",
          "--inference-only", "--embed-snapshot")  # fmt: skip
    assert "embedded_prepared" in Path("flash.hpp").read_text()
    assert b"\0\0\0\x40" in Path("flash.cpp.bin").read_bytes()  # the gain, 2
    ingot("compile", TABLE, "-o", ".", "--inference-only", "--verify")
    assert Path("table.cpp").exists()


def test_explain():
    figures = ingot_json("explain", TABLE)
    assert figures["snapshot_bytes"] >= 64 * 64 * 4 and figures["temporary_bytes"] >= 0 and figures["narrowed"] == []
    for name in "infer", "forward", "backward", "forward_backward":
        function = figures["functions"][name]
        assert function["kernels"] > 0 and function["workspace_bytes"] >= function["live_bytes"] >= 0
    assert "backward" not in ingot_json("explain", NET, "--entry", "board")["functions"]
    assert ingot("explain", TABLE, "--dot").stdout.startswith("digraph")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is missing")
def test_explain_page():
    ingot("explain", TABLE, "--html", "page.html")
    assert "<svg" in Path("page.html").read_text()


def test_opt_and_passes():
    assert "fuse-kernels" in ingot("passes").stdout and "| `fuse-kernels`" in ingot("passes", "--markdown").stdout
    before = ingot("opt", NET, "--entry", "board").stdout
    assert "table" in before and "line.w" not in before
    Path("printed.txt").write_text(before)
    assert ingot("opt", "printed.txt", "--passes", "fold-constants,fuse-kernels").stdout not in ("", before)


def test_import_keeps_work():
    words = ["import", MODEL, "--dim", "frames=2", "--output", "model.json"]
    shutil.copy(STORED / "gain.safetensors", "model.safetensors")
    ingot(*words, status=1)
    assert not Path("model.json").exists()
    ingot(*words, "--force")
    assert "head" in ingot("check", "model.json").stdout


def test_ops():
    assert "cholesky" in ingot("ops").stdout and "dilation" in ingot("ops", "conv").stdout
    assert "| `conv` |" in ingot("ops", "--markdown").stdout
    assert "nodes" in json.loads(ingot("ops", "--schema").stdout)["properties"]
    assert "conv" in [getattr(node, "name", "") for node in ast.parse(ingot("ops", "--python").stdout).body]
