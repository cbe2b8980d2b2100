"""Develop a card: bin every column, select among them, fit their weights and scale the points."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.credit.applicants import Applicants
from oddsmith.credit.bands import band_counts, band_cuts
from oddsmith.credit.binning import Binned, bin_column
from oddsmith.credit.card import Card, arguments_of, with_points
from oddsmith.credit.parallel import in_parallel
from oddsmith.credit.points import Placed
from oddsmith.credit.record import Record, Study, Tally
from oddsmith.credit.rules import Rules
from oddsmith.encoding.bins import Bins, card_terms
from oddsmith.encoding.columns import ArrayColumns
from oddsmith.encoding.encoder import Encoder
from oddsmith.errors import InputError
from oddsmith.fitting.fit import Fit, fit_model
from oddsmith.fitting.options import Options
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.solver import solving
from oddsmith.model.model import Model
from oddsmith.model.ranking import Ranking
from oddsmith.solvers.driver import Settings

_AGAINST = "beside the other columns, its points would run against its own trend"
_IDLE = "redundant: beside the other columns, it moves the odds by under 3%"
# In log-odds, from the best bin to the worst: under one point, on the usual scale.
_LEAST_SWING = 0.03


def develop(applicants: Applicants, rules: Rules) -> tuple[Card, list[UserWarning]]:
    card, warnings = draft(applicants, rules)
    if not card.terms:
        causes = "; ".join(f"{each.name!r} is {each.dropped}" for each in card.record.studies[:8])
        raise InputError(f"No column is left to make a scorecard from: {causes}.")
    return card if rules.bad_rate is None else card.recalibrated(rules.bad_rate), warnings


def draft(applicants: Applicants, rules: Rules) -> tuple[Card, list[UserWarning]]:
    """A card for these rows' own bad rate. It may have no columns, as a fold of weak data can."""
    n_rows, totals = len(applicants.is_bad), applicants.totals
    binned = in_parallel(
        lambda name: bin_column(name, applicants, rules), list(applicants.values), n_rows
    )
    warnings = [UserWarning(text) for each in binned for text in each.warnings]
    candidates = [each for each in binned if not each.study.dropped]
    coef, intercept = np.empty(0), np.log([totals.bads / totals.goods])
    places: list[IntArray] = []
    if candidates:
        problem, places = _problem(candidates, applicants)
        fit = _select_and_fit(problem, [each.study for each in candidates], rules, totals.row)
        coef, intercept, warnings = fit.model.coef[0], fit.model.intercept, warnings + fit.warnings
    kept = [place for place, each in enumerate(candidates) if not each.study.dropped]
    encoder = _encoder([candidates[place].term for place in kept], applicants)
    model = Model(encoder, applicants.classes, coef[None, kept], intercept, 0.5, applicants.target)
    model = with_points(model, rules)
    placed = Placed(card_terms(model.encoder.terms), [places[each] for each in kept], n_rows)
    scores = _tally(placed.points(), applicants)
    studies = [each.study for each in binned]
    record = Record(arguments_of(rules), studies, scores, totals.row, applicants.library)
    return Card(model, record), warnings


def _problem(candidates: list[Binned], applicants: Applicants) -> tuple[Problem, list[IntArray]]:
    """The regression on the weights of evidence, and each row's bins."""
    n_rows = len(applicants.is_bad)
    woe = np.empty((len(candidates), n_rows))

    def fill(position: int) -> IntArray:
        term = candidates[position].term
        places = term.places(applicants.values[term.column])
        term.by_bin(term.woe).take(places, out=woe[position], mode="wrap")
        return places

    places = in_parallel(fill, range(len(candidates)), n_rows)
    columns = ArrayColumns(woe.T, [each.study.name for each in candidates])
    problem = Problem.of(columns, applicants.is_bad, Options(), sample_weight=applicants.weights)
    return problem, places


