"""Times Ingot beside its peers, after checking that all agree.

A whole suite rewrites its section of docs/performance.md. Named rows and the avx2 suite are only printed:

    bench/run --chess batch.bf
    bench/run mlp-infer cnn-train-64 tiny-train-100,width=48,depth=3,activation=gelu,dtype=f64
    bench/run --suite models resnet18 minilm_128_int8
"""

import argparse
import os
import sys
from pathlib import Path

from bench.compare.ingot import Ingot
from bench.compare.process import confine_peers, keep_freed_memory
from bench.compare.rows import SUITES, select_rows


def race_real_models(options: argparse.Namespace) -> None:
    builds = {"Ingot": Ingot(os.environ["INGOT"], "native")}
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        builds["With AVX2 alone"] = Ingot(os.environ["INGOT"], "x86-64-v3")
    keep_freed_memory()
    from bench.models.suite import MODELS, run_models  # imports the peers

    if options.list:
        print("\n".join(MODELS))
    else:
        run_models(builds, options)


def main() -> None:
    parser = argparse.ArgumentParser(
        "bench/run", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        metavar="ROW",
        help="WORKLOAD-MODE-BATCH[,KEY=VALUE...], or the start of a suite's rows",
    )
    add(
        "--suite",
        choices=[*SUITES, "models"],
        default="main",
        help="default: main; avx2 holds Ingot and the peers to AVX2, and models has the real models",
    )
    add("--list", action="store_true", help="print the rows' names, and stop")
    add(
        "--chess",
        type=Path,
        metavar="FILE",
        help="positions for the NNUE rows: bulletformat, or .safetensors",
    )
    add("--rounds", type=int, default=10, help="how many turns each contestant gets (default 10)")
    add("--seconds", type=float, default=0.2, help="the length of a turn (default 0.2)")
    options = parser.parse_args()
    if options.rounds < 1 or not options.seconds >= 0.001:
        parser.error("--rounds must be at least 1, and --seconds at least 0.001")
    if options.suite == "models":
        race_real_models(options)
        return
    try:
        rows = select_rows(options.suite, options.rows)
    except ValueError as error:
        parser.error(str(error))
    if options.list:
        print("\n".join(row.name for row in rows))
        return
    if any(row.needs_chess for row in rows) and not (options.chess and options.chess.is_file()):
        parser.error(
            "the NNUE rows need a file of positions, with --chess; docs/performance.md says where to get one"
        )

    ingot = Ingot(os.environ["INGOT"], "x86-64-v3" if options.suite == "avx2" else "native")
    confine_peers(avx2=options.suite == "avx2")
    from bench.compare.suite import run_suite  # imports the peers

    run_suite(rows, ingot, options)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(f"bench/run: {error}")
