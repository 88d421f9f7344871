"""The stored graphs, which between them have each op and attribute, still give their answers."""

import pytest

from support import FOLDER, OP_GROUPS, check_ops, check_random_ops


@pytest.mark.parametrize("group", OP_GROUPS)
def test_inference(group):
    check_ops(FOLDER / f"ops/{group}.json", group)


def test_training():
    check_ops(FOLDER / "ops/layers.json", "layers.train", "--mode", "train")


def test_random_ops():
    check_random_ops(FOLDER / "ops/random.json")
