"""Draw docs/speed.png from the tables of single fits in docs/benchmarks.md.

python -m benchmarks.chart
"""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
SECTIONS = "Ridge", "Lasso"


def rows_of(section):
    """Each problem's title, our time, the peer, its time and the ratio."""
    text = (DOCS / "benchmarks.md").read_text("utf-8").split(f"\n### {section}\n")[1]
    lines = [line for line in text.split("\n#")[0].splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:6]] for line in lines[2:]]


def main():
    rows = [row for section in SECTIONS for row in rows_of(section)]
    ratios = [float(row[4].removesuffix("x")) for row in rows]
    figure = Figure((9, 0.3 * len(rows) + 0.8), dpi=130, layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row[0] for row in rows], ratios, 0.65, color="#2563a8")
    notes = [f"{ratio}   {ours} against {theirs}, {peer}" for _, ours, peer, theirs, ratio in rows]
    axes.bar_label(bars, notes, padding=4, fontsize=8)
    axes.axvline(1, color="white", linewidth=1)
    axes.set(xlim=(0, 1.9 * max(ratios)), xticks=[], ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(length=0, labelsize=8.5)
    axes.spines[:].set_visible(False)
    figure.suptitle("Times faster than the fastest peer, to the same answer", weight="bold")
    figure.savefig(DOCS / "speed.png")


if __name__ == "__main__":
    main()
