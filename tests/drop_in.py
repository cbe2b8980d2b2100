"""A pytest plugin that runs scikit-learn's own tests on our classes: `make drop-in`.

The tests below are expected to fail. docs/migrating.md lists the differences that users meet.
"""

import pytest
from sklearn import linear_model

import oddsmith

linear_model.LogisticRegression = oddsmith.LogisticRegression
linear_model.LogisticRegressionCV = oddsmith.LogisticRegressionCV

DIFFERENCES = {
    "Every solver takes every problem": """check_solver_option large_sparse_matrix tags
        liblinear_dual_random_state liblinear_multiclass_raises liblinear_with_large_values""",
    "Our iterations differ": "warm_start_newton_solver zero_max_iter",
    "Our messages differ": """inconsistent_input max_iter nan
        lr_cv_scores_differ_when_sample_weight_is_requested newton_cholesky_fallback_to_lbfgs
        logistic_regression_passing_params_without_enabling_metadata_routing
        passing_params_without_enabling_metadata_routing""",
    "Nothing is deprecated": """C_deprecated Cs_deprecated dual_deprecated liblinear_deprecated
        intercept_scaling_deprecated lr_scoring_warns use_legacy_attributes_deprecated""",
    "It uses private names": """get_default_scorer logistic_cv_multinomial_score
        logreg_predict_proba_multinomial""",
    "No callbacks": """logistic_regression_callback_fitted_estimator
        logistic_regression_callback_support logistic_regression_callback_support_warning
        logistic_regression_callback_max_iter_convergence_warning
        logistic_regression_callback_metadata logistic_regression_callbacks_receive_sample_weight
        logistic_regression_fit_stopped_by_callback""",
    "The strongest penalty is tried first": "logistic_cv_mock_scorer",
    "Legacy shapes are those of 1.9": "logistic_cv",
    "Separation is reported": "c_inf_no_warning",
    "Results are float64": "dtype_match",
    "The grid of Cs grows": "multinomial_cv_iris n_iter",
    "A class_weight of 0 is refused": "multinomial_logistic_regression_string_inputs",
    "A fold needs two classes to train on": "logistic_cv_folds_with_classes_missing",
}


def pytest_collection_modifyitems(items):
    reasons = {name: why for why, names in DIFFERENCES.items() for name in names.split()}
    for item in items:
        if reason := reasons.get(item.originalname.removeprefix("test_")):
            item.add_marker(pytest.mark.xfail(reason=reason))
