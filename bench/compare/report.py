"""The tables and the chart for the small nets."""

from dataclasses import dataclass

import matplotlib
from matplotlib.figure import Figure

from bench.compare.measure import Measurement
from bench.compare.page import figure, table
from bench.compare.rows import ROOT, Row

PEERS = ("PyTorch", "torch.compile", "JAX", "ONNX Runtime", "Eigen")
CHART = ROOT / "docs/images/performance.svg"


@dataclass
class Result:
    row: Row
    measured: Measurement
    limit_us: float

    def lead(self, way: str = "one", statistic: str = "min_us") -> float:
        """The fastest peer's time over Ingot's."""
        peer = min(getattr(timing, statistic) for timing in self.measured.peers.values())
        return float(peer / getattr(self.measured.ingot[way], statistic))


def summary_table(results: list[Result]) -> str:
    def cells(result: Result) -> list[str]:
        ingot = result.measured.ingot
        best = ingot["one"].min_us
        return [
            f"`{result.row.name}`",
            figure(best),
            result.measured.fastest_peer,
            f"**{result.lead():.2f}×**",
            f"{result.lead(statistic='median_us'):.2f}×",
            f"{result.lead('separate'):.2f}×" if "separate" in ingot else "",
            f"{result.limit_us / best:.0%}",
            f"{best / ingot['two'].min_us:.2f}×",
        ]

    header = [
        "Row",
        "Ingot, µs",
        "Fastest peer",
        "Lead",
        "By medians",
        "Separate",
        "Of the limit",
        "Two threads",
    ]
    return table(header, [cells(result) for result in results])


def peers_table(results: list[Result]) -> str:
    names = [name for name in PEERS if any(name in result.measured.peers for result in results)]

    def cells(result: Result) -> list[str]:
        peers = result.measured.peers
        times = [figure(peers[name].min_us) if name in peers else "" for name in names]
        return [f"`{result.row.name}`", *times, figure(result.limit_us)]

    return table(["Best times, µs", *names, "Limit"], [cells(result) for result in results])


def builds_table(seconds: dict[str, tuple[float, float]]) -> str:
    rows = [[f"`{name}`", f"{source:.3f}", f"{whole:.1f}"] for name, (source, whole) in seconds.items()]
    return table(["Workload", "`ingot compile`, s", "Graph to object file, s"], rows)


def draw_chart(results: list[Result]) -> None:
    chart = Figure(figsize=(8, 0.9 + 0.3 * len(results)), layout="constrained")
    axes = chart.subplots()
    bars = axes.barh([r.row.name for r in results], [r.lead() for r in results], height=0.65, color="#c8781e")
    axes.bar_label(
        bars, [f"{r.lead():.2f}× {r.measured.fastest_peer}" for r in results], padding=4, fontsize=9
    )
    axes.axvline(1, color="#555", linewidth=0.8, zorder=0)
    axes.set_xlabel("Ingot's speed over the fastest peer's, on one thread")
    axes.margins(x=0.28, y=0.02)
    axes.invert_yaxis()
    axes.tick_params(left=False)
    axes.spines[["top", "right"]].set_visible(False)
    CHART.parent.mkdir(exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ingot"}):
        chart.savefig(CHART, metadata={"Date": None})
