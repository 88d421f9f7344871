"""Ingot's command line, and the programs in bench/CMakeLists.txt."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from bench.compare.rows import ROOT


class Ingot:
    """Make it before `confine_peers`, since its processes get the environment and the CPUs of that time."""

    def __init__(self, program: str, arch: str) -> None:
        self.program = os.path.abspath(shutil.which(program) or program)
        self.folder = ROOT / "build/bench" / arch
        self.cpus = sorted(os.sched_getaffinity(0))
        self.environment = dict(os.environ)
        self.environment["INGOT_CXXFLAGS"] = f"-march={arch} {os.environ.get('INGOT_CXXFLAGS', '')}"
        options = [f"-DINGOT_EXECUTABLE={self.program}", f"-DARCH={arch}"]
        self.output("cmake", "-S", ROOT / "bench", "-B", self.folder, "-G", "Ninja", *options)
        self.output("ninja", "-C", self.folder, "peak", "eigen_peer")

    def output(self, *words: object, threads: int = 1) -> str:
        command = ["taskset", "-c", ",".join(map(str, self.cpus[-threads:])), *map(str, words)]
        finished = subprocess.run(command, env=self.environment, text=True, capture_output=True, check=False)
        if finished.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{finished.stdout}{finished.stderr}")
        return finished.stdout

    def params(self, graph: Path) -> dict[str, list[int]]:
        sections = self.output(self.program, "check", graph).split("\n\n")
        listed = next(section for section in sections if section.startswith("parameters"))
        return {name: json.loads(shape) for name, shape in re.findall(r"^ +(\S+) +\w+(\[.*\])", listed, re.M)}

    def run(self, job: list[object], results: Path, threads: int) -> None:
        self.output(self.program, "run", *job, "--threads", threads, "-o", results, threads=threads)

    def bench(self, job: list[object], seconds: float, threads: int) -> Any:
        options = ["--threads", threads, "--seconds", seconds, "--json"]
        return json.loads(self.output(self.program, "bench", *job, *options, threads=threads))

    def compiler_version(self) -> str:
        return self.output(*os.environ.get("CXX", "c++").split(), "--version").splitlines()[0]

    def hardware_limits(self) -> Any:
        return json.loads(self.output(self.folder / "peak"))

    def build_seconds(self, workload: str) -> tuple[float, float]:
        """For `ingot compile` alone, and from graph to library as `ingot_add_graph` goes."""

        def seconds(*command: object) -> float:
            start = time.perf_counter()
            self.output(*command)
            return time.perf_counter() - start

        def library() -> float:
            self.output("ninja", "-C", self.folder, "-t", "clean", workload)
            return seconds("ninja", "-C", self.folder, workload)

        graph = ROOT / "bench/workloads" / f"{workload}.json"
        source = min(seconds(self.program, "compile", graph, "-o", self.folder / "sources") for _ in range(3))
        return source, min(library() for _ in range(3))
