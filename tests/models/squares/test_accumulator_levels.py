"""An accumulator keeps a large factor apart, and gives the whole table's fit however it is cut."""

import json
import pickle

import linregc
import numpy as np
import pandas as pd
import pytest
from contract.switches import NEVER, limits
from linregc import Accumulator, least_squares
from linregc.sklearn import LinearRegression, Ridge
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

MANY = 100_000  # levels, whose dense cross products would take 80 GB


def shops(rng, levels, rows):
    shop = rng.permutation(np.arange(rows) % levels)
    frame = pd.DataFrame(
        {
            "price": 1e6 + rng.normal(size=rows),
            "shop": pd.Categorical(shop),
            "day": pd.Categorical(rng.integers(0, 4, rows)),
        }
    )
    return frame, frame.price.to_numpy() - 1e6 + rng.normal(size=levels)[shop] + rng.random(rows)


def one_hot(codes, levels):
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)), (rows, codes)), (len(codes), levels))


def in_chunks(X, y, cuts, weights=None):
    """Every other chunk arrives as a pickled accumulator."""
    total = Accumulator()
    for number, rows in enumerate(np.split(np.arange(len(y)), cuts)):
        chunk = X.iloc[rows] if hasattr(X, "iloc") else X[rows]
        arguments = chunk, y[rows], None if weights is None else weights[rows]
        if number % 2:
            total = pickle.loads(pickle.dumps(Accumulator().update(*arguments))) + total
        else:
            total.update(*arguments)
    return total


def assert_same_fit(found, expected):
    assert found.rank == expected.rank
    for name in ["coef", "intercept", "stderr", "r2"]:
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("seed", range(12))
def test_levels_may_first_appear_in_any_chunk(seed):
    rng = np.random.default_rng(seed)
    frame, y = shops(rng, 300, 1200)
    if seed % 2:  # the factor starts with one level, and grows
        order = np.argsort(frame.shop.cat.codes.to_numpy(), kind="stable")
        frame, y = frame.iloc[order], y[order]
    frame = frame.assign(shop=[f"s{shop}" for shop in frame.shop])
    weights = np.exp(3 * rng.normal(size=len(y))) if seed % 3 else None
    y = np.c_[y, rng.normal(size=len(y))] if seed % 4 == 0 else y
    total = in_chunks(frame, y, [1, 3, 40, *sorted(rng.integers(41, 1200, 4))], weights)
    for options in [{}, {"alpha": 0.5}, {"fit_intercept": False}]:
        with limits(levels_without_elimination=NEVER):
            expected = least_squares(
                frame, y, sample_weight=weights, covariance="classical", **options
            )
        assert_same_fit(total.solve(**options), expected)


