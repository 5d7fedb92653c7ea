"""All that a fit reports, in the first units and order of its data, and how to compare two."""

import warnings
from contextlib import contextmanager

import linregc
import narwhals as nw
import numpy as np
import scipy.sparse

# An attribute that is not named here must simply stay as it is.
FOR_EACH_FEATURE = {"coef", "stderr", "p_values", "vif", "coef_path", "history.coef"}
OVER_X_UNITS = FOR_EACH_FEATURE - {"p_values", "vif"}
FEATURE_NUMBERS = {"dependent_columns", "separating_columns", "base_columns"}
INTERCEPTS = {"intercept", "intercept_stderr", "intercept_p_value", "history.intercept", "effects"}
PREDICTIONS = {"predict", "decision_function", "predict_proba", "interval", "mean_interval"}
IN_Y_UNITS = OVER_X_UNITS | INTERCEPTS - {"intercept_p_value"} | PREDICTIONS | {"sigma"}
IN_Y_UNITS |= {"scale", "bandwidth", "endogenous_coef", "endogenous_stderr", "anderson_rubin"}
IN_SQUARED_Y_UNITS = {"in_sample_error", "history.in_sample_error", "cv_error", "cv_stderr"}
L1_PENALTIES = {"alpha", "alphas", "alpha_1se"}
LIKELIHOODS = {"log_likelihood": 1, "aic": -2, "bic": -2}  # as multiples of the first
LOG_ODDS = {"coef", "intercept", "decision_function", "history.coef", "history.intercept"}
FOR_EACH_CLASS = {"coef", "stderr", "p_values"} | INTERCEPTS
OFFSETS = ("offset", "exposure")
DEVIANCES = {"deviance", "null_deviance", "dispersion"}
# These tell how a fit was reached, or what it was given. Only the tests of equal bits hold them.
NOT_ANSWERS = {
    "condition",
    "iterations",
    "n_iterations",
    "n_epochs",
    "learning_rate",
    "feature_names",
    "input_columns",
    "target_names",
    "instrument_names",
    "n_dropped",
    "weight_kind",
}
# The docs promise this of errors and standard errors, and the other statistics follow from those.
STATISTICS_ACCURACY = 1e-8


def attributes(record):
    values = {name: getattr(record, name) for name in dir(record) if not name.startswith("_")}
    return {name: value for name, value in values.items() if not callable(value)}


def report(fit, new_X, model, data):
    """Every public attribute, and what the methods give for new rows."""
    found = attributes(fit)
    if (params := found.pop("params", None)) is not None:
        for j, name in enumerate(fit._terms[fit._has_intercept :]):
            np.testing.assert_array_equal(params[name], fit.coef[..., j])
    if (history := found.pop("history", None)) is not None:
        for name in ("coef", "intercept", "in_sample_error", "best"):
            found[f"history.{name}"] = getattr(history, name)
    if "effects" in found:
        found["effects"] = [each for factor in fit.effects.values() for each in factor.values()]
    if isinstance(fit, linregc.RollingFits):
        return found  # it predicts only its own rows
    new = type(data)(data.new_X, None, data.new_columns)
    keys = {name: model.options[name](new) for name in ("absorb", "groups") if model.setting(name)}
    offsets = {name: model.options[name](new) for name in OFFSETS if model.setting(name)}
    if isinstance(fit, linregc.IvFit):
        found |= of_endogenous(fit)
        new_X = with_last_column(new_X, fit._terms[-1], model.options["endogenous"](new))
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(fit, method):
            found[method] = getattr(fit, method)(new_X, **keys, **offsets)
    if isinstance(fit, linregc.Estimates) and np.isfinite(fit.stderr).all():
        if isinstance(fit, linregc.LogisticFit):
            if len(fit.classes) == 2 and not keys:  # the width is the same for either class
                found["interval_width"] = np.ptp(fit.predict_interval(new_X), axis=1)
        elif not keys:
            found["mean_interval"] = fit.predict_interval(new_X, kind="mean", **offsets)
        found |= wald_test(fit, data)
    return found


def of_endogenous(fit):
    return {
        "endogenous_coef": fit.coef[-1],
        "endogenous_stderr": fit.stderr[-1],
        "anderson_rubin": fit.anderson_rubin(),
        "overidentification": fit.overidentification[:2],
    }


def with_last_column(X, name, values):
    if isinstance(X, np.ndarray):
        return np.c_[X, values]
    if scipy.sparse.issparse(X):
        return scipy.sparse.hstack([X, values[:, None]], "csr")
    frame = nw.from_native(X)
    return frame.with_columns(nw.new_series(name, values, backend=frame.implementation)).to_native()


