"""What ten times the rows costs in time, and in memory beside the data."""

import tracemalloc
from functools import partial

from benchmarks.problems import clicks, dense, text
from benchmarks.timing import best_time, duration, print_table
from oddsmith import LogisticRegression

CASES = {
    "Dense, 50 columns": (partial(dense, width=50), 200_000, {}),
    "Dense, 50 columns, 5 classes": (partial(dense, width=50, n_classes=5), 50_000, {}),
    "Dense lasso, 50 columns": (partial(dense, width=50, used=0.3), 200_000, {"l1_ratio": 1}),
    "Text": (text, 30_000, {}),
    "Clicks": (clicks, 100_000, {}),
}


def cost(make, n_rows, options):
    fit = partial(LogisticRegression(**options).fit, *make(n_rows))
    seconds, _ = best_time(fit, repeats=3)
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def rows():
    for title, (make, n_rows, options) in CASES.items():
        small, large = (cost(make, n_rows * scale, options) for scale in (1, 10))
        shown = [
            f"{duration(seconds)}, {megabytes:.0f} MB" for seconds, megabytes in (small, large)
        ]
        ratios = [f"{after / before:.1f}x" for before, after in zip(small, large, strict=True)]
        yield title, f"{n_rows:,}", *shown, *ratios


if __name__ == "__main__":
    print_table(("Data", "Rows", "Cost", "Ten times the rows", "Time", "Memory"), rows())
