"""The one table of exceptions. A test fails if one is made for a model that does not need it."""

from typing import Any, NamedTuple

from linregc import (
    glm,
    gradient_descent,
    grouped_least_squares,
    lasso_cv,
    least_squares,
    logistic,
    perceptron,
    pocket,
    ridge_cv,
    rolling_least_squares,
)

from .models import MODELS


class Exemption(NamedTuple):
    checks: str  # the names of invariants and switches
    covers: Any  # a function of a model
    reason: str
    fields: set | None = None  # that may differ, if not all of them
    refusal: str | None = None  # the error that may take the answer's place


def named(*names):
    return lambda model: model in [MODELS[name] for name in names]


def is_ridge(model):
    return model.is_penalised and not {"l1_ratio", "l1"} & set(model.parameters)


def is_pla(model):
    return model.function in (perceptron, pocket)


def is_centred_pla(model):
    return is_pla(model) and model.setting("standardize") and model.setting("fit_intercept")


def is_textbook(model):
    if model.function is gradient_descent:
        return model.setting("learning_rate") != "auto"
    return is_pla(model) and not model.setting("standardize")


def has_counted_folds(model):
    return model.function in (ridge_cv, lasso_cv) and isinstance(model.setting("folds"), int)


def has_windows_of_rows(model):
    return any(isinstance(model.setting(name), int) for name in ("window", "halflife"))


def has_lags_in_rows(model):
    return model.setting("covariance") == "hac" and not model.setting("time")


def has_least_norm(model):
    return not model.is_penalised and (model.is_wide or model.on.get("dependent", False))


def is_robust(model):
    return bool(model.setting("cluster")) or str(model.setting("covariance")).startswith("h")


def is_by_conjugate_gradients(model):
    """Absorbed effects leave X dense, and groups with classical errors are solved in lanes."""
    if model.function is grouped_least_squares:
        return is_robust(model)
    is_plain = not model.setting("absorb") and not model.setting("positive")
    is_linear = model.function in (least_squares, ridge_cv) or (
        model.function is glm and model.setting("link") == "identity"
    )
    return is_linear and is_plain


def is_by_newton(model):
    """On the rows as they lie, and so without absorbed effects."""
    is_direct = not model.setting("absorb") and model.setting("link") != "identity"
    return model.function in (logistic, glm) and is_direct


STANDARD_ERRORS = {"stderr", "intercept_stderr", "p_values", "intercept_p_value"}
STANDARD_ERRORS |= {"mean_interval", "interval_width", "wald_test", "f_statistic", "f_p_value"}
LOG_LIKELIHOOD = {"log_likelihood", "null_log_likelihood"}
CRITERIA = {"aic", "bic"}
LIKELIHOOD = LOG_LIKELIHOOD | CRITERIA
FREEDOM = {"degrees_of_freedom", "test_degrees_of_freedom", "adjusted_r2", "sigma"}
RANK = {"rank", "n_parameters", "dependent_columns", "warnings"}

