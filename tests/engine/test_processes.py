"""Threads, forks, workers, interrupts and what gets imported."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from oracle import make_data, ridge_gap
from threadpoolctl import threadpool_info

import oddsmith
from oddsmith import LogisticRegression

X, y = make_data(60_000, 10)


def fit(_=None):
    return LogisticRegression().fit(X, y).coef_


def run(code, **environment):
    command = [sys.executable, "-W", "error", "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_reruns_and_concurrent_fits_give_the_same_bits():
    expected, before = fit(), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert all((coef == expected).all() for coef in pool.map(fit, range(8)))
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:.*fork")
def test_a_forked_child_fits_after_its_parent_has():
    expected, context = fit(), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(int((fit() != expected).any())))
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_joblib_workers_and_a_single_thread():
    jobs = [joblib.delayed(LogisticRegression().fit)(X, y) for _ in range(2)]
    for model in [*joblib.Parallel(2)(jobs), LogisticRegression(n_jobs=1).fit(X, y)]:
        assert ridge_gap(model, X, y) < 1e-8


def test_kernels_run_where_no_cache_can_be_written():
    code = """
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import numpy as np
from oddsmith.kernels.elementary import exp_negative
print(exp_negative(-2.0))
"""
    assert float(run(code)) == pytest.approx(np.exp(-2), rel=1e-15)


def test_a_cached_kernel_follows_a_change_to_one_that_it_calls(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(oddsmith.__path__[0], tmp_path / "oddsmith", ignore=skipped)
    code = """
import numpy as np
from oddsmith.kernels.passes import binary_curvatures
binary_curvatures(np.array([30.0]), found := np.empty(1))
print(found[0])
"""
    before = float(run(code, PYTHONPATH=str(tmp_path)))
    called = copy / "kernels/elementary.py"
    called.write_bytes(called.read_bytes().replace(b"= -600.0", b"= -20.0"))
    after = float(run(code, PYTHONPATH=str(tmp_path)))
    np.testing.assert_allclose([before, after], np.exp([-30, -20]))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_an_interrupt_ends_a_fit_and_leaves_the_engine_usable():
    expected, previous = fit(), signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            while True:
                fit()
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert (fit() == expected).all()


def test_libraries_load_only_when_needed():
    code = """
import sys, oddsmith
print("numpy" in sys.modules)
oddsmith.LogisticRegression().fit([[0], [1], [2]], [0, 1, 0])
print("numba" in sys.modules, "matplotlib" in sys.modules)
"""
    assert run(code).split() == ["False"] * 3
