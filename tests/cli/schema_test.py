"""docs/graph.schema.json accepts good graphs and refuses bad ones."""

import json
import unittest
from pathlib import Path

from jsonschema import Draft7Validator

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "docs/graph.schema.json").read_text(encoding="utf-8"))


def accepts(node):
    return Draft7Validator(SCHEMA).is_valid({"version": 1, "nodes": {"y": node}})


class Schema(unittest.TestCase):
    def test_is_a_schema(self):
        Draft7Validator.check_schema(SCHEMA)

    def test_accepts_whole_graphs(self):
        graphs = list((ROOT / "tests/cmake").rglob("*.json"))
        self.assertTrue(graphs)
        for graph in graphs:
            Draft7Validator(SCHEMA).validate(json.loads(graph.read_text(encoding="utf-8")))

    def test_accepts_good_nodes(self):
        for node in [
            {"op": "add", "args": [{"op": "relu", "args": ["x"]}, 1], "doc": "nested"},
            {"op": "dense", "args": ["x"], "size": 3, "share": "other"},
            {"op": "dense", "args": ["x"], "size": "4*width"},
            {"op": "conv", "args": ["x", "w"], "stride": 2, "padding": [1, 0]},
            {"op": "constant", "value": [[1, "inf"]]},
        ]:
            self.assertTrue(accepts(node), node)

    def test_refuses_bad_nodes(self):
        for node in [
            {"op": "rleu", "args": ["x"]},
            {"op": "add", "args": ["x"]},
            {"op": "dense", "args": ["x"]},
            {"op": "dense", "args": ["x"], "size": 2.5},
            {"op": "neg", "args": [{"op": "softmax", "args": ["x"], "axsi": 0}]},
        ]:
            self.assertFalse(accepts(node), node)


if __name__ == "__main__":
    unittest.main()
