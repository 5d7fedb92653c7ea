"""Arrays as people hold them give the same answer, and bad ones an error that names the cause."""

import pickle
import tracemalloc
from decimal import Decimal

import linregc
import linregc.sklearn
import numpy as np
import pytest
import scipy.sparse
from hard_inputs import BAD, FRAMES, baseline
from linregc import gradient_descent, least_squares, perceptron, pocket

REGRESSIONS = {
    "least_squares": least_squares,
    "gradient_descent": gradient_descent,
    "accumulator": lambda X, y, **options: linregc.Accumulator().update(X, y, **options).solve(),
    "ridge_cv": lambda X, y, **options: linregc.ridge_cv(X, y, [1], **options),
    "grouped": lambda X, y, **options: linregc.grouped_least_squares(
        X, y, np.arange(len(y)) % 2, **options
    ),
    "rolling": lambda X, y, **options: linregc.rolling_least_squares(X, y, 20, **options),
}
MESSAGES = {
    "nan_in_x": "X has NaN at row 7, column 0",
    "inf_in_x": "X has inf at row 7, column 0",
    "inf_in_first_cell": "X has inf at row 0, column 0",
    "nan_in_y": "y has NaN at row 7",
    "negative_weight": "sample_weight is negative at row 7",
    "all_zero_weights": "sample_weight is zero for every row|no rows of positive weight",
    "masked_rows": "X has a masked cell at row 0, column 0",
    "complex_x": "X holds complex numbers",
    "no_rows": "no rows",
}


@pytest.mark.parametrize("name", MESSAGES)
@pytest.mark.parametrize("fit", REGRESSIONS)
def test_bad_regression_input_is_named(name, fit):
    X, y, w = BAD[name]()
    with pytest.raises((ValueError, TypeError), match=MESSAGES[name]):
        REGRESSIONS[fit](X, y, sample_weight=w)


