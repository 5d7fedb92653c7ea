import numpy as np
import pytest
import statsmodels.api as sm
from linregc import RankWarning, SeparationWarning, logistic
from numpy.testing import assert_allclose

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2)) + np.array([3, 0])
y = X @ [1, -1] + rng.logistic(size=200) > 3


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("covariance", ["classical", "hc0"])
def test_intervals_agree_with_statsmodels(covariance, fit_intercept):
    design = sm.add_constant(X) if fit_intercept else X
    kind = {"classical": "nonrobust", "hc0": "HC0"}[covariance]
    peer = sm.GLM(y, design, sm.families.Binomial()).fit(tol=1e-13, cov_type=kind)
    fit = logistic(X, y, covariance=covariance, fit_intercept=fit_intercept)
    assert_allclose(fit.predict_interval(X, 0.9), peer.get_prediction().conf_int(alpha=0.1), 1e-6)


def test_a_row_with_a_null_has_no_interval():
    interval = logistic(X, y).predict_interval([[np.nan, 0], [3, 0]], missing="nan")
    assert np.isnan(interval).tolist() == [[True, True], [False, False]]


def test_a_fit_without_intervals_says_why():
    with pytest.raises(ValueError, match="alpha > 0"):
        logistic(X, y, alpha=1).predict_interval(X)
    with pytest.raises(ValueError, match="two classes"):
        logistic(X, np.arange(200) % 3).predict_interval(X)


def test_only_separated_rows_lack_an_interval():
    rare = y & (np.arange(200) < 20)
    wide = np.column_stack([X, rare])
    with pytest.warns(SeparationWarning):
        interval = logistic(wide, y).predict_interval(wide)
    assert np.isnan(interval[rare]).all()
    assert_allclose(interval[~rare], logistic(X[~rare], y[~rare]).predict_interval(X[~rare]), 1e-5)


def test_a_row_that_breaks_a_dependency_has_no_interval():
    with pytest.warns(RankWarning):
        fit = logistic(X[:, [0, 1, 1]], y)
    assert np.isnan(fit.predict_interval([[3, 1, -1]])).all()
