"""Fails if a release's folder lacks an op, attribute, flag, JSON key or CMake argument that the product has.

    complete_test.py INGOT RELEASE CALLS [--now]

CALLS is the log that the folder's `commands` test leaves, so only what ran counts. While the changelog has an
unreleased section, or if that test skipped anything, this is skipped too, unless --now is given.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SKIPPED = 77


def resolved(schema, part):
    return resolved(schema, schema["definitions"][part["$ref"].split("/")[-1]]) if "$ref" in part else part


def attributes_by_op(schema):
    rules = schema["definitions"]["node"]["allOf"]
    return {
        rule["if"]["properties"]["op"]["const"]: rule["then"]["properties"].keys() - {"op", "args", "doc"}
        for rule in rules
    }


def parts_within(schema, part, place):
    """Each alternative of a part of the schema, with a name for its place that is the same wherever it is used."""
    place = part.get("$ref", place).split("/")[-1]
    part = resolved(schema, part)
    yield place, part
    for other in part.get("anyOf", []):
        yield from parts_within(schema, other, place)


def keys_in_schema(schema, part, place):
    for place, part in parts_within(schema, part, place):
        for key, member in part.get("properties", {}).items():
            yield f"key {key} of {place}"
            yield from keys_in_schema(schema, member, key)
        if isinstance(part.get("additionalProperties"), dict):
            yield from keys_in_schema(schema, part["additionalProperties"], place)


def keys_in_graph(schema, part, place, value):
    if not isinstance(value, dict):
        return
    for place, part in parts_within(schema, part, place):
        for key, member in value.items():
            if key in part.get("properties", {}):
                yield f"key {key} of {place}"
                yield from keys_in_graph(schema, part["properties"][key], key, member)
            elif isinstance(part.get("additionalProperties"), dict):
                yield from keys_in_graph(schema, part["additionalProperties"], place, member)


def ops_in_graph(value):
    if isinstance(value, dict) and isinstance(value.get("op"), str):
        yield f"op {value['op'].lower()}"
        yield from (f"attribute {key} of {value['op'].lower()}" for key in value)
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from ops_in_graph(member)


def read_graph(path):
    string_or_comment = r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/'
    return json.loads(re.sub(string_or_comment, lambda found: found[1] or "", path.read_text(), flags=re.S))


def printed_keys(value):
    """Those of what --json printed, apart from the names of passes, dims, functions and outputs."""
    for member in value if isinstance(value, list) else ():
        yield from printed_keys(member)
    for key, member in value.items() if isinstance(value, dict) else ():
        yield key
        is_by_name = key in ("passes", "dims", "functions", "outputs")
        yield from printed_keys(list(member.values()) if is_by_name else member)


def offered(ask, schema, calls):
    for op, attributes in attributes_by_op(schema).items():
        yield f"op {op}"
        yield from (f"attribute {key} of {op}" for key in attributes)
    yield from keys_in_schema(schema, schema, "the graph")
    for command in re.findall(r"^  (\w+)  ", ask("--help"), re.M):
        yield f"command {command}"
        for flag in re.findall(r"^ +(?:-h, *)?(--?\w[\w-]*)", ask(command, "--help"), re.M):
            yield f"flag {flag} of {command}"
    yield from (f"printed key {key}" for call in calls for key in printed_keys(call["json"]))
    lists = re.search(
        r"cmake_parse_arguments\(PARSE_ARGV(.*?)\)", (ROOT / "cmake/ingot_add_graph.cmake").read_text(), re.S
    )
    yield from (f"CMake argument {word}" for word in re.findall(r"[A-Z_]+", lists[1]))


def used(folder, schema, calls):
    for command, *words in (call["words"] for call in calls):
        yield f"command {command}"
        yield from (f"flag {re.sub(r'^-O.$', '-O', word)} of {command}" for word in words)
        if command == "run" and folder in Path(words[0]).resolve().parents and words[0].endswith(".json"):
            graph = read_graph(Path(words[0]))
            yield from ops_in_graph(graph)
            yield from keys_in_graph(schema, schema, "the graph", graph)
    for test in folder.glob("commands/*.py"):
        yield from (f"printed key {key}" for key in re.findall(r'"(\w+)"', test.read_text()))
    project = re.sub(r"#.*", "", (folder / "CMakeLists.txt").read_text())
    for arguments in re.findall(r"ingot_add_graph\((.*?)\)", project, re.S):
        yield from (f"CMake argument {word}" for word in arguments.split())


def main(ingot, release, log, *options):
    def ask(*words):
        return subprocess.check_output([ingot, *words], text=True)

    if "--now" not in options and re.search(r"^## Unreleased", (ROOT / "CHANGELOG.md").read_text(), re.M | re.I):
        print("The changelog has an unreleased section, so the product may be ahead of its folders.")
        return SKIPPED
    if not (HERE / release).is_dir() or not Path(log).exists():
        return f"Release {release} needs a folder in {HERE}, whose `commands` test writes {log}."
    logged = json.loads(Path(log).read_text())
    if "--now" not in options and logged["skipped"] > 0:
        print("Some of the folder's commands were skipped. They need Clang's libraries and Graphviz.")
        return SKIPPED
    calls = logged["calls"]
    schema = json.loads(ask("ops", "--schema"))
    wanted = set(offered(ask, schema, calls))
    missing = wanted - set(used(HERE / release, schema, calls))
    for kind in "op", "attribute", "key", "command", "flag", "printed key", "CMake argument":
        count = sum(item.startswith(kind + " ") for item in wanted)
        print(f"{kind}: {count}")
        assert count > 0, "this script no longer understands how the product lists these"
    return "\n  ".join([f"The folder {release} does not use:", *sorted(missing)]) if missing else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
