"""Clocks and tables that every benchmark shares."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


def best_time(work, *, repeats=5, budget=5.0):
    """Seconds for the fastest of several calls after a warm-up, and what the last returned.

    Work that takes longer than `budget` is called once: next to that, warming up costs nothing.
    """
    times = []
    while len(times) <= repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def run_process(command, **options):
    """The wall time and peak memory of one whole process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet | options) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"This command failed: {command}")
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return Usage(time.perf_counter() - start, usage.ru_maxrss / unit)


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):,g} {unit}"


def print_table(header, rows):
    for row in header, ["---"] * len(header):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