EXCEPTIONS = [
    # What a model means
    Exemption(
        "column_units scale_of_weights",
        is_ridge,
        "Ridge adds alpha times the squared coefficients, in X's units, to a sum over the weights.",
    ),
    Exemption(
        "scale_of_weights",
        lambda model: model.fixes_dispersion and not model.is_penalised,
        "With no dispersion to take up their scale, the weights multiply the log-likelihood.",
        LOG_LIKELIHOOD,
    ),
    Exemption(
        "scale_of_weights rows_of_no_weight",
        named("Firth"),
        "Firth's penalty is worth a fixed number of rows, so weights must count rows.",
        refusal="firth needs weights that count rows",
    ),
    Exemption(
        "scale_of_weights",
        named("classical logit"),
        "Classical errors with no dispersion count a weight of k as k rows.",
        STANDARD_ERRORS | CRITERIA,
    ),
    Exemption(
        "column_units",
        lambda model: "l1_ratio" in model.parameters and not model.setting("standardize"),
        "standardize=False asks for a penalty in X's units.",
    ),
    Exemption("column_units", named("penalised quantile"), "`l1` is a penalty in X's units."),
    Exemption(
        "y_units",
        lambda model: (
            model.function is glm
            and not (model.fixes_dispersion or model.setting("absorb"))
            and model.setting("link") != "identity"
        ),
        "Under the log link, y's unit moves the intercept, and so changes the test that it is 0.",
        {"intercept_p_value"},
    ),
    Exemption(
        "y_units",
        named("raw elastic net"),
        "In scikit-learn's objective, one alpha multiplies both y's units and their square.",
    ),
    Exemption(
        "column_units column_offsets",
        is_textbook,
        "The textbook's loop runs on the raw data.",
        refusal="diverges on this data",
    ),
    Exemption(
        "column_units",
        lambda model: has_least_norm(model) and not model.is_wide,
        "Dependent columns get the coefficients of least norm, in X's units.",
        {"coef"},
    ),
    Exemption(
        "column_units level_order",
        lambda model: has_least_norm(model) and model.is_wide,
        "Of all the exact fits, the one of least norm depends on the units and the base level.",
        {"coef", "intercept", "predict"},
    ),
    Exemption(
        "level_order",
        lambda model: model.function is least_squares and model.setting("positive"),
        "No level may lie below the base level.",
    ),
    Exemption(
        "row_order",
        has_lags_in_rows,
        "Without `time`, lags count rows.",
        STANDARD_ERRORS,
    ),
    Exemption(
        "row_order",
        lambda model: model.function is rolling_least_squares and not model.setting("time"),
        "Without `time`, the order of the rows is the order in time.",
    ),
    Exemption(
        "dropped_rows rows_of_no_weight repeated_rows",
        has_windows_of_rows,
        "A window's length counts rows as they are given, whether or not they are used.",
    ),
    Exemption(
        "repeated_rows",
        named("ridge_cv, loo"),
        "A row is left out with all its weight, but a repeated row leaves its copies in.",
    ),
    Exemption(
        "column_offsets",
        named("lasso, multinomial", "lasso_cv, multinomial"),
        "The classes' intercepts sum to 0 where X is 0, so an offset adds the same to every score.",
        {"decision_function"},
    ),
    # Fits that end on a path, and not at a unique optimum
    Exemption("row_order", is_pla, "PLA's path depends on the order in which it meets the rows."),
    Exemption(
        "level_order",
        lambda model: (
            (is_pla(model) and model.setting("fit_intercept"))
            or named("textbook descent", "stopped descent")(model)
        ),
        "Another base level gives other columns, and so another path.",
    ),
    Exemption(
        "levels_without_elimination",
        named("stopped descent"),
        "The steps allow for the correlation of a large factor's levels, and so take another path.",
    ),
    Exemption(
        "dummies_as_dense levels_without_elimination sample_too_small",
        named("logistic with a history"),
        "Another start, or another way to solve for a step, takes other steps to the optimum.",
        {"history.coef", "history.intercept", "history.in_sample_error", "history.log_loss"},
    ),
    Exemption(
        "column_order",
        lambda model: model.setting("refine"),
        "A random direction is drawn one column after another.",
    ),
    Exemption(
        "class_order",
        named("standard perceptron"),
        "The zeros that it starts from predict the first class.",
        {"history.in_sample_error"},
    ),
    Exemption(
        "sparse dummies_to_centre",
        is_centred_pla,
        "Sparse columns are not centred, so that an update costs only a row's entries.",
    ),
    # Limits of the present methods
    Exemption(
        "row_order repeated_rows",
        has_counted_folds,
        "A number of folds deals the rows by their places, and each with all its weight.",
    ),
    Exemption(
        "sparse_cross_products",
        lambda model: is_by_conjugate_gradients(model) and is_robust(model),
        "Conjugate gradients cannot give the standard errors that were asked for.",
        refusal="too many beside its largest factor",
    ),
    Exemption(
        "sparse_cross_products",
        lambda model: (
            is_by_conjugate_gradients(model)
            and not is_robust(model)
            and (model.is_wide or not is_ridge(model))
        ),
        "Conjugate gradients give no standard errors, and do not count the rank.",
        STANDARD_ERRORS | LIKELIHOOD | FREEDOM | RANK | {"vif"},
    ),
    Exemption(
        "sparse_cross_products",
        named("dependent"),
        "Conjugate gradients find one of many solutions, and warn that it is not of least norm.",
        {"coef"},
    ),
    Exemption(
        "sparse_cross_products ridge_cv_by_rows",
        named("ridge_cv, loo"),
        "Leaving each row out takes the products of the columns or of the rows.",
        refusal="to leave one row out",
    ),
    Exemption(
        "sparse_cross_products",
        lambda model: is_by_newton(model) and not model.is_penalised,
        "Without a penalty, only the Hessian bounds the error, and it is too large to form.",
        refusal="too many features to fit without a penalty",
    ),
    Exemption(
        "wide_standard_errors",
        named("wide, equal rows"),
        "The products of the rows give no standard errors.",
        STANDARD_ERRORS | LIKELIHOOD | {"sigma", "vif"},
    ),
    Exemption(
        "repeated_rows",
        lambda model: model.function is ridge_cv and not model.is_ridge_glm,
        "It has no `weight_kind`, so its degrees of freedom count rows.",
        FREEDOM,
    ),
]


def exemptions(check, model):
    return [each for each in EXCEPTIONS if check in each.checks.split() and each.covers(model)]
