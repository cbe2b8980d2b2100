"""`oddsmith.LogisticRegressionCV`."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from oddsmith.arrays import FloatArray
from oddsmith.errors import InputError, listing
from oddsmith.estimators.arguments import check_arguments, explicit_Cs, from_json, inverse, to_json
from oddsmith.estimators.base import BaseLogistic
from oddsmith.estimators.classifier import issue
from oddsmith.estimators.judging import count_parts, folds_of, judge_of, part_folds
from oddsmith.estimators.placement import is_partitioned
from oddsmith.fitting.fit import fit_model
from oddsmith.fitting.grid import search_grid
from oddsmith.fitting.problem import BaseProblem, Problem
from oddsmith.fitting.search import Search
from oddsmith.model.file import Saved
from oddsmith.rows.devices import is_on_device, to_host
from oddsmith.rows.threads import thread_limit


class LogisticRegressionCV(BaseLogistic):
    """`LogisticRegression` with C, and optionally l1_ratio, chosen by cross-validation.

    Arguments that are not listed are those of `LogisticRegression`.

    Args:
        Cs: The values to try, or how many. A count makes a grid in the data's own units, which
            grows by up to 12 more values while the best lies at an edge.
        alphas: The same as values of 1 / C, to give in its place.
        l1_ratios: The values of l1_ratio to try. By default, ridge alone.
        cv: A number of stratified folds (5 by default), any splitter, or (train, test) pairs.
        scoring: A scikit-learn scorer or its name. By default, log loss.
        rule: "best" takes the best mean score. "1se" takes the strongest penalty whose mean is
            within one standard error of that.
        refit: Fit all the rows at the chosen penalty. If False, average each fold's best fit.
        use_legacy_attributes: Give the attributes the shapes of scikit-learn 1.9, with `scores_`
            and `coefs_paths_` keyed by class.

    Attributes:
        C_: The chosen C. `alpha_` is its inverse.
        l1_ratio_: The chosen l1_ratio.
        Cs_: The values that were tried. `alphas_` are their inverses.
        scores_: (folds, l1_ratios, Cs). Higher is better.
        coefs_paths_: (folds, l1_ratios, Cs, rows of coef_, features and then any intercept).
    """

    def __init__(
        self,
        *,
        Cs: Any = 10,
        alphas: Any = 10,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = None,
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool = False,
        rule: str = "best",
        standardize: bool = False,
        categorical: Any = None,
        missing: str = "error",
        penalty_factor: Any = None,
        bounds: Any = None,
        bits: int | None = None,
        interactions: Any = None,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.rule = rule
        self.standardize = standardize
        self.categorical = categorical
        self.missing = missing
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.bits = bits
        self.interactions = interactions

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, **params: Any
    ) -> Self:
        """As `LogisticRegression.fit`. Pass `groups=` for a splitter that needs them."""
        check_arguments(type(self).__name__, vars(self))
        if self.rule == "1se" and not self.refit:
            raise InputError('rule="1se" chooses one penalty for all the folds, so it needs refit.')
        name = self._grid_name()
        given, l1_ratios = explicit_Cs(getattr(self, name), name), self._l1_ratios()
        for_splitter, for_scorer = self._route(to_host(sample_weight), params)
        if params and is_partitioned(X, self._options()):
            raise InputError(f"Rows that are not in memory take no {listing(params)}.")
        with thread_limit(self.n_jobs):
            is_penalised = given is None or min(given) < np.inf
            problem = self._problem(X, y, sample_weight, offset, is_penalised=is_penalised)
            folds: Sequence[Any]
            if isinstance(problem, Problem):
                # Splitters and scorers work on the host, and need only to tell the rows apart.
                rows = np.arange(X.shape[0])[:, None] if is_on_device(X) else X
                folds = folds_of(problem, rows, self.cv, for_splitter)
                judge = judge_of(problem, folds, rows, self.scoring, for_scorer)
            else:
                folds, judge = part_folds(problem, self.scoring)
            search = Search(problem, folds, l1_ratios, self._settings(), judge)
            with problem.solving():
                if given is None:
                    search.add(search_grid(problem, l1_ratios, getattr(self, name)).tolist())
                    search.grow(lambda: [_mean_and_error(search.marks())[0].max(axis=0)])
                else:
                    search.add(sorted(set(given)))
            found = self._finish(problem, search, l1_ratios, given or search.Cs)
        issue(found)
        return self

    def _grid_name(self) -> str:
        """Which of the two arguments was given."""
        names = [name for name in ("Cs", "alphas") if not np.array_equal(getattr(self, name), 10)]
        if len(names) > 1:
            raise InputError("Set either alphas or Cs, which are 1 / alphas, but not both.")
        return names[0] if names else "alphas"

    def _l1_ratios(self) -> list[float]:
        if self.penalty is None or (self.penalty == "elasticnet" and self.l1_ratios is None):
            raise InputError(f"penalty={self.penalty!r} leaves l1_ratios to be given. Use those.")
        implied = [float(self.penalty == "l1")]
        if self.l1_ratios is None:
            return implied
        ratios = list(self.l1_ratios) if np.ndim(self.l1_ratios) == 1 else []
        if not ratios or not all(np.isreal(ratio) and 0 <= ratio <= 1 for ratio in ratios):
            raise InputError(f"l1_ratios must be numbers from 0 to 1. Got {self.l1_ratios!r}.")
        if self.penalty in ("l1", "l2") and ratios != implied:
            raise InputError(f"penalty={self.penalty!r} contradicts l1_ratios={self.l1_ratios!r}.")
        return list(map(float, ratios))

    def _route(self, sample_weight: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """The extra arguments of the splitter, and of the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **weights, **params)
            return routed.splitter.split, routed.scorer.score if self.scoring else weights
        for name in params.keys() - {"groups"}:
            raise InputError(f"fit takes {name!r} only if enable_metadata_routing=True.")
        return params, weights

    def get_metadata_routing(self) -> Any:
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        if self.scoring:
            scoring = MethodMapping().add(caller="fit", callee="score")
            scoring.add(caller="score", callee="score")
            router.add(scorer=get_scorer(self.scoring), method_mapping=scoring)
        return router

    def _n_folds(self) -> int:
        return count_parts(self.cv, self.scoring)

    def _finish(
        self, problem: BaseProblem, search: Search[float], l1_ratios: list[float], Cs: list[float]
    ) -> list[UserWarning]:
        scores = np.array(search.marks())
        coefs, iterations = (
            np.array(
                [
                    [[getattr(each, part) for each in path] for path in fold]
                    for fold in search.trials
                ]
            )
            for part in ("coef", "iterations")
        )
        found = list(search.warnings.values())
        if self.refit:
            ratio, place = _choose(scores, self.rule)
            C, l1_ratio = search.Cs[place], l1_ratios[ratio]
            start = coefs[:, ratio, place].mean(axis=0)
            fit = fit_model(problem, C, l1_ratio, self._settings(), start)
            self.model_, found = fit.model, fit.warnings or found
        else:
            ratios, places = np.array([_choose(each[None], "best") for each in scores]).T
            chosen, l1_ratio = np.take(search.Cs, places), np.take(l1_ratios, ratios).mean()
            C = chosen.mean() if self._grid_name() == "Cs" else inverse((1 / chosen).mean())
            self.model_ = problem.model(coefs[np.arange(len(coefs)), ratios, places].mean(axis=0))
        order = np.searchsorted(search.Cs, Cs)
        coefs = problem.widened(coefs[:, :, order])[..., : None if self.fit_intercept else -1]
        self.Cs_, self.l1_ratios_ = np.array(Cs), np.array(l1_ratios)
        self._scores, self._is_sparse = scores[:, :, order], False
        self._keep_choice(float(C), float(l1_ratio))
        self._keep_paths(coefs, iterations[:, :, order].astype(np.int32))
        return found

    def _keep_choice(self, C: float, l1_ratio: float) -> None:
        self._choice = C, l1_ratio
        shape = len(self.model_.coef)
        self.C_, self.l1_ratio_ = (
            np.full(shape, value) if self.use_legacy_attributes else value for value in self._choice
        )

    @property
    def alpha_(self) -> Any:
        return 1 / self.C_

    @property
    def alphas_(self) -> FloatArray:
        return 1 / self.Cs_

    def _keep_paths(self, coefs: FloatArray, iterations: Any) -> None:
        self.scores_: Any = self._scores
        self.coefs_paths_: Any = coefs
        self.n_iter_ = iterations
        if not self.use_legacy_attributes:
            return

        def legacy(values: Any) -> Any:
            return values[:, 0] if self.l1_ratios is None else np.swapaxes(values, 1, 2)

        classes = self.classes_[-coefs.shape[3] :]
        self.scores_ = {label: legacy(self._scores) for label in classes}
        self.coefs_paths_ = {label: legacy(coefs[:, :, :, k]) for k, label in enumerate(classes)}
        self.n_iter_ = legacy(iterations)[None]

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """By `scoring` if that was given, and otherwise accuracy, as for any classifier."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if self.scoring and get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **weights, **params).scorer.score
            if weights and "sample_weight" not in params:
                raise TypeError("score got sample_weight, which the scorer has not requested.")
            weights = {}
        if not self.scoring:
            return super().score(X, y, **weights, **params)
        return get_scorer(self.scoring)(self, X, y, **weights, **params)

    def plot(self, ax: Any = None) -> Any:
        """Draw the mean score against C with its standard error, and return Matplotlib's axes."""
        from oddsmith.report.penalty_plots import plot_scores

        self._fitted_model()
        means, errors = _mean_and_error(self._scores)
        name = self.scoring or "neg_log_loss"
        name = name if isinstance(name, str) else "score"
        return plot_scores(self.Cs_, self.l1_ratios_, means, errors, self._choice[0], name, ax)

    def _kind_and_details(self) -> tuple[str, dict[str, Any]]:
        search = [self.Cs_, self.l1_ratios_, self._scores, self._choice]
        details = dict(zip(_SEARCH_KEYS, to_json(search), strict=True))
        return "LogisticRegressionCV", {"arguments": self._saved_arguments(), **details}

    @classmethod
    def _from_saved(cls, saved: Saved) -> Self:
        estimator = super()._from_saved(saved)
        try:
            Cs, ratios, scores, choice = (from_json(saved.details[key]) for key in _SEARCH_KEYS)
            estimator.Cs_, estimator.l1_ratios_ = np.array(Cs, float), np.array(ratios, float)
            estimator._scores = np.array(scores, float).reshape(-1, len(ratios), len(Cs))
            estimator._keep_choice(*map(float, choice))
        except (KeyError, TypeError) as error:
            raise ValueError(f"its record of the search is not valid: {error}") from None
        return estimator


_SEARCH_KEYS = ("Cs", "l1_ratios", "scores", "choice")


def _mean_and_error(scores: Any) -> tuple[FloatArray, FloatArray]:
    """Over the folds that could be scored: one with no event has no AUC, for example."""
    scores = np.asarray(scores)
    scores = scores[~np.isnan(scores).any(axis=(1, 2))]
    if not len(scores):
        raise InputError("The scorer gave NaN in every fold, so no penalty can be chosen.")
    return scores.mean(axis=0), scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))


def _choose(scores: FloatArray, rule: str) -> tuple[int, int]:
    """The places of the chosen l1_ratio and C. Ties go to the stronger penalty."""
    means, errors = _mean_and_error(scores)
    place, ratio = np.unravel_index(means.T.argmax(), means.T.shape)
    if rule == "1se":
        place = np.argmax(means[ratio] >= means[ratio, place] - errors[ratio, place])
    return int(ratio), int(place)
