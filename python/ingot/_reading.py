"""Asks the compiler's reader. It is loaded on first use, as a program that only runs graphs has no need of it."""

import json
from collections.abc import Mapping
from typing import Any

from ._errors import Error, error_here


def _message(fault: ValueError) -> str:
    return str(fault.args[0].decode(errors="replace"))


def outline(document: Mapping[str, Any]) -> dict[str, Any]:
    """The "dims" and the "types" that the names in part of a graph stand for."""
    from . import _reader

    text = json.dumps({"version": 1, **document})
    try:
        return dict(json.loads(_reader.outline(text)))
    except ValueError as fault:
        raise error_here(_message(fault)) from None


def check(text: str, places: Mapping[int, str]) -> None:
    """Refuses an unsound graph. `places` has the user's line for some lines of the text."""
    from . import _reader

    try:
        _reader.check(text)
    except ValueError as fault:
        place = places.get(fault.args[1])
        raise (Error(f"{place}: {_message(fault)}") if place else error_here(_message(fault))) from None