@pytest.mark.parametrize("seed", range(40))
def test_sparse_chunks_may_have_other_runs_or_break_them(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = 400
    first = np.sort(rng.integers(0, 45, rows)) if seed % 2 else rng.integers(0, 45, rows)
    blocks = [
        one_hot(first, 45).toarray()[:, 1:] * (rng.normal(size=(rows, 1)) if seed % 3 == 0 else 1),
        one_hot(rng.integers(0, 40, rows), 40).toarray()[:, 1:],
        1e12 + rng.normal(size=(rows, 1)),
    ]
    X = np.hstack([blocks[k] for k in rng.permutation(3)])
    for _ in range(seed % 4):
        X[rng.integers(rows), rng.choice(np.flatnonzero(X.mean(axis=0) < 1e3))] += 2
    y, weights = rng.normal(size=rows), np.exp(2 * rng.normal(size=rows))
    with limits(levels_without_elimination=8):
        cuts = [1, 5, *sorted(rng.choice(np.arange(6, rows), 8, replace=False))]
        in_chunks(sparse.csr_array(X), y, cuts, weights).save(tmp_path / "sums.json")
    total = Accumulator.load(tmp_path / "sums.json")
    for alpha in [0, 0.1]:
        expected = least_squares(X, y, sample_weight=weights, alpha=alpha, covariance="classical")
        assert_same_fit(total.solve(alpha), expected)


def within_levels(x, y, codes):
    """The slope, and each level's intercept."""
    mean_x, mean_y = (np.bincount(codes, v) / np.bincount(codes) for v in (x, y))
    slope = np.polyfit(x - mean_x[codes], y - mean_y[codes], 1)[0]
    return slope, mean_y - slope * mean_x


@pytest.mark.parametrize("place", [0, 20, 199])
def test_a_column_far_from_zero_keeps_its_digits_beside_empty_levels(place):
    rng = np.random.default_rng(0)
    codes = np.r_[np.zeros(500, int), np.arange(400) % 200]
    time, dummies = 1e14 + rng.normal(size=len(codes)), one_hot(codes, 200)[:, 1:]
    X = sparse.hstack([dummies[:, :place], time[:, None], dummies[:, place:]], format="csr")
    y = time - 1e14 + rng.normal(size=len(codes))
    slope, _ = within_levels(time - 1e14, y, codes)
    fit = in_chunks(X, y, [1, 2, 200, 500]).solve()
    assert fit.coef[place] == pytest.approx(slope, rel=1e-12)


def test_a_level_far_from_zero_may_fill_a_chunk():
    codes = np.r_[np.full(9, MANY // 2), np.arange(MANY)]
    x = 1e9 + np.arange(len(codes))
    X = sparse.csr_array(one_hot(codes, MANY) * x[:, None])
    assert_allclose(in_chunks(X, x * codes, [4, 9]).solve(fit_intercept=False).coef, range(MANY))


@pytest.mark.parametrize("is_frame", [False, True])
def test_a_factor_of_any_size_takes_room_in_proportion(is_frame):
    rng = np.random.default_rng(0)
    codes = np.arange(2 * MANY) // 2
    x, y = rng.normal(size=(2, len(codes)))
    if is_frame:
        X = pd.DataFrame({"x": x, "shop": pd.Categorical(codes)})
    else:
        X = sparse.hstack([x[:, None], one_hot(codes, MANY)[:, 1:]], format="csr")
    total = in_chunks(X, y, [21, MANY + 1])
    assert len(pickle.dumps(total)) < 200 * MANY
    fit, (slope, levels) = total.solve(), within_levels(x, y, codes)
    assert_allclose(fit.coef, np.r_[slope, levels[1:] - levels[0]], rtol=0, atol=1e-11)


def test_a_chunk_that_breaks_a_huge_run_is_refused_and_changes_nothing():
    levels = 10 * MANY
    total = Accumulator().update(one_hot(np.arange(9), levels), np.arange(9))
    before = pickle.dumps(total)
    row = one_hot([levels // 3], levels) + one_hot([levels // 2], levels)
    with pytest.raises(MemoryError, match=r"cross products of the columns.* would need"):
        total.update(row, [1])
    assert pickle.dumps(total) == before


@pytest.mark.parametrize("model", [LinearRegression(), Ridge()], ids=repr)
@pytest.mark.parametrize("first", [60, 2 * MANY // 5])
def test_partial_fit_follows_a_fit_with_few_levels_or_many(model, first):
    rng = np.random.default_rng(0)
    frame, y = shops(rng, MANY // 5, 3 * MANY // 5)
    if first == 60:  # a few levels from all over
        order = np.argsort(frame.shop.cat.codes.to_numpy() % 1000, kind="stable")
        frame, y = frame.iloc[order], y[order]
    weights = rng.uniform(1, 2, len(y))
    model.fit(frame[:first], y[:first], weights[:first])
    model.partial_fit(frame[first:], y[first:], weights[first:])
    assert len(pickle.dumps(model._seen)) < 300 * MANY // 5
    whole = least_squares(frame, y, sample_weight=weights, alpha=getattr(model, "alpha", 0))
    assert_allclose(model.coef_, whole.coef, rtol=0, atol=1e-10)


def test_the_lasso_and_non_negative_fits_take_such_sums():
    frame, y = shops(np.random.default_rng(0), 200, 1000)
    total = in_chunks(frame, y, [30, 500])
    with limits(levels_without_elimination=NEVER):
        sparse_fit, positive = linregc.lasso(frame, y, 0.02), least_squares(frame, y, positive=True)
    assert_allclose(total.lasso(0.02).coef, sparse_fit.coef, atol=1e-9)
    assert_allclose(total.solve(positive=True).coef, positive.coef, atol=1e-9)


@pytest.mark.parametrize("alpha", [0, 1])
def test_dask_fits_a_large_factor(alpha):
    dd, on_dask = pytest.importorskip("dask.dataframe"), pytest.importorskip("linregc.dask")
    rng = np.random.default_rng(0)
    frame, y = shops(rng, 150, 6000)
    for name, target in [("least_squares", y), ("logistic", rng.random(len(y)) < 0.5)]:
        table = frame.assign(y=target)
        found = getattr(on_dask, name)(dd.from_pandas(table, 3), "y", alpha=alpha)
        with limits(levels_without_elimination=NEVER):
            expected = getattr(linregc, name)(table, "y", alpha=alpha)
        assert_allclose(found.coef, expected.coef, atol=1e-7)
        assert_allclose(found.stderr, expected.stderr, rtol=1e-7)


class TestDamagedLevels:
    """The state ends with the last level: its sum, squares, 2, and two products with places."""

    @pytest.fixture
    def load(self, tmp_path):
        rng = np.random.default_rng(0)
        X = sparse.hstack([rng.normal(size=(400, 1)), one_hot(np.arange(400) % 130, 130)], "csr")
        path = tmp_path / "sums.json"
        Accumulator().update(X, rng.normal(size=400)).save(path)
        document = json.loads(path.read_text())
        assert_array_equal(document["state"][:7], [3, 131, 1, 400, 1, 130, 260])

        def load(changes):
            state = list(document["state"])
            for at, value in changes.items():
                state[at] = value
            path.write_text(json.dumps(document | {"state": state}))
            return Accumulator.load(path)

        return load

    @pytest.mark.parametrize(
        ("changes", "cause"),
        [
            ({0: 2}, "numbers where its sizes call for"),
            ({4: 2}, "sizes of its levels"),
            ({5: 0}, "sizes of its levels"),
            ({6: 2.0**50}, "numbers where its sizes call for"),
            *[({-3: place}, "an index of its levels") for place in [-1, 0, 0.5, 2, 2.0**40]],
            ({-7: 3}, "an index of its levels"),
            ({-7: 1}, "too few products"),
            ({-2: 1e9}, "no data has these"),
            ({-9: -1}, "no data has these"),
            ({-11: 0.1}, "no data has these"),
        ],
    )
    def test_the_cause_is_named(self, load, changes, cause):
        with pytest.raises(ValueError, match=cause):
            load(changes)

    @pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
    def test_damage_that_goes_unseen_does_no_harm(self, load):
        rng = np.random.default_rng(0)
        refused = 0
        for _ in range(150):
            try:
                total = load({rng.integers(2100): rng.choice([0, -1, 0.5, 2, 1e3, 1e200])})
                assert (total + total).solve().coef.shape == (131,)
            except ValueError:
                refused += 1
        assert 0 < refused < 150
