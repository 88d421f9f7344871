"""Sizes that vary from call to call."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import error_here
from ._reading import outline

Ranges = Mapping[str, tuple[int, int]]


class Size:
    """An expression of ranges, in a canonical form. It has + - * and //."""

    def __init__(self, text: str, ranges: Ranges) -> None:
        self.text = text
        self.ranges = ranges

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size | str) and self.text == str(other)

    def __hash__(self) -> int:
        return hash(self.text)

    def _with(self, other: object, form: str) -> Any:
        if not isinstance(other, Size | numbers.Integral):
            return NotImplemented
        ranges = joined([self.ranges, other.ranges if isinstance(other, Size) else {}])
        unused_name = "size" + "_" * max(map(len, ranges), default=0)
        document = dims_document(ranges)
        document["dims"] = {**document.get("dims", {}), unused_name: form.format(f"({self})", f"({other})")}
        return size_from(outline(document)["dims"][unused_name], ranges)

    def __add__(self, other: int | Size) -> int | Size:
        return self._with(other, "{0} + {1}")

    def __radd__(self, other: int) -> int | Size:
        return self._with(other, "{1} + {0}")

    def __sub__(self, other: int | Size) -> int | Size:
        return self._with(other, "{0} - {1}")

    def __rsub__(self, other: int) -> int | Size:
        return self._with(other, "{1} - {0}")

    def __mul__(self, other: int | Size) -> int | Size:
        return self._with(other, "{0} * {1}")

    def __rmul__(self, other: int) -> int | Size:
        return self._with(other, "{1} * {0}")

    def __floordiv__(self, other: int | Size) -> int | Size:
        return self._with(other, "{0} / {1}")

    def __rfloordiv__(self, other: int) -> int | Size:
        return self._with(other, "{1} / {0}")

    def __neg__(self) -> int | Size:
        return self * -1


SizeLike = int | str | Size


def dim(name: str, max: int, min: int = 1) -> Size:
    """A range, from which each call picks a size. The batch's range can also be written "batch"."""
    if name == "batch" and min != 1:
        raise error_here("the range of the batch starts at 1")
    ranges = {name: (int(min), int(max))}
    outline(dims_document(ranges))
    return Size(name, ranges)


def size_from(written: int | str, ranges: Ranges) -> int | Size:
    return written if isinstance(written, int) else Size(written, ranges)


def joined(all_ranges: Iterable[Ranges]) -> Ranges:
    result: dict[str, tuple[int, int]] = {}
    for ranges in all_ranges:
        for name, bounds in ranges.items():
            if result.setdefault(name, bounds) != bounds:
                raise error_here(f"the dim {name!r} has two ranges, {result[name]} and {bounds}; rename one")
    return result


def ranges_in(value: object) -> Ranges:
    if isinstance(value, list | tuple):
        return joined(map(ranges_in, value))
    return value.ranges if isinstance(value, Size) else {}


def dims_document(ranges: Ranges) -> dict[str, Any]:
    """The keys of a graph file that declare these ranges."""
    dims = {
        name: {"max": most} if least == 1 else {"min": least, "max": most}
        for name, (least, most) in ranges.items()
        if name != "batch"
    }
    return ({"max_batch": ranges["batch"][1]} if "batch" in ranges else {}) | ({"dims": dims} if dims else {})
