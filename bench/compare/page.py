"""Tables in Markdown, and their place in docs/performance.md."""

import math
import re
from pathlib import Path
from typing import Any

from bench.compare.rows import ROOT

PAGE = ROOT / "docs/performance.md"


def figure(number: float) -> str:
    """To three significant digits."""
    decimals = 2 - math.floor(math.log10(number))
    return f"{round(number, decimals):,.{max(decimals, 0)}f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def setting(hardware: Any, compiler: str, versions: dict[str, str]) -> str:
    cpu = dict(
        re.findall(r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    )
    name = "{model name} (family {cpu family}, model {model})".format(**cpu) if len(cpu) == 3 else "this CPU"
    return (
        f"One core of {name} reaches {hardware['gflops']:.0f} GFLOP/s in f32, and reads "
        f"{hardware['l1_gb_per_s']:.0f} GB/s from L1, {hardware['l2_gb_per_s']:.0f} from L2 and "
        f"{hardware['l3_gb_per_s']:.0f} from L3.\nVersions: {compiler}, "
        f"{', '.join(map(' '.join, versions.items()))}.\n"
    )


def write_section(name: str, text: str) -> None:
    """Replaces what stands between the page's two marks of that name."""
    start, end = f"<!-- bench/run: {name} -->\n", "<!-- end -->"
    before, found, rest = PAGE.read_text().partition(start)
    if not found or end not in rest:
        raise RuntimeError(f"{PAGE} lacks the marks {start.strip()} and {end}")
    PAGE.write_text(f"{before}{start}\n{text}\n{rest[rest.index(end):]}")
