"""Run scikit-learn's installed tests of its linear models, with ours in their place.

It fails if a test fails that is not listed here, or if one that is listed no longer does.
"""

import inspect
import re
import sys
from collections import Counter
from pathlib import Path

import linregc.sklearn
import pytest
from sklearn import linear_model

FILES = "base common ridge coordinate_descent sparse_coordinate_descent logistic perceptron"
DIFFERENCES = {
    "A solver: its iterations, tolerance, warm start, callbacks, warnings or private parts": """
        1d_multioutput_enet_and_multitask_enet_cv 1d_multioutput_lasso_and_multitask_lasso_cv
        elasticnet_precompute_incorrect_gram enet_coordinate_descent_raises_convergence
        lassoCV_does_not_set_precompute lasso_alpha_warning lasso_dual_gap
        overridden_gram_matrix sparse_input_convergence_warning uniform_targets
        warm_start_convergence warm_start_convergence_with_regularizer_decrement
        LogisticRegressionCV_GridSearchCV_elastic_net liblinear_dual_random_state logistic_cv
        logistic_cv_multinomial_score logistic_regression_callback_fitted_estimator
        logistic_regression_callback_support logistic_regression_callback_support_warning
        logreg_predict_proba_multinomial max_iter newton_cholesky_fallback_to_lbfgs warm_start
        zero_max_iter lbfgs_solver_error n_iter ridge_fit_intercept_sparse_sag ridge_regression
        sparse_enet_coordinate_descent inplace_data_preprocessing
        enet_copy_X_False_check_input_False
    """,
    "A solver refuses what linregc fits": """
        raises_value_error_if_positive_and_sparse check_input_false enet_nonfinite_params
        check_solver_option large_sparse_matrix liblinear_multiclass_raises
        liblinear_with_large_values ridge_fit_intercept_sparse_error ridge_positive_error_test
        ridgecv_alphas_zero
    """,
    "A warning of deprecated or ignored keywords": """
        l1_ratio_None_deprecated l1_ratio_non_elasticnet logisticregression_warns_with_n_jobs
        lr_penalty_l1ratio_incompatible penalty_deprecated penalty_none
        regularization_limits_ridge_gcv
    """,
    "The same error in other words": """
        enet_l1_ratio lassocv_alphas_validation elasticnet_l1_ratio_err_helpful
        inconsistent_input nan ridgecv_alphas_validation
    """,
    "Results stay in float64": """
        enet_float_precision dtype_match dtype_match_cholesky
    """,
    "A model that is refused by name": """
        LogisticRegression_elastic_net_objective consistency_path elastic_net_coeffs
        elastic_net_l1_l2_equivalence elastic_net_versus_sgd elastic_net_vs_l1_l2
        liblinear_not_stuck logistic_regression_cv_refit
        logisticregression_liblinear_sample_weight logreg_l1 saga_vs_liblinear
        sample_and_class_weight_equivalence_liblinear scores_attribute_layout_elasticnet
        perceptron_l1_ratio
    """,
    "The perceptron standardises": """
        perceptron_correctness
    """,
}
REASONS = {f"test_{name}": why for why, names in DIFFERENCES.items() for name in names.split()}
NAMES = [name for name in linregc.sklearn.__all__ if hasattr(linear_model, name)]


class Tally:
    def __init__(self):
        self.counts, self.failed = Counter(), set()

    def pytest_collection_modifyitems(self, items):
        ours = re.compile(rf"\b({'|'.join(NAMES)})\b")
        items[:] = [
            item
            for item in items
            if ours.search(item.name + inspect.getsource(item.function))
            and "array_api" not in item.name
        ]

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.split("::")[1].split("[")[0]
        if report.failed:
            self.failed.add(name)
            self.counts[REASONS.get(name, f"UNEXPECTED {report.nodeid}")] += 1
        elif report.when == "call" and report.passed:
            self.counts["Passed"] += 1


def main():
    for name in NAMES:
        setattr(linear_model, name, getattr(linregc.sklearn, name))
    folder = Path(linear_model.__file__).parent / "tests"
    files = [str(folder / f"test_{name}.py") for name in FILES.split()]
    tally = Tally()
    # Its fixtures are in its own conftest.py, which pytest would find only from some checkouts.
    options = [f"--confcutdir={folder.parents[1]}", "-p", "no:cacheprovider"]
    pytest.main([*files, *options, "-qq", "--tb=no", "-rN", "--disable-warnings"], [tally])
    for reason, count in tally.counts.most_common():
        print(f"{count:5} {reason}")
    if tally.failed != set(REASONS):
        sys.exit(f"These are not as listed: {sorted(tally.failed ^ set(REASONS))}")


if __name__ == "__main__":
    main()
