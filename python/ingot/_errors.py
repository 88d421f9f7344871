"""The package's exception, and the place in the user's code that it names."""

import inspect
from types import FrameType


class Error(ValueError):
    """A fault in a graph, in the arguments of a call, or in a file."""


def users_line() -> str:
    """The innermost "file:line" that is outside this package."""
    frame: FrameType | None = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame = frame.f_back
    return "ingot" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"


def error_here(message: str) -> Error:
    return Error(f"{users_line()}: {message}")
