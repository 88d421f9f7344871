"""Build tensor graphs, compile them, and run or train them on NumPy arrays. See docs/python.md."""

from . import ops
from ._compile import compile
from ._declarations import input, param, state
from ._entries import CompiledEntry
from ._errors import Error
from ._graph import Entry, Graph
from ._model import Model
from ._optimisers import AdamW, Optimiser, RAdam, Ranger, Setting, Sgd
from ._pytorch import from_torch, to_torch
from ._sizes import Size, dim
from ._tensor import Tensor

__all__ = [
    "AdamW", "CompiledEntry", "Entry", "Error", "Graph", "Model", "Optimiser", "RAdam", "Ranger", "Setting", "Sgd",
    "Size", "Tensor", "compile", "dim", "from_torch", "input", "ops", "param", "state", "to_torch",
]  # fmt: skip
