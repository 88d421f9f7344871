from collections.abc import Callable
from typing import Any

import numpy as np

from ._dtypes import Array

Slot = tuple[int, str, np.dtype[Any], int]

def plan(
    model: int,
    entry: int,
    trains: bool,
    inputs: tuple[Slot, ...],
    results: tuple[Slot, ...],
    error: type[Exception],
    array_type: type,
    allocate: Callable[..., Array],
    conform: Callable[[str, Any, np.dtype[Any]], Array],
    check_names: Callable[[dict[str, Any], dict[str, Any]], None],
    /,
) -> object: ...
def call(
    plan: object,
    inputs: dict[str, Any],
    results: dict[str, Array],
    params: int,
    prepared: int,
    state: int,
    grads: int,
    workspace: int,
    seed: int,
    /,
) -> dict[str, Array]: ...
