"""The tables and the chart, and their place in docs/performance.md."""

import math
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench.compare.measure import Measurement
from bench.compare.rows import ROOT, Row

PEERS = ("PyTorch", "torch.compile", "JAX", "ONNX Runtime", "Eigen")
PAGE = ROOT / "docs/performance.md"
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


def figure(number: float) -> str:
    """To three significant digits."""
    decimals = 2 - math.floor(math.log10(number))
    return f"{round(number, decimals):,.{max(decimals, 0)}f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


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


def setting(hardware: Any, compiler: str) -> str:
    cpu = dict(
        re.findall(r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    )
    name = "{model name} (family {cpu family}, model {model})".format(**cpu) if len(cpu) == 3 else "this CPU"
    return (
        f"One core of {name} reaches {hardware['gflops']:.0f} GFLOP/s in f32, and reads "
        f"{hardware['l1_gb_per_s']:.0f} GB/s from L1, {hardware['l2_gb_per_s']:.0f} from L2 and "
        f"{hardware['l3_gb_per_s']:.0f} from L3.\nVersions: {compiler}, PyTorch {version('torch')}, "
        f"JAX {version('jax')}, ONNX Runtime {version('onnxruntime')}.\n"
    )


def write_section(name: str, text: str) -> None:
    """Replaces what stands between the page's two marks of that name."""
    start, end = f"<!-- bench/run: {name} -->\n", "<!-- end -->"
    before, found, rest = PAGE.read_text().partition(start)
    if not found or end not in rest:
        raise RuntimeError(f"{PAGE} lacks the marks {start.strip()} and {end}")
    PAGE.write_text(f"{before}{start}\n{text}\n{rest[rest.index(end):]}")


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
