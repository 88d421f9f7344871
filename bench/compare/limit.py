"""The least time that one core needs for a row, counted from the model and not from Ingot's kernels."""

from typing import Any

from bench.compare.problem import Problem

L1_BYTES = 32 * 1024


def multiply_adds(problem: Problem) -> tuple[float, float]:
    """For one row of the batch: those of the whole forward pass, and those of a first layer that reads the inputs."""
    sizes = {name: x.size for name, x in problem.params.items()}
    weights = sum(x.size for name, x in problem.params.items() if name.endswith(".weight") and x.ndim == 2)
    match problem.row.workload:
        case "cnn":
            pixels = problem.inputs["image"][0].size
            return pixels * sizes["w1"] + pixels / 4 * sizes["w2"] + weights, pixels * sizes["w1"]
        case "transformer":
            length, width = problem.params["position"].shape
            causal_attention = length * (length + 1) * width
            return length * weights + 2 * causal_attention, 0
        case "lstm":
            steps = 1 if problem.row.mode == "step" else problem.inputs["clip"].shape[1]
            return steps * weights, steps * sizes["cell.ih.weight"]
        case "nnue" | "nnue_deep":
            return weights / 8, 0  # a position needs one bucket of eight
    return weights, sizes["fc1.weight"]


def limit_us(problem: Problem, hardware: Any) -> float:
    """Products at the peak rate, or one reading of the weights if that is slower; and then the sparse layer."""
    row = problem.row
    forward, first_layer = multiply_adds(problem)
    flops = 2 * row.batch * (3 * forward - first_layer if row.trains else forward)
    arithmetic = flops / (hardware["gflops"] / (2 if row.dtype else 1))
    weight_bytes = sum(x.nbytes for x in problem.params.values())
    if not row.needs_chess:
        bandwidth = hardware["l1_gb_per_s" if weight_bytes <= L1_BYTES else "l2_gb_per_s"]
        return float(max(arithmetic, weight_bytes / bandwidth) / 1e3)
    features = sum((problem.inputs[side] >= 0).sum() for side in ("stm", "ntm"))
    sparse_bytes = features * problem.params["table"][0].nbytes * (2 if row.trains else 1)
    return float((arithmetic + sparse_bytes / hardware["l1_gb_per_s"]) / 1e3)
