"""Population stability, as sections of a report."""

from itertools import groupby

from markupsafe import Markup

from oddsmith.credit.card import Card
from oddsmith.credit.sheets import Row, grid, numbered
from oddsmith.credit.stability import COLUMNS, LIMITS, SCORE, SHIFTED, WATCH, Stability
from oddsmith.files import FilePath
from oddsmith.report.blocks import panel, paragraph, section, table
from oddsmith.report.charts import Axis, Bar, Chart, Line, charts
from oddsmith.report.page import write_report
from oddsmith.report.wording import count, decimal, outcome_name


def write_stability_report(path: FilePath, card: Card, stability: Stability) -> None:
    title = f"Scorecard for {outcome_name(card.model)}"
    write_report(path, title, "Monitoring report", stability_sections(stability))


def stability_sections(stability: Stability) -> list[Markup]:
    rows, sections = stability.column_rows(), []
    if summary := stability.period_summary():
        scores = [row for row in stability.period_rows() if row["variable"] == SCORE]
        sections.append(section("Stability by period", _period_charts(scores), table(*summary)))
        # Development's own rows, taken all together, cannot differ from themselves.
        if all(row["psi"] < 1e-12 for row in rows):
            return sections
    verdict = paragraph(
        f"On {count(rows[0]['count'])} rows, the score's population stability index against "
        f"development is {decimal(stability.psi)}: {stability.verdict}. {LIMITS}"
    )
    overall = section("Stability", verdict, table(*grid(rows, COLUMNS)))
    by_column = groupby(stability.bin_rows(), lambda row: row["variable"])
    shifts = [_shift_panel(row, list(bins)) for row, (_, bins) in zip(rows, by_column, strict=True)]
    return [overall, *sections, section("Stability bin by bin", *shifts)]


def _period_charts(scores: list[Row]) -> Markup:
    psi, means = ([row[name] for row in scores] for name in ("psi", "mean_points"))
    order = list(range(1, len(scores) + 1))
    # Five steps at least, so that the ticks are whole periods.
    x = Axis(f"Period, from {scores[0]['period']} to {scores[-1]['period']}", 0, max(len(order), 5))
    limits = [Line([0, 2 * x.high], [each] * 2, style="guide") for each in (WATCH, SHIFTED)]
    return charts(
        Chart(
            "The score's PSI",
            x,
            Axis("PSI", high=max(*psi, SHIFTED * 1.1)),
            [*limits, Line(order, psi, style="dots")],
        ),
        Chart(
            "Mean score",
            x,
            Axis("Points", min(means) - 5, max(means) + 5),
            [Line(order, means, style="dots")],
        ),
    )


def _shift_panel(column: Row, rows: list[Row]) -> Markup:
    name, text = column["variable"], f"PSI {decimal(column['psi'])}: {column['verdict']}."
    rows = numbered(rows)
    bars = [
        Bar(row["#"] + side, row["#"] + side + 0.4, row[which], is_apart=which == "actual")
        for row in rows
        for side, which in ((-0.4, "expected"), (0.0, "actual"))
    ]
    chart = Chart(
        f"Share of rows in each bin of {name}",
        Axis("Bin", 0, max(len(rows) + 1, 5)),
        Axis("Share of rows", high=max(bar.height for bar in bars), percent=True),
        [Line([], [], "Development"), Line([], [], "Now")],
        bars=bars,
    )
    bins = table(*grid(rows, "# bin expected actual psi"))
    return panel(name, text, bins, charts(chart))
