"""Run work on ranges of rows, one range per core, with results in a fixed order.

Numba's own threading layers either abort under concurrent calls or break `fork`, so kernels
release the GIL and run on this pool instead.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import pairwise
from typing import Any

# Waking a thread costs about as much as reading this many numbers.
WORK_PER_THREAD = 350_000


_N_JOBS: ContextVar[int | None] = ContextVar("n_jobs", default=None)


def thread_count() -> int:
    """The cores that this process may use. joblib sets OMP_NUM_THREADS in its workers."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit):
        cores = min(cores, int(limit))
    n_jobs = _N_JOBS.get() or cores
    return min(cores, n_jobs) if n_jobs > 0 else max(cores + 1 + n_jobs, 1)


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """As in joblib, -1 is every core and -2 all but one."""
    token = _N_JOBS.set(n_jobs)
    try:
        yield
    finally:
        _N_JOBS.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="oddsmith")


def over_ranges[Result](
    work: Callable[[int, int], Result], count: int, size: float
) -> list[Result]:
    """Call `work(begin, end)` on consecutive ranges that cover `count` items of `size` in all."""
    if size < 2 * WORK_PER_THREAD:
        return [work(0, count)]
    parts = max(1, min(thread_count(), count, int(size // WORK_PER_THREAD)))
    own, *others = pairwise(count * part // parts for part in range(parts + 1))
    # The context carries NumPy's error state.
    with single_threaded_blas():
        jobs = [_pool().submit(copy_context().run, partial(work, *bounds)) for bounds in others]
        return [work(*own), *(job.result() for job in jobs)]


def chunks(begin: int, end: int, step: int) -> Iterator[slice]:
    return (slice(first, min(first + step, end)) for first in range(begin, end, max(step, 1)))


@cache
def _blas_libraries(has_scipy: bool) -> list[Any]:
    """SciPy brings a second BLAS, so the search is made again once that is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasLimit:
    """BLAS's thread count is global: the first fit in lowers it, the last one out restores it."""

    lock = threading.Lock()
    holders = 0
    counts: tuple[tuple[Any, int], ...] = ()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS's threads from spinning against ours."""
    with _BlasLimit.lock:
        if not _BlasLimit.holders:
            libraries = _blas_libraries("scipy.linalg" in sys.modules)
            _BlasLimit.counts = tuple((each, each.get_num_threads()) for each in libraries)
            for library in libraries:
                library.set_num_threads(1)
        _BlasLimit.holders += 1
    try:
        yield
    finally:
        with _BlasLimit.lock:
            _BlasLimit.holders -= 1
            if not _BlasLimit.holders:
                for library, count in _BlasLimit.counts:
                    library.set_num_threads(count)


def _forget_threads() -> None:
    _pool.cache_clear()
    _BlasLimit.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
