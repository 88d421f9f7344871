"""Runs the rows, and reports on them."""

import argparse
import sys
import time
from importlib.metadata import version

from bench.compare import page, report
from bench.compare.ingot import Ingot
from bench.compare.limit import limit_us
from bench.compare.measure import measure
from bench.compare.problem import make_problem
from bench.compare.rows import WORKLOADS, Row


def run_suite(rows: list[Row], ingot: Ingot, options: argparse.Namespace) -> None:
    folder = ingot.folder / "rows"
    folder.mkdir(exist_ok=True)
    hardware, results, start = ingot.hardware_limits(), [], time.perf_counter()
    for row in rows:
        print(f"{time.perf_counter() - start:4.0f} s  {row.name}: ", end="", flush=True)
        try:
            problem = make_problem(row, ingot, options.chess, folder)
            measured = measure(problem, ingot, options.suite == "avx2", options.rounds, options.seconds)
        except RuntimeError as error:
            print(f"failed: {error}")
            continue
        results.append(report.Result(row, measured, limit_us(problem, hardware)))
        timings = measured.ingot | measured.peers
        print(", ".join(f"{name} {page.figure(timing.min_us)}" for name, timing in timings.items()), "µs")

    compiler = ingot.compiler_version()
    versions = {"PyTorch": version("torch"), "JAX": version("jax"), "ONNX Runtime": version("onnxruntime")}
    text = "\n".join(
        [report.summary_table(results), report.peers_table(results), page.setting(hardware, compiler, versions)]
    )
    print("\n" + text)
    if len(results) < len(rows):
        sys.exit("bench/run: some rows failed, so the docs stay as they are")
    if options.rows or options.suite == "avx2":
        return
    page.write_section(options.suite, text)
    if options.suite == "main":
        report.draw_chart(results)
        builds = report.builds_table({name: ingot.build_seconds(name) for name in WORKLOADS})
        print(builds)
        page.write_section("builds", builds)