def _select_and_fit(problem: Problem, studies: list[Study], rules: Rules, row: float) -> Fit:
    """Notes in `studies` which columns are dropped, and how well the others are determined."""
    with solving():
        correlation = _correlation(problem.rows.gram(np.arange(len(studies))))
    _drop_redundant(studies, correlation, rules)
    fit = _fit(problem, studies, rules.C / row)
    while _drop_idle(studies, fit.model.coef[0], rules):
        fit = _fit(problem, studies, rules.C / row)
    for study, coef in zip(studies, fit.model.coef[0], strict=True):
        if not (coef or study.dropped):
            fit.warnings.append(
                UserWarning(f"{study.name!r} is kept, with flat points: {_AGAINST}.")
            )
    if len(used := np.flatnonzero(fit.model.coef[0])):
        inflations = np.linalg.pinv(correlation[np.ix_(used, used)], hermitian=True).diagonal()
        errors = _standard_errors(problem, fit.model, used, row)
        for place, error, vif in zip(used, errors.tolist(), inflations.tolist(), strict=True):
            studies[place].std_error, studies[place].vif = error, vif
    return fit


def _fit(problem: Problem, studies: list[Study], C: float) -> Fit:
    """More evidence of good must never add to the odds of bad. Dropped columns are held at 0."""
    lower = np.where([bool(each.dropped) for each in studies], 0.0, -np.inf)
    return fit_model(replace(problem, options=Options(bounds=(lower, 0.0))), C, 0.0, Settings(1e-6))


def _drop_idle(studies: list[Study], coefficients: FloatArray, rules: Rules) -> bool:
    """Drop the columns that the fit had no use for, and say whether that calls for a refit."""
    swings = -coefficients * [np.ptp(each.woe) for each in studies]
    is_stale = False
    for study, swing in zip(studies, swings.tolist(), strict=True):
        if not study.dropped and not rules.keeps(study.name) and swing < _LEAST_SWING:
            study.dropped = _IDLE if swing else f"wrong sign: {_AGAINST}"
            is_stale |= swing > 0
    return is_stale


def _correlation(gram: FloatArray) -> FloatArray:
    """The last row and column of `gram` belong to the column of ones."""
    scatter = gram[:-1, :-1] - np.outer(gram[-1, :-1], gram[-1, :-1] / gram[-1, -1])
    spreads = np.sqrt(np.maximum(scatter.diagonal(), 1e-20 * gram[-1, -1]))
    return np.clip(scatter / np.outer(spreads, spreads), -1, 1)


def _drop_redundant(studies: list[Study], correlation: FloatArray, rules: Rules) -> None:
    """Of two columns that say the same, the one with more information stays."""
    ranks = [(not rules.keeps(each.name), -round(each.iv, 10)) for each in studies]
    kept: list[int] = []
    for place in sorted(range(len(studies)), key=ranks.__getitem__):
        study, likeness = studies[place], np.abs(correlation[place, kept])
        if likeness.max(initial=0.0) <= rules.max_correlation or rules.keeps(study.name):
            kept.append(place)
            continue
        rival = kept[likeness.argmax()]
        study.dropped = (
            f"redundant: its weight of evidence has a correlation of "
            f"{correlation[place, rival]:.2f} with that of {studies[rival].name!r}"
        )


def _standard_errors(problem: Problem, model: Model, used: IntArray, row: float) -> FloatArray:
    """Wald's, which take the bins as given."""
    rows, with_intercept = problem.rows, np.append(used, -1)
    with solving():
        at_fit = rows.evaluate(rows.centred(np.column_stack([model.coef, model.intercept])))
        information = rows.curvature(at_fit).hessian()[np.ix_(with_intercept, with_intercept)]
        return np.sqrt(np.linalg.pinv(information / row, hermitian=True).diagonal()[:-1])


def _encoder(terms: list[Bins], applicants: Applicants) -> Encoder:
    """Scoring needs only the card's own columns, unless columns are known by position."""
    scored = [term.column for term in terms]
    names = tuple(scored if applicants.is_named else applicants.values)
    wanted = {*names, applicants.target}
    readings = {name: each for name, each in applicants.readings.items() if name in wanted}
    return Encoder(len(names), names, tuple(terms), readings)


def _tally(points: IntArray, applicants: Applicants) -> Tally:
    ranking = Ranking.of(points.astype(np.float64), applicants.is_bad, applicants.weights)
    cuts = band_cuts(ranking)
    goods, bads = (band_counts(ranking, cuts, each) for each in (ranking.others, ranking.events))
    return Tally(cuts, goods.tolist(), bads.tolist())
