"""Logistic regression with absorbed effects, against the same factors as dummies."""

import linregc
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

LETTERS = np.array(list("abcdefgh"))


def shops(seed=0, rows=400):
    rng = np.random.default_rng(seed)
    shop, year = rng.integers(8, size=rows), rng.integers(3, size=rows)
    x, z = rng.normal(size=(2, rows))
    sold = rng.random(rows) < expit(x - z / 2 + shop / 4 - year / 2 - 0.7)
    columns = {"x": x * 1e6, "z": z, "shop": LETTERS[shop], "year": LETTERS[year]}
    others = {"count": rng.integers(4, size=rows), "town": rng.integers(25, size=rows)}
    return pd.DataFrame(columns | others | {"y": np.where(sold, "yes", "no")})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"covariance": "hc0"},
        {"cluster": "town"},
        {"covariance": "hac", "time": "town", "lags": 2},
        {"sample_weight": "count"},
        {"class_weight": "balanced"},
        {"class_weight": {"yes": 1e-3, "no": 5e-3}, "covariance": "classical"},
        {"class_weight": {"yes": 2.5}, "sample_weight": "count", "weight_kind": "frequency"},
    ],
    ids=str,
)
def test_absorbed_factors_give_what_their_dummies_give(options):
    frame = shops()
    fit = linregc.logistic("y ~ x + z | shop + year", frame, **options)
    dummies = linregc.logistic("y ~ x + z + shop + year", frame, **options)
    assert_allclose(fit.coef, dummies.coef[:2], rtol=1e-9)
    assert_allclose(fit.stderr, dummies.stderr[:2], rtol=1e-7)
    assert_allclose(fit.cov_params(), dummies.cov_params()[1:3, 1:3], rtol=1e-7)
    assert_allclose(fit.test(["x", "z"]).statistic, dummies.test(["x", "z"]).statistic, rtol=1e-7)
    for name in ("log_likelihood", "pseudo_r2", "aic", "bic", "in_sample_error", "n_samples"):
        assert_allclose(getattr(fit, name), getattr(dummies, name), rtol=1e-10, err_msg=name)
    for name in ("predict_proba", "decision_function", "error", "score", "log_loss"):
        assert_allclose(getattr(fit, name)(frame), getattr(dummies, name)(frame), atol=1e-9)
    assert_array_equal(fit.predict(frame), dummies.predict(frame))


def test_levels_of_one_class_are_predicted_at_their_limits(tmp_path):
    frame = shops(1)
    frame.loc[frame.shop == "a", "y"], frame.loc[frame.shop == "b", "y"] = "no", "yes"
    certain = frame.shop.isin(["a", "b"])
    linregc.logistic("y ~ x + z | shop", frame).save(tmp_path / "fit.json")
    fit = linregc.load(tmp_path / "fit.json")
    rest = linregc.logistic("y ~ x + z + shop", frame[~certain])
    assert_allclose(fit.coef, rest.coef[:2], rtol=1e-9)
    assert (fit.n_uninformative, fit.n_samples) == (certain.sum(), rest.n_samples)
    assert (fit.effects["shop"]["a"], fit.effects["shop"]["b"]) == (-np.inf, np.inf)
    assert_array_equal(
        fit.predict_proba(frame[certain]),
        np.column_stack([frame.y[certain] == "no", frame.y[certain] == "yes"]),
    )
    assert_allclose(fit.log_loss(frame) * len(frame), -rest.log_likelihood)
    assert_allclose(fit.in_sample_error, fit.error(frame))
    assert fit.log_loss(frame.assign(y="yes")) == np.inf
    assert "Absorbed: shop (8 levels)" in fit.summary()


def test_arrays_take_their_factors_by_keyword_and_unseen_levels_give_nan():
    frame = shops(2)
    X, y, shop = frame[["x", "z"]].to_numpy(), frame.y.to_numpy(), frame.shop.to_numpy().copy()
    fit = linregc.logistic(X, y, absorb=shop)
    named = linregc.logistic("y ~ x + z | shop", frame)
    assert_array_equal(fit.predict(X, absorb=shop), named.predict(frame))
    shop[0] = "new"
    found = fit.predict_proba(X, absorb=shop, missing="nan")
    assert np.isnan(found[0]).all()
    assert_allclose(found[1:], named.predict_proba(frame[1:]))
    assert_allclose(fit.log_loss(X, y, absorb=shop, missing="drop"), named.log_loss(frame[1:]))
    with pytest.raises(ValueError, match="pass absorb="):
        fit.predict(X)


def test_effects_alone_are_the_log_odds_of_their_levels():
    frame = shops(3)
    fit = linregc.logistic("y ~ 1 | shop", frame)
    shares = (frame.y == "yes").groupby(frame.shop).transform("mean")
    assert_allclose(fit.predict_proba(frame)[:, 1], shares, rtol=1e-10)
    assert "Absorbed" in fit.summary()


def test_more_than_two_classes_are_refused():
    with pytest.raises(ValueError, match="absorb needs two classes, but y has 3"):
        linregc.logistic("year ~ x | shop", shops())
