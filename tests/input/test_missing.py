"""Rows with nulls are refused, dropped or predicted as null, as the caller asks."""

import inspect

import linregc
import linregc.dask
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


def public_functions():
    for module in (linregc, linregc.dask, linregc.plot):
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.isfunction(member):
                yield f"{module.__name__}.{name}", member
            elif inspect.isclass(member):
                for method, function in inspect.getmembers(member, inspect.isfunction):
                    if not method.startswith("_"):
                        yield f"{name}.{method}", function


def test_every_call_that_takes_rows_takes_missing():
    names_of_rows = {"X", "y", "data", "frame"}
    signatures = {name: inspect.signature(each).parameters for name, each in public_functions()}
    take_rows = {name: each for name, each in signatures.items() if names_of_rows & each.keys()}
    assert {"History.error", "linregc.dask.predict", "linregc.plot.boundary"} <= take_rows.keys()
    assert [name for name, each in take_rows.items() if "missing" not in each] == []
    assert {each["missing"].default for each in take_rows.values()} == {"raise"}


def with_a_gap(values, gap):
    """The values with row 3 missing: masked, or None in a series."""
    is_gap = np.arange(len(values)) == 3
    return np.ma.array(values, mask=is_gap) if gap == "masked" else pd.Series(values).mask(is_gap)


@pytest.mark.filterwarnings("ignore::linregc.RankWarning", "ignore::linregc.ConvergenceWarning")
@pytest.mark.parametrize("gap", ["masked", "null"])
@pytest.mark.parametrize("argument", ["X", "y"])
@pytest.mark.parametrize("name", FITS)
def test_the_error_for_a_null_names_an_option_that_works(name, argument, gap):
    given = {"X": np.arange(-10.0, 10), "y": np.repeat([0, 1], 10)}
    given[argument] = with_a_gap(given[argument], gap)
    with pytest.raises(ValueError, match=f'{argument} has .* at row 3.*missing="drop"'):
        FITS[name](given["X"], given["y"])
    assert FITS[name](given["X"], given["y"], missing="drop").n_dropped == 1


@pytest.mark.parametrize("gap", ["masked", "null"])
@pytest.mark.parametrize("argument", ["sample_weight", "cluster", "absorb"])
def test_the_error_for_a_null_weight_or_key_names_an_option_that_works(argument, gap):
    x, y = np.random.default_rng(0).random((2, 20))
    options = {argument: with_a_gap(np.arange(20) % 4 + 1, gap)}
    with pytest.raises(ValueError, match=f'{argument} has .* at row 3.*missing="drop"'):
        least_squares(x, y, **options)
    assert least_squares(x, y, missing="drop", **options).n_dropped == 1


@pytest.mark.parametrize("row", [1, 2, 3])
def test_the_error_for_a_row_that_cannot_be_predicted_names_the_option(row):
    fit, new = least_squares(pd.DataFrame(TRAIN), "y"), pd.DataFrame(NEW).iloc[[0, row]]
    for predict in (fit.predict, fit.predict_interval):
        with pytest.raises(ValueError, match=r'at row 1.*missing="nan"'):
            predict(new)


def test_the_error_for_an_infinity_offers_no_option():
    with pytest.raises(ValueError, match=r"X has inf at row 1, column 0; drop or fill it first$"):
        least_squares([0, np.inf, 2], [1, 2, 3])
