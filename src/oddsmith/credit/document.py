"""The model document that a validator reads."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from markupsafe import Markup

from oddsmith.credit import sheets
from oddsmith.credit.binning import MISSING
from oddsmith.credit.card import Card
from oddsmith.credit.record import Study
from oddsmith.credit.sheets import grid, numbered
from oddsmith.credit.stability import Stability
from oddsmith.credit.stability_report import stability_sections
from oddsmith.credit.validation import CUTOFFS, GAINS, Validation
from oddsmith.encoding.bins import UNSEEN_RULE, Bins
from oddsmith.encoding.factors import level_text
from oddsmith.files import FilePath
from oddsmith.report.blocks import Tile, bullets, facts, panel, paragraph, section, table, tiles
from oddsmith.report.charts import Axis, Bar, Chart, Line, charts
from oddsmith.report.curves import curve_charts
from oddsmith.report.page import write_report
from oddsmith.report.wording import count, decimal, outcome_name, percent, significant

THIN_BIN = 30


def write_document(
    path: FilePath,
    card: Card,
    validation: Validation | None,
    stability: Stability | None,
    source: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
) -> None:
    """`source` and `notes` are the caller's account of the data."""
    sections = [
        _summary(card, validation),
        _data(card, source or {}, notes),
        _selection(card),
        _points(card),
        *(_performance(validation) if validation else []),
        *(stability_sections(stability) if stability else []),
        _scale(card),
        _method(card),
    ]
    write_report(path, f"Scorecard for {outcome_name(card.model)}", "Model document", sections)


def _summary(card: Card, validation: Validation | None) -> Markup:
    scale = paragraph(
        f"The card was developed on all {count(card.totals.size)} cases, and has {len(card.terms)} "
        f"of their {len(card.record.studies):,} columns. " + sheets.scale_sentence(card)
    )
    if validation is None:
        return section("Summary", scale, paragraph("This document holds no validation."))
    measures = tiles(Tile(*row) for row in validation.measures())
    return section("Summary", scale, paragraph(validation.method), measures)


def _data(card: Card, source: Mapping[str, object], notes: Sequence[str]) -> Markup:
    totals, (good, bad) = card.totals, map(level_text, card.model.classes)
    found = {
        **source,
        "Good cases": f"{count(totals.goods)}, labelled '{good}'",
        "Bad cases": f"{count(totals.bads)}, labelled '{bad}'",
        "Bad rate": percent(totals.bad_rate),
    }
    if card.rules.bad_rate is not None:
        found["Recalibrated"] = (
            f"to a bad rate of {percent(card.rules.bad_rate)}, "
            f"which moved every score by {card.points_moved():+} points"
        )
    return section("Development sample", facts(found), bullets(notes))


def _selection(card: Card) -> Markup:
    rows = sheets.selection_rows(card)
    kept, dropped = ([row for row in rows if row["kept"] == side] for side in (True, False))
    blocks = [
        paragraph(
            "A coefficient multiplies a column's weight of evidence in the log-odds of bad: at -1 "
            "the column counts as it would alone. The intercept is "
            f"{decimal(card.model.intercept[0])}. The standard errors take the bins as given, so "
            "they are too small; the held-out figures are the test. The trend is the bad rate's."
        ),
        table(*grid(kept, "variable trend n_bins iv coefficient std_error vif")),
    ]
    if dropped:
        blocks += [paragraph("These were dropped."), table(*grid(dropped, "variable iv why"))]
    return section("Selection", *blocks)


def _points(card: Card) -> Markup:
    introduction = paragraph(
        "A score is the sum of one bin's points from each column. A value that has no bin here, a "
        f"missing one included, scores {UNSEEN_RULE}. In the charts a bin is as wide as its share "
        "of the rows, and the dashed line is the bad rate of all rows."
    )
    pairs = zip(card.studies, card.terms, strict=True)
    return section("The card", introduction, *(_bin_panel(card, *pair) for pair in pairs))


