"""Races the real models, and reports on them."""

import argparse
from importlib.metadata import version

from bench.compare.ingot import Ingot
from bench.compare.page import figure, setting, table, write_section
from bench.compare.rows import ROOT
from bench.models.export import MODELS, model_folder
from bench.models.race import Race

PEERS = ("ONNX Runtime", "OpenVINO", "ncnn", "PyTorch")


def run_models(builds: dict[str, Ingot], options: argparse.Namespace) -> None:
    """`builds` has "Ingot", and any others, which run on one thread only."""
    if unknown := set(options.rows) - set(MODELS):
        raise RuntimeError(f"there is no model {min(unknown)}; there are {', '.join(MODELS)}")
    native, rows = builds["Ingot"], []
    for name in options.rows or MODELS:
        race = Race(model_folder(name, ROOT / "build/bench/models"))
        error = max(race.error_of(native, 2), *(race.error_of(ingot, 1) for ingot in builds.values()))
        one = race.times(builds, 1, options.rounds, options.seconds)
        two = race.times({"Ingot": native}, 2, options.rounds, options.seconds)
        times = [figure(ms) if (ms := (one.ingot | one.peers).get(column)) else "" for column in (*builds, *PEERS)]
        rows.append([f"`{name}`", *times, f"**{one.lead:.2f}×**", f"{two.lead:.2f}×", f"{error:.0e}"])
        print(*rows[-1], flush=True)

    compiler = native.compiler_version()
    versions = {name: version(name.replace(" ", "").replace("Py", "")) for name in PEERS}
    header = ["Best times, ms", *builds, *PEERS, "Lead", "On two threads", "Error"]
    text = f"{table(header, rows)}\n{setting(native.hardware_limits(), compiler, versions)}"
    print("\n" + text)
    if not options.rows:
        write_section("models", text)
