import json
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_sessionfinish():
    """Leaves the commands that ran for ../complete_test.py."""
    from support import calls

    if "CALL_LOG" in os.environ:
        Path(os.environ["CALL_LOG"]).write_text("".join(json.dumps(call) + "\n" for call in calls))
