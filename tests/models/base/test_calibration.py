"""On pure noise, a 5% test of each model and default covariance rejects about 5% of the time.

Each case has as much unequal spread, weighting or correlation as its covariance allows for.
"""

import linregc
import numpy as np
import pytest
from example_counts import USUAL, WANTED
from linregc import glm, huber, iv, least_squares, logistic, quantile
from scipy.signal import lfilter

# A true rate of 7% then falls outside the band in about one run of 3,000.
TRIALS = max(1000, 1000 * WANTED // USUAL)
LEAST, MOST = 0.02, 0.10
ROWS = 400


def ordinary(rng, rows=ROWS):
    return rng.normal(size=(rows, 2)), rng.normal(size=rows)


def unequal_spread(rng):
    X, y = ordinary(rng)
    return X, y * (0.3 + np.abs(X[:, 0]))


def survey_weights(rng, rows=ROWS):
    return 1000 * rng.lognormal(0, 0.6, rows)


def clustered(rng, clusters=40):
    group = np.arange(ROWS) % clusters
    X, y = ordinary(rng)
    return X + rng.normal(size=(clusters, 2))[group], y + rng.normal(size=clusters)[group], group


def persistent(rng, *shape):
    """Along the last axis."""
    return lfilter([1], [1, -0.4], rng.normal(size=shape))


def panel(rng, units=30, times=30):
    """Its keys, and an x and a y that share shocks within each unit and within each time."""
    unit, time = np.divmod(np.arange(units * times), times)
    own = rng.normal(size=(2, len(unit)))
    return (
        unit,
        time,
        own + rng.normal(size=(2, units))[:, unit] + rng.normal(size=(2, times))[:, time],
    )


def precision_weights(rng):
    (X, y), weights = ordinary(rng), survey_weights(rng)
    return least_squares(X, y / np.sqrt(weights), sample_weight=weights)


def tallied(rng, model):
    """A row for each distinct pair of a few values, with its count."""
    x, y = np.divmod(np.arange(10), 2)
    counts = rng.multinomial(ROWS, np.tile([0.14, 0.06], 5))
    return model(x, y, sample_weight=counts, weight_kind="frequency")


def in_clusters(rng, model, **options):
    X, y, group = clustered(rng, options.pop("clusters", 40))
    return model(X, y > 0 if model is logistic else y, cluster=group, **options)


def differences_in_differences(rng, states, treated, **options):
    state, year = np.divmod(np.arange(states * 10), 10)
    y = np.cumsum(rng.normal(size=(states, 10)), axis=1).ravel()
    x = 1.0 * ((state < treated) & (year >= 5))
    return least_squares(x, y, absorb=[state, year], cluster=state, **options)


def two_ways(rng, model):
    unit, time, (x, y) = panel(rng)
    return model(x, y > 0 if model is logistic else y, cluster=[unit, time])


def in_time(rng, model):
    x, y = persistent(rng, 2, ROWS)
    return model(x, y > 0 if model is logistic else y, covariance="hac")


def common_shocks(rng):
    unit, time = np.divmod(np.arange(1000), 100)
    x, y = persistent(rng, 2, 100)[:, time] + rng.normal(size=(2, 1000))
    return least_squares(x, y, absorb=unit, covariance="hac", time=time)


def within_units(rng):
    unit, time = np.divmod(np.arange(1000), 100)
    x, y = persistent(rng, 2, 10, 100).reshape(2, -1)
    return least_squares(x, y, absorb=unit, covariance="hac", time=time, panel=unit)


def labels(rng, shares, rows=1000, **options):
    return logistic(rng.normal(size=(rows, 2)), rng.choice(len(shares), rows, p=shares), **options)


def overdispersed(rng, family, rows=ROWS, **options):
    """Counts with three times Poisson's variance, at exposures that vary."""
    exposure = rng.uniform(0.5, 1.5, rows)
    y = rng.poisson(4 * exposure * rng.gamma(2, 0.5, rows))
    return glm(rng.normal(size=(rows, 2)), y, family=family, exposure=exposure, **options)


def clustered_counts(rng, absorbs):
    X, y, group = clustered(rng)
    counts = rng.poisson(np.exp(1 + y / 3))
    return glm(X, counts, family="poisson", cluster=group, absorb=group if absorbs else None)


def amounts(rng, family, claims):
    y = rng.gamma(2 * claims, 500)
    return glm(rng.normal(size=(ROWS, 2)), y, family=family)


def successes(rng, link):
    trials = rng.integers(1, 9, ROWS)
    y = rng.binomial(trials, 0.2)
    return glm(rng.normal(size=(ROWS, 2)), y, family="binomial", link=link, trials=trials)


def overdispersed_successes(rng, **options):
    y = rng.binomial(50, rng.beta(2, 2, ROWS))
    return glm(rng.normal(size=(ROWS, 2)), y, family="binomial", trials=50, **options)


def instrumented(rng, X, noise, instruments=2, **options):
    """X's first column is an instrument. The feature that it moves shares the noise."""
    Z = np.c_[X[:, 0], rng.normal(size=(len(X), instruments - 1))]
    endogenous = Z.sum(axis=1) + (noise + rng.normal(size=len(X))) / 2
    return iv(None, noise, endogenous, Z, **options)


def instrumented_clusters(rng, absorbs):
    X, y, group = clustered(rng)
    return instrumented(rng, X, y, cluster=group, absorb=np.arange(ROWS) % 7 if absorbs else None)


def with_outliers(rng, model, **options):
    X, y = unequal_spread(rng)
    return model(X, y / np.sqrt(rng.chisquare(3, ROWS) / 3), **options)


CASES = {
    "iv": lambda rng: instrumented(rng, *ordinary(rng)),
    "iv, hc1": lambda rng: instrumented(rng, *unequal_spread(rng), covariance="hc1"),
    "iv, clusters": lambda rng: instrumented_clusters(rng, absorbs=False),
    "iv, absorbed": lambda rng: instrumented_clusters(rng, absorbs=True),
    "median": lambda rng: with_outliers(rng, quantile),
    "median, weights": lambda rng: quantile(*ordinary(rng), sample_weight=survey_weights(rng)),
    "ninth decile": lambda rng: quantile(*ordinary(rng), q=0.9),
    "quantile, six rows in the tail": lambda rng: quantile(*ordinary(rng, 120), q=0.95),
    "median, clusters": lambda rng: in_clusters(rng, quantile),
    "median, Newey-West": lambda rng: in_time(rng, quantile),
    "Huber": lambda rng: with_outliers(rng, huber),
    "Huber, weights": lambda rng: with_outliers(rng, huber, sample_weight=survey_weights(rng)),
    "Huber, clusters": lambda rng: in_clusters(rng, huber),
    "least squares": lambda rng: least_squares(*ordinary(rng, 12)),
    "least squares, weights": precision_weights,
    "least squares, frequencies": lambda rng: tallied(rng, least_squares),
    **{
        f"least squares, {kind}": lambda rng, kind=kind: least_squares(
            *unequal_spread(rng), sample_weight=survey_weights(rng), covariance=kind
        )
        for kind in ("hc0", "hc1", "hc2", "hc3")
    },
    "least squares, clusters": lambda rng: in_clusters(rng, least_squares),
    "least squares, two ways": lambda rng: two_ways(rng, least_squares),
    "least squares, jackknife": lambda rng: in_clusters(
        rng, least_squares, clusters=8, covariance="hc3"
    ),
    "least squares, Newey-West": lambda rng: in_time(rng, least_squares),
    "absorbed": lambda rng: least_squares(*ordinary(rng), absorb=rng.integers(150, size=ROWS)),
    "absorbed, hc1": lambda rng: least_squares(
        *unequal_spread(rng), absorb=rng.integers(150, size=ROWS), covariance="hc1"
    ),
    "absorbed, clusters": lambda rng: differences_in_differences(rng, 40, 15),
    "absorbed, jackknife": lambda rng: differences_in_differences(rng, 12, 4, covariance="hc3"),
    "absorbed, Driscoll-Kraay": common_shocks,
    "absorbed, Newey-West in units": within_units,
    "accumulator": lambda rng: linregc.Accumulator().update(*ordinary(rng, 12)).solve(),
    "groups": lambda rng: linregc.grouped_least_squares(*ordinary(rng, 24), np.arange(24) % 3),
    "windows": lambda rng: linregc.rolling_least_squares(*ordinary(rng, 24), 8),
    "logistic": lambda rng: labels(rng, [0.5, 0.5], 200),
    "logistic, a rare class": lambda rng: labels(rng, [0.97, 0.03]),
    "logistic, balanced": lambda rng: labels(rng, [0.97, 0.03], class_weight="balanced"),
    "logistic, weights": lambda rng: labels(
        rng, [0.8, 0.2], sample_weight=survey_weights(rng, 1000)
    ),
    "logistic, frequencies": lambda rng: tallied(rng, logistic),
    "logistic, clusters": lambda rng: in_clusters(rng, logistic),
    "logistic, two ways": lambda rng: two_ways(rng, logistic),
    "logistic, Newey-West": lambda rng: in_time(rng, logistic),
    "logistic, absorbed": lambda rng: labels(rng, [0.5, 0.5], ROWS, absorb=np.arange(ROWS) % 5),
    "Poisson, overdispersed": lambda rng: overdispersed(rng, "poisson"),
    "Poisson, weights": lambda rng: overdispersed(
        rng, "poisson", sample_weight=survey_weights(rng)
    ),
    "Poisson, absorbed": lambda rng: overdispersed(rng, "poisson", absorb=np.arange(ROWS) % 40),
    "Poisson, clusters": lambda rng: clustered_counts(rng, absorbs=False),
    "Poisson, absorbed clusters": lambda rng: clustered_counts(rng, absorbs=True),
    "negative binomial": lambda rng: overdispersed(rng, "negative_binomial", 200),
    "Gaussian, log link": lambda rng: glm(
        rng.normal(size=(50, 2)), rng.normal(5, 1, 50), family="gaussian", link="log"
    ),
    "gamma": lambda rng: amounts(rng, "gamma", np.ones(ROWS)),
    "Tweedie": lambda rng: amounts(rng, "tweedie", rng.poisson(0.5, ROWS)),
    "binomial, overdispersed": overdispersed_successes,
    "binomial, overdispersed and absorbed": lambda rng: overdispersed_successes(
        rng, absorb=np.arange(ROWS) % 5
    ),
    "probit": lambda rng: successes(rng, "probit"),
    "cloglog": lambda rng: successes(rng, "cloglog"),
    "multinomial": lambda rng: labels(rng, [0.6, 0.3, 0.1], ROWS),
    "multinomial, balanced": lambda rng: labels(rng, [0.8, 0.15, 0.05], class_weight="balanced"),
}


def first_p_value(fit):
    """Of the first feature; in the last class, group or window if there are several."""
    return np.atleast_2d(fit.p_values)[-1, 0]


@pytest.mark.parametrize("case", CASES)
def test_noise_is_significant_about_one_time_in_twenty(case):
    rng = np.random.default_rng(WANTED)
    p_values = np.array([first_p_value(CASES[case](rng)) for _ in range(TRIALS)])
    assert LEAST <= np.mean(p_values < 0.05) <= MOST


def test_every_fit_with_p_values_is_calibrated():
    rng = np.random.default_rng(0)
    listed = {kind for case in CASES.values() for kind in type(case(rng)).__mro__}
    public = [getattr(linregc, name) for name in linregc.__all__]
    with_p_values = {kind for kind in public if hasattr(kind, "p_values")}
    assert with_p_values - listed == {linregc.RidgeCVFit}  # whose penalty leaves it none


@pytest.mark.parametrize("covariance", ["auto", "hc3"])
def test_one_treated_cluster_is_never_significant(covariance):
    fit = differences_in_differences(np.random.default_rng(0), 30, 1, covariance=covariance)
    assert np.isnan(fit.p_values[0])
