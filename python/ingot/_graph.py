"""A whole graph: what its results reach, as the text of a graph file."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.numpy

from ._dtypes import Array
from ._errors import error_here
from ._files import write_atomically
from ._reading import check
from ._sizes import Size, dims_document, joined
from ._tensor import Tensor
from ._writing import Scope, reached, with_functions

Outputs = Tensor | Sequence[Tensor] | Mapping[str, Tensor]


@dataclass
class Entry:
    """One use of a graph. `wrt` has patterns for the parameters that the loss trains: by default, all.

    With `stream`, it takes that range block by block.
    """

    outputs: Outputs = ()
    loss: Tensor | None = None
    wrt: str | Sequence[str] | None = None
    updates: Mapping[Tensor, Tensor] = field(default_factory=dict)
    stream: Size | str | None = None

    def _labelled_outputs(self) -> list[tuple[str | None, Tensor]]:
        if isinstance(self.outputs, Mapping):
            return list(self.outputs.items())
        return [(None, x) for x in ([self.outputs] if isinstance(self.outputs, Tensor) else self.outputs)]

    def _roots(self) -> list[Tensor]:
        roots = [x for _, x in self._labelled_outputs()] + [*self.updates, *self.updates.values()]
        roots += [] if self.loss is None else [self.loss]
        for root in roots:
            if not isinstance(root, Tensor):
                raise error_here(f"outputs, losses and updates must be tensors, not {root!r}")
        return roots

    def _keys(self, scope: Scope) -> dict[str, Any]:
        keys = {
            "outputs": [
                scope.export(x, "output") if name is None else scope.export_as(x, name)
                for name, x in self._labelled_outputs()
            ],
            "loss": None if self.loss is None else scope.export(self.loss, "loss"),
            "stream": None if self.stream is None else str(self.stream),
            "updates": {
                scope.export(old, "state"): scope.export(new, f"next_{scope.own_name(old)}")
                for old, new in self.updates.items()
            },
        }
        wrt = {} if self.wrt is None else {"wrt": self.wrt if isinstance(self.wrt, str) else list(self.wrt)}
        return {key: value for key, value in keys.items() if value} | wrt


def _lines(value: Any, depth: int, indent: str = "") -> Iterator[tuple[str | None, str]]:
    """Each member of the outer `depth` levels of objects has its own line. Gives the lines with their keys."""
    for number, (key, item) in enumerate(value.items(), start=1):
        start, comma = f"{indent}  {json.dumps(key, ensure_ascii=False)}: ", "," * (number < len(value))
        if isinstance(item, dict) and item and depth > 1:
            yield None, start + "{"
            yield from _lines(item, 3 if key == "functions" and not indent else depth - 1, indent + "  ")
            yield None, f"{indent}  }}{comma}"
        else:
            yield (key if indent == "  " else None), start + json.dumps(item, ensure_ascii=False) + comma


class Graph:
    """All that the given results depend on. The first five arguments are those of its default `Entry`."""

    def __init__(
        self,
        outputs: Outputs = (),
        loss: Tensor | None = None,
        *,
        wrt: str | Sequence[str] | None = None,
        updates: Mapping[Tensor, Tensor] | None = None,
        stream: Size | str | None = None,
        entries: Mapping[str, Entry] | None = None,
        name: str = "net",
        max_batch: int | None = None,
    ) -> None:
        default, entries = Entry(outputs, loss, wrt, updates or {}, stream), entries or {}
        roots = [root for entry in [default, *entries.values()] for root in entry._roots()]
        scope = Scope(reached(roots, lambda source: True)[0])
        results = default._keys(scope)
        if entries:
            results["entries"] = {key: entry._keys(scope) for key, entry in entries.items()}
        head = {"version": 1, "name": name}
        head |= dims_document(joined([scope.ranges, {} if max_batch is None else {"batch": (1, max_batch)}]))
        head |= {"includes": scope.includes} if scope.includes else {}
        self._document = with_functions(head | scope.sections()) | results
        self.name = name
        self.input_names = list(self._document.get("inputs", {}))
        self.loss_name: str | None = results.get("loss")
        self.weights: dict[str, Array] = scope.weights()
        """The values that parameters and state were declared with, by name."""

        keys = [key for key, _ in _lines(self._document, 2)]
        check(self.to_json(), {line: scope.places[key] for line, key in enumerate(keys, 2) if key in scope.places})

    def to_json(self, weights: str | None = None) -> str:
        """The text of a graph file, which may name a file of weights."""
        document = self._document | ({} if weights is None else {"weights": weights})
        return "".join(f"{line}\n" for line in ["{", *(line for _, line in _lines(document, 2)), "}"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes NAME.json. Any `weights` go to NAME.initial.safetensors, so as to replace no trained ones."""
        weights = Path(path).with_suffix(".initial.safetensors")
        if self.weights:
            stored = {
                name: value[..., None].view(value.real.dtype) if value.dtype.kind == "c" else value
                for name, value in self.weights.items()
            }
            write_atomically(weights, safetensors.numpy.save(stored))
        write_atomically(Path(path), self.to_json(weights.name if self.weights else None).encode())