def wald_test(fit, data):
    """Of the hypothesis that the first two features have the same coefficient, in first units."""
    if np.size(fit.intercept) > np.size(fit.log_likelihood):
        return {}  # its columns would be those of each class in turn
    restriction = np.zeros(fit.coef.shape[-1])
    restriction[data.feature_at[:2]] = (np.ones(len(data.feature_at)) * data.x_units)[:2] * [1, -1]
    if fit.fit_intercept:
        restriction = np.r_[0, restriction]
    return {"wald_test": fit.test([restriction]).statistic}


@contextmanager
def warnings_into(found):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    found["warnings"] = sorted({each.category.__name__ for each in caught})


def answer(model, data, storage):
    """Fit the model to the data as `storage` holds it. Returns the report, in the first terms."""
    found = {}
    with warnings_into(found):
        fit, new_X = storage(model, data)
    found |= report(fit, new_X, model, data)
    found = {name: np.array(value) for name, value in found.items() if value is not None}
    if isinstance(fit, linregc.RollingFits):
        found = {
            name: value[data.row_at] if value.shape[:1] == data.y.shape[:1] else value
            for name, value in found.items()
        }
    restore_features(found, data)
    if data.labels:
        restore_classes(found, data)
    elif data.y_unit != 1 and found.get("link") == "log":
        restore_y_unit_of_log_link(found, data)
    elif data.y_unit != 1:
        restore_y_unit(found, data)
    return found


def restore_features(found, data):
    """Features that were added are left out."""
    for name in found.keys() & FOR_EACH_FEATURE:
        found[name] = found[name][..., data.feature_at]
        if name in OVER_X_UNITS:
            found[name] = found[name] * data.x_units
    for name in found.keys() & FEATURE_NUMBERS:
        found[name] = np.flatnonzero(np.isin(data.feature_at, found[name]))


def restore_y_unit(found, data):
    in_y_units = IN_Y_UNITS | L1_PENALTIES if "l1_ratio" in found else IN_Y_UNITS
    if "q" in found:  # its error is not squared
        in_y_units = in_y_units | {"in_sample_error"}
    if "epsilon" in found:
        found["alpha"] = found["alpha"] * data.y_unit
    for name in found:
        if name in in_y_units:
            found[name] = found[name] / data.y_unit
        elif name in IN_SQUARED_Y_UNITS | DEVIANCES:
            found[name] = found[name] / data.y_unit**2
        elif name in LIKELIHOODS:
            found[name] = found[name] + LIKELIHOODS[name] * found["n_samples"] * np.log(data.y_unit)


def restore_y_unit_of_log_link(found, data):
    """The unit moves the intercept, or else the effects of the one absorbed factor."""
    power = found.get("power", {"gaussian": 0, "gamma": 2}.get(str(found["family"])))
    constant = "effects" if "effects" in found else "intercept"
    found[constant] = found[constant] - np.log(data.y_unit)
    for name in found:
        if name in PREDICTIONS:
            found[name] = found[name] / data.y_unit
        elif name in DEVIANCES | IN_SQUARED_Y_UNITS | L1_PENALTIES:
            found[name] = found[name] / data.y_unit ** (2 - power)
        elif name in LIKELIHOODS:  # a y of 0 has a probability, and not a density
            shift = np.count_nonzero(data.y) * np.log(data.y_unit)
            found[name] = found[name] + LIKELIHOODS[name] * shift


def restore_classes(found, data):
    listed = found.pop("classes").tolist()
    place = [listed.index(label) for label in data.labels]
    found["predict"] = np.vectorize(data.labels.index)(found["predict"])
    for name, value in found.items():
        if name == "predict_proba" or (name == "decision_function" and len(place) > 2):
            found[name] = value[..., place]
        elif len(place) > 2 and name in FOR_EACH_CLASS | {"coef_path"}:
            found[name] = value.take(place, axis=-2 if name in FOR_EACH_FEATURE else -1)
        elif place == [1, 0] and name in LOG_ODDS | {"effects", "coef_path"}:
            found[name] = -value


def is_close(name, found, expected, accuracy):
    if found.shape != expected.shape:
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(found, expected)
    # The promises are relative to the norms of the coefficients and of y, which add up to about 5
    # here, and each of the two fits may be off by that much.
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    is_estimate = name in LOG_ODDS | {"coef_path", "effects", "predict", "predict_proba"}
    relative = 0 if is_estimate else 2 * STATISTICS_ACCURACY
    absolute = 10 * accuracy * (largest if is_estimate else 1)
    return np.allclose(found, expected, relative, absolute, equal_nan=True)


def differences(found, expected, accuracy):
    """Both values of each field that differs by more than promised. Accuracy 0 asks for bits."""
    names = found.keys() | expected.keys()
    described = {}
    for name in sorted(names - NOT_ANSWERS if accuracy else names):
        ours, theirs = found.get(name), expected.get(name)
        if ours is None or theirs is None:
            same = False
        elif accuracy:
            same = is_close(name, ours, theirs, accuracy)
        else:
            same = np.array_equal(ours, theirs, equal_nan=theirs.dtype.kind == "f")
        if not same:
            described[name] = ours, theirs
    return described
