"""What is measured: the rows of each table, and how the command line names one."""

import re
from dataclasses import dataclass, fields, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ACTIVATIONS = ("relu", "tanh", "sigmoid", "gelu", "silu", "crelu", "screlu")


@dataclass(frozen=True)
class Row:
    workload: str
    mode: str  # train, infer, or step: one call of a recurrent net
    batch: int
    # Changes to the workload. Empty ones leave it as it is.
    width: int = 0
    depth: int = 0
    activation: str = ""
    dtype: str = ""
    order: str = ""

    @property
    def trains(self) -> bool:
        return self.mode == "train"

    @property
    def needs_chess(self) -> bool:
        return self.workload.startswith("nnue")

    @property
    def changes(self) -> dict[str, int | str]:
        return {f.name: getattr(self, f.name) for f in fields(self)[3:] if getattr(self, f.name)}

    @property
    def name(self) -> str:
        changes = "".join(f",{key}={value}" for key, value in self.changes.items())
        return f"{self.workload}-{self.mode}-{self.batch}{changes}"


# Each with the changes that it allows, besides its dtype.
WORKLOADS = {
    "tiny": ("width", "depth", "activation"),
    "mlp": ("width", "depth", "activation"),
    "nnue": ("width", "activation", "order"),
    "nnue_deep": ("width", "order"),
    "transformer": (),
    "cnn": (),
    "lstm": (),
}
CHOICES = {"activation": ACTIVATIONS, "dtype": ("f64",), "order": ("shuffled",)}
COUNT = "[1-9][0-9]*"


def parse_row(name: str) -> Row:
    """The inverse of Row.name."""
    head, *changes = name.split(",")
    match = re.fullmatch(f"({'|'.join(WORKLOADS)})-(train|infer|step)-({COUNT})", head)
    if not match or (match[2] == "step" and head != "lstm-step-1"):
        raise ValueError(f"'{head}' names no row; --list shows some")
    row = Row(match[1], match[2], int(match[3]))
    allowed = (*WORKLOADS[row.workload], *(() if row.mode == "step" else ("dtype",)))
    for change in changes:
        key, _, value = change.partition("=")
        if key not in allowed:
            raise ValueError(f"{head} has no '{key}'; it has: {', '.join(allowed) or 'none'}")
        if not re.fullmatch("|".join(CHOICES.get(key, (COUNT,))), value):
            raise ValueError(f"'{key}' takes {', '.join(CHOICES.get(key, ('a positive number',)))}")
        row = replace(row, **{key: value if key in CHOICES else int(value)})  # type: ignore[arg-type]
    return row


SUITES = {
    "main": """
        tiny-train-32 tiny-infer-1 mlp-train-256 mlp-infer-256 mlp-infer-1
        nnue-train-16384 nnue-train-16384,order=shuffled
        nnue_deep-train-16384 nnue_deep-train-16384,order=shuffled
        transformer-train-32 transformer-infer-1 cnn-train-64 cnn-infer-1 lstm-train-32 lstm-step-1""",
    # The transformer has no f64 row, as torch.compile 2.10 fails in the gradient of its attention.
    "variants": """
        mlp-train-256,width=100 mlp-train-256,width=1000 mlp-infer-1,width=100 mlp-infer-1,width=1000
        nnue-train-16384,width=100 nnue-train-16384,width=1000 nnue-train-16384,width=3072
        tiny-train-1024 mlp-train-17 nnue-train-1024 transformer-train-5 cnn-infer-64
        tiny-train-32,activation=gelu nnue-train-16384,activation=relu
        tiny-train-32,depth=8 mlp-train-256,depth=6
        mlp-train-256,dtype=f64""",
    "avx2": """
        tiny-train-32 tiny-infer-1 mlp-train-256 nnue-train-16384 transformer-train-32 cnn-train-64""",
}


def select_rows(suite: str, names: list[str]) -> list[Row]:
    """A name is a row's, or the start of some in the suite, such as `mlp` or `mlp-infer`."""
    rows = SUITES[suite].split()
    if names:
        rows = [r for name in names for r in [r for r in rows if r.startswith(name + "-")] or [name]]
    return [parse_row(row) for row in rows]
