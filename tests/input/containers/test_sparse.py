"""Sparse X gives the dense answer."""

import warnings

import linregc
import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model
from frame_kinds import FITS, assert_same_fit, one_group, treated
from hypothesis import given
from hypothesis import strategies as st
from linregc import least_squares
from linregc.sklearn import Ridge
from reference import exact
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

FORMATS = [sp.csr_matrix, sp.csr_array, sp.csc_matrix, sp.csc_array, sp.coo_matrix, sp.coo_array]


@pytest.mark.every_isa
@given(
    seed=st.integers(0, 2**32),
    convert=st.sampled_from(FORMATS),
    dtype=st.sampled_from(["f8", "f4", "i8", "i1", "bool"]),
    alpha=st.sampled_from([0, 0, 0.5, 30]),
    fit_intercept=st.booleans(),
    is_weighted=st.booleans(),
    is_dependent=st.booleans(),
)
def test_sparse_data_give_the_exact_answer(
    seed, convert, dtype, alpha, fit_intercept, is_weighted, is_dependent
):
    rng = np.random.default_rng(seed)
    X = (rng.integers(-99, 99, (40, 6)) * (rng.random((40, 6)) < 0.3)).astype(dtype)
    if is_dependent:
        X[:, 5] = X[:, 0]
    y, w = rng.standard_normal(40), rng.integers(0, 4, 40) / 2 if is_weighted else np.ones(40)
    y[3] = np.nan
    if X.dtype.kind == "f":
        X[7, 2] = np.nan
    kept = np.isfinite(y + X.sum(axis=1))
    expected = exact.least_squares(X[kept].astype(float), y[kept], w[kept], alpha, fit_intercept)
    options = {"alpha": alpha, "fit_intercept": fit_intercept}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.RankWarning)
        whole = least_squares(convert(X), y, sample_weight=w, missing="drop", **options)
        summed = linregc.Accumulator().update(convert(X), y, w, missing="drop").solve(**options)
    assert max(expected.miss(whole.coef), expected.miss(summed.coef)) <= 1e-13


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")  # of the first windows
@pytest.mark.parametrize("name", FITS)
def test_every_fitting_function_takes_unsorted_and_repeated_indices(name):
    rng = np.random.default_rng(0)
    entries = rng.integers(-4, 5, 300).astype(float), rng.integers(0, 5, 300), 3 * np.arange(101)
    X = sp.csr_array(entries, shape=(100, 5))
    dense = X.toarray()
    y = (dense[:, 0] > dense[:, 1]) * 1.0
    fit = assert_same_fit(name, X, y, dense, y)
    assert not X.has_canonical_format
    if name == "iv":
        X, dense = sp.hstack([X, treated(X)[:, None]]), np.c_[dense, treated(X)]
    if isinstance(fit, linregc.Fit):
        keys = {"absorb": one_group(X)} if name == "absorbed" else {}
        np.testing.assert_allclose(fit.predict(X, **keys), fit.predict(dense, **keys), atol=1e-13)


@pytest.mark.parametrize("value", [-1, 10**6])
@pytest.mark.parametrize(
    ("convert", "part"),
    [
        *((convert, part) for convert in FORMATS[:4] for part in ("indices", "indptr")),
        *((convert, part) for convert in FORMATS[4:] for part in ("row", "col")),
    ],
)
def test_an_index_out_of_range_is_an_error(convert, part, value):
    X = convert(np.eye(4, 3))
    fit = least_squares(X, [1, 2, 3, 4])
    getattr(X, part)[1] = value
    for call in (fit.predict, lambda X: least_squares(X, [1, 2, 3, 4])):
        with pytest.raises(ValueError, match="sparse"):
            call(X)


def test_ridge_follows_a_one_hot_encoder():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 9, (200, 3)), rng.standard_normal(200)
    ours = make_pipeline(OneHotEncoder(), Ridge()).fit(X, y)
    theirs = make_pipeline(OneHotEncoder(sparse_output=False), sklearn.linear_model.Ridge())
    np.testing.assert_allclose(ours.predict(X), theirs.fit(X, y).predict(X), atol=1e-12)


def one_hot(rng, rows, levels, dtype="f8", index_type="i4"):
    codes = rng.integers(levels, size=(rows, len(levels))) + np.cumsum([0, *levels[:-1]])
    X = sp.csr_array((np.ones(codes.size, dtype), codes.ravel(), len(levels) * np.arange(rows + 1)))
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    return X


@pytest.mark.every_isa
@pytest.mark.parametrize("levels", [(2, 40), (2, *[4] * 11)], ids=["short rows", "long rows"])
def test_levels_with_more_rows_than_16_bits_count(levels):
    rng = np.random.default_rng(0)
    X = one_hot(rng, 300_000, levels)
    y = X @ rng.standard_normal(X.shape[1])
    whole = linregc.Accumulator().update(X, y)
    chunks = linregc.Accumulator()
    for rows in np.array_split(np.arange(len(y)), 5):
        chunks.update(X[rows].toarray(), y[rows])
    np.testing.assert_allclose(
        whole.solve(alpha=9e3).coef, chunks.solve(alpha=9e3).coef, atol=1e-12
    )


@pytest.mark.every_isa
@pytest.mark.parametrize(("dtype", "index_type"), [("f8", "i4"), ("f4", "i4"), ("i8", "i8")])
def test_the_iterative_solver_on_long_rows_of_any_type(dtype, index_type):
    rng = np.random.default_rng(0)
    X = one_hot(rng, 40_000, [130] * 21, dtype, index_type)
    X.data *= rng.integers(1, 9, X.nnz).astype(dtype)
    y, w = rng.standard_normal(40_000), rng.integers(0, 3, 40_000)
    y[::100] = np.nan
    options = {"alpha": 100, "sample_weight": w, "missing": "drop"}
    fit, alone = (least_squares(X, y, threads=threads, **options) for threads in (3, 1))
    np.testing.assert_array_equal(fit.coef, alone.coef)
    residuals = w * np.nan_to_num(y - X @ fit.coef - fit.intercept)
    assert fit.iterations > 1
    assert np.linalg.norm(X.T @ residuals - 100 * fit.coef) < 1e-10 * np.linalg.norm(
        X.T @ (w * np.nan_to_num(y))
    )


@pytest.mark.parametrize("dtype", ["bool", "i1", "u1", "i8", "f4", "f8"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
def test_repeated_entries_mean_what_toarray_makes_of_them(layout, dtype):
    """Booleans count once, small integers wrap round, and float32 rounds its sum."""
    rng = np.random.default_rng(0)
    values, columns = rng.uniform(60, 120, 90).astype(dtype), rng.integers(0, 4, 90)
    starts, rows = np.arange(0, 91, 3), np.repeat(np.arange(30), 3)
    X = {
        "csr": sp.csr_array((values, columns, starts), shape=(30, 4)),
        "csc": sp.csr_array((values, columns, starts), shape=(30, 4)).tocsc(),
        "coo": sp.coo_array((values, (rows, columns)), shape=(30, 4)),
        "bsr": sp.bsr_array((values.reshape(-1, 1, 1), columns, starts), shape=(30, 4)),
    }[layout]
    y, dense = rng.normal(size=30), X.toarray().astype(float)
    fit = least_squares(X, y, alpha=1)
    assert exact.least_squares(dense, y, alpha=1).miss(fit.coef) <= 1e-13
    np.testing.assert_allclose(fit.predict(X), dense @ fit.coef + fit.intercept, atol=1e-13)
    assert X.nnz == 90  # the caller's matrix is as it was
