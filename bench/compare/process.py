"""Sets this process up for the peers, which read their settings when they are imported."""

import ctypes
import os
from pathlib import Path

AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    # torch.compile would otherwise take code for wider vectors from its cache, and crash.
    "TORCHINDUCTOR_CACHE_DIR": str(Path(__file__).parents[2] / "build/bench/inductor-avx2"),
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def confine_peers(avx2: bool) -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    if avx2:
        os.environ.update(AVX2_ONLY)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Otherwise glibc gives large tensors back to the kernel, and every step faults their pages in again."""
    m_trim_threshold, m_mmap_max, m_arena_max = -1, -4, -8
    for option, value in ((m_trim_threshold, -1), (m_mmap_max, 0), (m_arena_max, 1)):
        ctypes.CDLL(None).mallopt(option, value)
