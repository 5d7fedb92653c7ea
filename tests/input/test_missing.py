"""Rows with nulls are refused, dropped or predicted as null, as the caller asks."""

import linregc
import linregc.plot
import numpy as np
import pandas as pd
import pytest
from frame_kinds import FITS, KINDS
from linregc import least_squares
from matplotlib.figure import Figure
from reference import exact

TRAIN = {"g": list("ababab"), "x": [1.0, 2, 3, 5, 8, 13], "y": [2.0, 14, 6, 21, 16, 36]}
NEW = {"g": ["b", None, "c", "a", "a"], "x": [1.0, 1, 1, None, 2], "y": [12.0, 0, 0, 0, 5]}


@pytest.mark.parametrize("name", FITS)
def test_a_null_level_is_an_error_that_names_its_column(name):
    frame = pd.DataFrame({"g": ["a", "b", None, "a"], "y": [0, 1, 1, 0]})
    with pytest.raises(ValueError, match=r'null at row 2, column "g".*missing="drop"'):
        FITS[name](frame, "y")
    with pytest.raises(ValueError, match="missing must be one of 'raise', 'drop', not 'nan'"):
        FITS[name](frame, "y", missing="nan")


def test_a_null_in_any_argument_drops_its_row_and_the_summary_counts_it():
    X, y, w = np.random.default_rng(0).random((3, 30))
    folds = np.arange(30.0) % 3
    X[1] = y[2] = w[3] = folds[4] = np.nan
    fit = least_squares(np.ma.masked_invalid(X), y, sample_weight=w, missing="drop")
    kept = np.isfinite(X + y + w)
    assert exact.least_squares(X[kept], y[kept], w[kept]).miss(fit.coef) <= 1e-13
    assert "27 rows (3 more dropped for missing values)" in fit.summary()
    kept[4] = False
    found = linregc.ridge_cv(X, y, [1, 2], folds=folds, sample_weight=w, missing="drop")
    wanted = linregc.ridge_cv(X[kept], y[kept], [1, 2], folds=folds[kept], sample_weight=w[kept])
    assert found.n_dropped == 4
    np.testing.assert_allclose(found.cv_error, wanted.cv_error, rtol=1e-13)


def test_an_infinity_is_still_an_error_at_its_own_row():
    with pytest.raises(ValueError, match="X has inf at row 2"):
        least_squares([np.nan, 1, np.inf, 3], [1, 2, 3, 4], missing="drop")
    with pytest.raises(ValueError, match="every row has a NaN or a null"):
        least_squares([np.nan, 1], [1, np.nan], missing="drop")


def test_a_class_or_a_level_that_only_dropped_rows_have_does_not_count():
    frame = pd.DataFrame(
        {"x": [0, 1, None, 2, 3], "g": list("bcabc"), "y": ["no", "yes", "odd", None, "yes"]}
    )
    fit = linregc.perceptron(frame, "y", missing="drop")
    assert (fit.classes.tolist(), fit.feature_names) == (["no", "yes"], ("x", "g[T.c]"))
    assert (fit.n_dropped, fit.error(frame, "y", missing="drop")) == (2, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_nulls_and_unseen_levels_are_predicted_as_null_on_request(kind):
    train, new = KINDS[kind](TRAIN), KINDS[kind](NEW)
    fit = least_squares(train, "y")
    known = np.array([[1.0, 1], [0, 2]])
    predicted, intervals = fit.predict(new, missing="nan"), fit.predict_interval(new, missing="nan")
    assert predicted[[0, 4]] == pytest.approx(known @ fit.coef + fit.intercept)
    np.testing.assert_allclose(intervals[[0, 4]], fit.predict_interval(known), rtol=1e-13)
    assert np.isnan(np.c_[predicted, intervals][1:4]).all()
    residuals = [12, 5] - predicted[[0, 4]]
    assert fit.error(new, "y", missing="drop") == pytest.approx(np.mean(residuals**2))
    ax = linregc.plot.residuals(fit, new, "y", missing="drop", ax=Figure().subplots())
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], residuals)
    with pytest.raises(ValueError, match="'c', which the fit never saw, at row 0, column \"g\""):
        fit.predict(new[2:])
    classifier = linregc.perceptron(train, ["lo", "hi"] * 3, history=True)
    assert classifier.predict(new, missing="nan")[1:].tolist() == [None, None, None, "lo"]
    assert classifier.history.error(train, ["lo", "hi"] * 3)[-1] == 0


def test_a_factor_of_one_level_still_knows_an_unseen_one():
    fit = least_squares(pd.DataFrame({"g": "a", "x": [1, 2, 3]}), [2, 4, 6])
    predicted = fit.predict(pd.DataFrame({"g": ["a", "b"], "x": 5}), missing="nan")
    np.testing.assert_allclose(predicted, [10, np.nan])


def test_a_chunk_may_lose_all_its_rows():
    empty = pd.DataFrame({"g": [np.nan], "x": [1.0], "y": [1.0]})
    accumulator = linregc.Accumulator()
    for chunk in (empty, pd.DataFrame(TRAIN), empty):
        accumulator.update(chunk, "y", missing="drop")
    assert (accumulator.n_samples, accumulator.solve().n_dropped) == (6, 2)
