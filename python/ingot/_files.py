"""Writes files as the runtime does: whole or not at all, through links, and never over a read-only one."""

import os
import shutil
import stat
import tempfile
from pathlib import Path

from ._errors import Error


def write_atomically(path: Path, contents: bytes) -> None:
    path = path.resolve()
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise Error(f"{path} is read-only; make it writable, or remove it")
    with tempfile.TemporaryDirectory(prefix=".ingot-", dir=path.parent) as folder:
        staged = Path(folder, path.name)
        staged.write_bytes(contents)
        if path.exists():
            shutil.copymode(path, staged)
        os.replace(staged, path)