def _bin_panel(card: Card, study: Study, term: Bins) -> Markup:
    rows = numbered(sheets.bin_rows(card, study, term))
    edges = pairwise(accumulate((row["share"] for row in rows), initial=0.0))
    bars = [
        Bar(*sides, row["bad_rate"], str(row["#"]), _is_apart(row["bin"]))
        for row, sides in zip(rows, edges, strict=True)
        if row["count"]
    ]
    chart = Chart(
        f"Bad rate in each bin of {study.name}",
        Axis("Share of rows", percent=True),
        Axis("Bad rate", high=min(1.05 * max(bar.height for bar in bars), 1), percent=True),
        [Line([0, 1], [card.totals.bad_rate] * 2, style="guide")],
        bars=bars,
    )
    text = f"Information value {decimal(study.iv)}. Reason given: “{term.reason}”."
    if thin := [str(row["#"]) for row in rows if row["count"] < THIN_BIN * card.totals.row]:
        text += f" Too few rows to rely on, under {THIN_BIN}: bin {' and '.join(thin)}."
    bins = table(*grid(rows, "# bin count bads bad_rate woe points"))
    return panel(study.name, text, bins, charts(chart))


def _is_apart(label: str) -> bool:
    return label == MISSING or label.endswith(" (special)")


def _performance(validation: Validation) -> list[Markup]:
    curves = curve_charts({"": validation.metrics.per_class[0].ranking})
    cutoffs, folds = validation.cutoff_rows, list(map(decimal, validation.fold_ginis))

    def line(y: str, label: str = "", x: str = "cutoff") -> Line:
        return Line([row[x] for row in cutoffs], [row[y] for row in cutoffs], label)

    scores = Axis("Cut-off", cutoffs[0]["cutoff"], cutoffs[-1]["cutoff"])
    separation = Chart(
        "Separation",
        scores,
        Axis("Share below the cut-off", percent=True),
        [line("goods_declined", "Goods"), line("bads_declined", "Bads")],
        "KS is the widest gap between the lines.",
    )
    strategy = Chart(
        "Approvals against bad rate",
        Axis("Share approved, highest scores first", percent=True),
        Axis("Bad rate among the approved", high=validation.bad_rate, percent=True),
        [line("bad_rate", x="approval_rate")],
        "Each point on the line is a cut-off.",
    )
    by_fold = f" Gini by fold: {', '.join(folds)}." if folds else ""
    return [
        section(
            "Validation",
            paragraph(validation.method + by_fold),
            charts(curves["roc"], separation, curves["calibration"], strategy),
        ),
        section("Gains by score band", table(*grid(validation.gain_rows, GAINS))),
        section(
            "Cut-offs",
            paragraph("What follows from approving each score and all above it."),
            table(*grid(validation.band_cutoffs(), CUTOFFS)),
        ),
    ]


def _scale(card: Card) -> Markup:
    """A row for each doubling of the odds, over the scores that the card can give."""
    rules = card.rules
    lowest, highest = ((each - rules.base_score) / rules.pdo for each in card.score_range())
    rows = [
        [f"{rules.base_score + step * rules.pdo:g}", significant(odds), percent(1 / (1 + odds))]
        for step in range(max(math.floor(lowest), -100), min(math.ceil(highest), 100) + 1)
        if 0.05 <= (odds := rules.base_odds * 2.0**step) <= 20_000
    ]
    header = ["Score", "Good cases to each bad", "Probability of bad"]
    return section("What a score means", table(header, rows))


def _method(card: Card) -> Markup:
    rules = card.rules
    penalty = "no penalty" if math.isinf(rules.C) else f"a ridge penalty of C = {rules.C:g}"
    fixed = f" These were set by hand: {', '.join(rules.bins)}." if rules.bins else ""
    steps = [
        f"Binning. Each column has the bins with the most information value: at most "
        f"{rules.max_bins}, each with at least {100 * rules.min_bin_share:g}% of the rows, and "
        "with the trend listed under Selection. Rare categories are pooled first. Missing values "
        f"and special codes have bins of their own, outside those limits.{fixed}",
        "Weight of evidence. It is ln(share of goods / share of bads). In a bin that lacks one "
        "class, both shares gain that of half a case.",
        f"Selection. A column needs an information value of {rules.min_iv:g}"
        f"{', and more than chance would give it' if rules.min_iv else ''}. Of two whose weights "
        f"of evidence have a correlation above {rules.max_correlation:g}, the weaker is dropped. "
        "So is a column that the fit has no use for.",
        f"Fit. Logistic regression on the weights of evidence, with {penalty}. No coefficient may "
        "be above 0, so points never run against a column's own trend.",
        "Points. The columns share the intercept, and each bin's points are rounded. Probabilities "
        "come from the unrounded log-odds.",
        "Reasons. They are the columns that lost most points against their best bin. Those that "
        "lost nothing are left out, and ties follow the order of the card.",
    ]
    return section("Method", bullets(steps))