@pytest.mark.parametrize("shape", [(60_000, 3), (20, 300)], ids=["tall", "wide"])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_the_first_bad_cell_is_named_on_every_path(shape, value):
    X = np.random.default_rng(0).standard_normal(shape)
    y = X[:, 0] > 0
    fit = least_squares(X, y, alpha=1)
    X[-3, 2] = X[-1, 0] = value
    unscaled = lambda X, y: perceptron(X, y, standardize=False)  # noqa: E731
    for call in [*REGRESSIONS.values(), pocket, unscaled, fit.error, lambda X, y: fit.predict(X)]:
        with pytest.raises(ValueError, match=f"X has (NaN|-inf) at row {len(X) - 3}, column 2"):
            call(X, y)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([["1", "2"]], [1], "X holds text"),
        (np.array([[1, "2"]], object), [1], "X, at row 0, column 1, holds text"),
        ([[1, None]], [1], "X has NaN at row 0, column 1"),
        ([[1, 2], [3]], [1, 2], "X is not a rectangular array"),
        (np.array(["2020", "NaT"], "M8[D]"), [1, 2], "X holds NaT at row 1, among dates"),
        ([1, 2], scipy.sparse.eye(2, format="csr"), "y is a sparse matrix"),
        (np.ones((2, 2, 2)), [1, 2], "X must have 1 or 2 dimensions"),
        (np.ones((2, 0)), [1, 2], "X has no columns"),
        ([1, 2, 3], [1, 2], "X has 3 rows, but y has 2"),
        ([1, 2], None, "y must be an array, not NoneType"),
        ([1, 2], [2**70, 2**70 + 1], "y holds integers beyond"),
        ([2**70, 2**70 + 1], [1, 2], "X holds integers beyond"),
        ([2**70 + 300_000 * i for i in range(9)], range(9), "X holds integers beyond"),
    ],
)
def test_other_bad_arrays_are_named(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        least_squares(X, y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (BAD["one_class"]()[1][:4], "only one class"),
        (["a", "b", "a", "c"], r"more than two classes \(a third at row 3\)"),
        ([0, 1, np.nan, 1], "y has NaN or a null at row 2"),
        (["a", np.nan, "a", "a"], "y has NaN or a null at row 1"),
        ([0, np.inf, 0, 0], "y has inf at row 1"),
        (["a", 1, "a", 1], "cannot be sorted"),
        (np.eye(4)[:, :2], "one label for each row"),
        ([0, 1], "X has 4 rows, but y has 2"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        perceptron([1, 2, 3, 4], y)


def test_labels_that_the_model_never_saw_are_refused():
    fit = perceptron([1, 2], [-1, 1])
    for y in ([0, 1], ["a", "b"]):
        with pytest.raises(ValueError, match="label at row 0 that is not one of"):
            fit.error([1, 2], y)


@pytest.mark.parametrize(
    ("algorithm", "option", "values"),
    [
        (least_squares, "alpha", [-1, np.nan, np.inf, "1"]),
        (least_squares, "covariance", ["hc4", None]),
        (least_squares, "threads", [0, -1, 1.5]),
        (least_squares, "progress", ["yes"]),
        (least_squares, "fit_intercept", ["no", None]),
        (least_squares, "sample_weight", [[1, 2], np.ones((4, 2)), [1, 1, np.inf, 1]]),
        (gradient_descent, "learning_rate", [0, -1, np.nan, "fast"]),
        (gradient_descent, "max_epochs", [-1, 2.5, 2**70]),
        (gradient_descent, "tol", [-1]),
        (gradient_descent, "loss_threshold", [-1]),
        (gradient_descent, "init", ["least_squares", 3, ([1, 2], 0), ([np.nan], 0)]),
        (perceptron, "order", ["sorted"]),
        (perceptron, "max_updates", [-1]),
        (perceptron, "max_epochs", [-1]),
        (pocket, "seed", [-1, None]),
        (pocket, "refine", [-1]),
    ],
)
def test_an_option_out_of_range_is_named(algorithm, option, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=option):
            algorithm([1, 2, 3, 4], [0, 0, 1, 1], **{option: value})


@pytest.mark.parametrize("name", ["y_column", "negative_strides", "fortran_order", "read_only"])
def test_layouts_give_the_answer_of_the_plain_array(name):
    X, y, _ = FRAMES[name]()
    fit, plain = least_squares(X, y), least_squares(*baseline()[:2])
    np.testing.assert_allclose(np.ravel(fit.coef), plain.coef, rtol=1e-15)
    assert fit.predict(X).shape == y.shape


def unaligned(X):
    copy = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    copy[:] = X
    return copy


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        unaligned,
        np.ma.array,
        np.vectorize(Decimal),
        *(lambda X, t=t: X.astype(t) for t in [">f8", ">f4", "f2", "g", "u1", ">i8", object]),
    ],
)
def test_other_types_give_the_answer_of_float64(convert):
    X, y = np.floor(10 * abs(baseline()[0])), baseline()[1]
    np.testing.assert_array_equal(least_squares(convert(X), y).coef, least_squares(X, y).coef)


def test_masked_rows_of_weight_zero_are_ignored():
    X, y, _ = BAD["masked_rows"]()
    fit = least_squares(X, y, sample_weight=np.arange(200) >= 10)
    np.testing.assert_allclose(fit.coef, least_squares(X.data[10:], y[10:]).coef, rtol=1e-15)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_mapped_file_is_read_in_place(dtype, tmp_path):
    values = np.random.default_rng(0).standard_normal((100_000, 10)).astype(dtype)
    np.save(tmp_path / "X.npy", values)
    X, y = np.load(tmp_path / "X.npy", mmap_mode="r")[:, ::2], values[:, 1]
    tracemalloc.start()
    fit = least_squares(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    np.testing.assert_array_equal(fit.coef, least_squares(values[:, ::2].copy(), y).coef)


@pytest.mark.parametrize("algorithm", [least_squares, gradient_descent, perceptron, pocket])
def test_fits_are_immutable_and_picklable(algorithm):
    X, y = np.arange(6.0), np.arange(6) > 2
    first = algorithm(X, y)
    for fit in (first, pickle.loads(pickle.dumps(first))):
        np.testing.assert_array_equal(fit.predict(X), first.predict(X))
        assert repr(fit).startswith(f"{type(first).__name__}(coef=[")
        with pytest.raises(AttributeError, match="immutable"):
            fit.intercept = 0
        with pytest.raises(ValueError, match="read-only"):
            fit.coef[0] = 0
        with pytest.raises(ValueError, match="X has 2 columns, but the model was fitted on 1"):
            fit.predict(np.ones((3, 2)))


@pytest.mark.parametrize("fit", [least_squares, linregc.sklearn.LinearRegression().fit])
def test_masks_and_large_integers_are_seen_inside_other_containers(fit):
    X, y = np.arange(8.0).reshape(4, 2) ** 2, np.arange(4.0)
    with pytest.raises(ValueError, match=r"masked cell at row 1|NaN at row 1"):
        fit(X, y, sample_weight=np.ma.masked_equal(y + 1, 2))
    with pytest.raises(ValueError, match="masked cell at row 1"):
        fit(list(np.ma.masked_equal(X, 4)), y)
    mixed = [[2**70 + i, 0.5 * i * i] for i in range(4)]
    for large in (mixed, np.array(mixed, object), [[Decimal(2**70 + i)] for i in range(4)]):
        with pytest.raises(ValueError, match="cannot tell apart"):
            fit(large, y)


def test_labels_that_no_array_holds_exactly_are_refused():
    with pytest.raises(TypeError, match="one label for each row"):
        perceptron([0, 1], [-1, 2**63 + 1])
    assert perceptron([0, 1], np.array([0, 1], np.longdouble)).classes.dtype == np.float64


def test_any_slice_of_nanosecond_times_can_be_predicted():
    t = 1_700_000_000 * 10**9 + np.cumsum(np.random.default_rng(0).integers(10**5, 10**6, 2000))
    y = (t - t[0]) * 1e-6
    fit = least_squares(t, y)
    assert fit.predict(t[:3]) == pytest.approx(y[:3], abs=1e-3)
    assert fit.predict(t[0] + np.arange(3)) == pytest.approx([0, 1e-6, 2e-6], abs=1e-3)
    assert fit.error(t[:3], y[:3]) < 1e-6
    model = linregc.sklearn.LinearRegression().fit(t[:-3, None], y[:-3])
    model.partial_fit(t[-3:, None], y[-3:])
    assert model.predict(t[:3, None]) == pytest.approx(y[:3], abs=1e-3)


def test_a_covariance_may_be_named_in_any_case():
    upper, lower = (
        least_squares([1, 2, 4, 7], [2, 5, 8, 13], covariance=c) for c in ("HC1", "hc1")
    )
    assert (upper.covariance, upper.stderr) == ("hc1", lower.stderr)
