import json
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_terminal_summary(terminalreporter):
    """Leaves the commands that ran for ../complete_test.py."""
    from support import calls

    if "CALL_LOG" in os.environ:
        log = {"calls": calls, "skipped": len(terminalreporter.stats.get("skipped", []))}
        Path(os.environ["CALL_LOG"]).write_text(json.dumps(log))
