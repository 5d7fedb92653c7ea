"""The one table of models: each fitting function, with each of its options."""

import inspect

import numpy as np
from linregc import (
    glm,
    gradient_descent,
    grouped_least_squares,
    huber,
    iv,
    lasso,
    lasso_cv,
    lasso_path,
    least_squares,
    logistic,
    perceptron,
    pocket,
    quantile,
    ridge_cv,
    rolling_least_squares,
)

from .data import column, draw, times_y_unit

# Of the coefficients, as the docs promise it. Any other function's is that of least squares.
ACCURACY = {lasso: 1e-10, lasso_path: 1e-10, lasso_cv: 1e-10, logistic: 1e-10, glm: 1e-10}
ACCURACY[huber] = 1e-10
ACCURACY[gradient_descent] = 1e-9  # a gradient of 1e-10, over a least curvature of about 0.1


class Model:
    """A function with some options. `on` holds arguments for `data.draw`.

    An option that depends on the data is a function of it.
    """

    def __init__(self, function, on=None, **options):
        self.function, self.on, self.options = function, on or {}, options
        self.parameters = inspect.signature(function).parameters
        self.accuracy = ACCURACY.get(glm if self.is_ridge_glm else function, 1e-13)

    def setting(self, name):
        """The option as given, or its default, or None if the function has no such option."""
        default = self.parameters[name].default if name in self.parameters else None
        return self.options.get(name, default)

    def options_for(self, data):
        given = self.options | data.options
        return {name: value(data) if callable(value) else value for name, value in given.items()}

    def draw(self, rng, **shape):
        """Data for this model. Wide data keeps its own shape."""
        return draw(rng, **(self.on if self.is_wide else self.on | shape))

    @property
    def is_ridge_glm(self):
        """ridge_cv under any loss but the squared one, which fits as `glm` does."""
        has_family = (
            self.setting("family") not in (None, "gaussian") or self.setting("link") == "log"
        )
        return self.function is ridge_cv and has_family

    @property
    def is_classifier(self):
        return "classes" in self.on.get("target", "")

    @property
    def fixes_dispersion(self):
        families = ("binomial", "multinomial", "poisson", "negative_binomial")
        return self.function is logistic or self.setting("family") in families

    @property
    def has_frequencies(self):
        return self.setting("weight_kind") == "frequency"

    @property
    def is_wide(self):
        return self.on.get("features") == WIDE["features"]

    @property
    def is_penalised(self):
        alphas = self.setting("alphas") if "alphas" in self.parameters else [0]
        return bool(self.setting("alpha") or self.setting("l1")) or not np.array_equal(alphas, [0])


WIDE = {"rows": 24, "features": 130}
DEPENDENT = {"dependent": True}
TARGETS = {"target": "two targets"}
TWO = {"target": "two classes"}
THREE = {"target": "three classes"}
COUNTS, AMOUNTS = {"target": "counts"}, {"target": "amounts"}
SUCCESSES, SHARES = {"target": "successes"}, {"target": "shares"}
SEPARABLE = {"target": "separable classes"}

SHOP, FIRM, FOLD, WEIGHT = map(column, ["shop", "firm", "fold", "weight"])
YEARS, TRIALS = column("years"), column("trials")
DAY, WEEK = column("day"), column("week")
FREQUENCIES = {"sample_weight": column("count"), "weight_kind": "frequency"}
ONE_INSTRUMENT = {"endogenous": column("treatment"), "instruments": column("offer")}
TWO_INSTRUMENTS = ONE_INSTRUMENT | {"instruments": column("offer", "distance")}
IN_PANELS = {"covariance": "hac", "time": WEEK, "panel": SHOP, "lags": 2}
ALPHA, ALPHAS = times_y_unit(0.01), times_y_unit([0.1, 0.01])
RIDGES = [0.1, 10, 1000]


def first_class_thrice(data):
    return {data.labels[0]: 3}


def a_start(data):
    """Weights that predict the mean of y, were it 1, plus the first feature."""
    coef = np.zeros(data.X.shape[1])
    coef[data.feature_at[0]] = data.y_unit / np.ravel(data.x_units)[0]
    return coef, data.y_unit


def first_feature_kept(data):
    factors = np.full(data.X.shape[1], 2.0)
    factors[data.feature_at[0]] = 0
    return factors


def with_each_family(function):
    """The lasso or ridge_cv, with each family and link. Alpha is in the deviance's units."""
    alphas = {lasso: 0.02, ridge_cv: [30, 3]}.get(function, [0.05, 0.02])
    cases = {
        "identity": ({}, 1, {"link": "identity"}),
        "log link": (AMOUNTS, 2, {"link": "log"}),
        "logit": (TWO, 0, {"family": "binomial", "link": "logit", "sample_weight": WEIGHT}),
        "probit": (TWO, 0, {"family": "binomial", "link": "probit"}),
        "cloglog": (SHARES, 0, {"family": "binomial", "link": "cloglog"}),
        "multinomial": (THREE, 0, {"family": "multinomial"}),
        "Poisson": (COUNTS, 0, {"family": "poisson", "exposure": YEARS}),
        "theta": (COUNTS, 0, {"family": "negative_binomial", "theta": 2, "offset": YEARS}),
        "gamma": (AMOUNTS, 0, {"family": "gamma"}),
        "Tweedie": (COUNTS, 0.75, {"family": "tweedie", "power": 1.25}),
    }
    models = {}
    for name, (on, power, options) in cases.items():
        if function is ridge_cv and name == "identity":
            power = 0
        options["alpha" if function is lasso else "alphas"] = times_y_unit(alphas, power=power)
        if function in (lasso_cv, ridge_cv):
            options["folds"] = FOLD
        if function is not ridge_cv and name in ("identity", "Poisson"):
            options["penalty_factor"] = first_feature_kept
        models[f"{function.__name__}, {name}"] = Model(function, on, **options)
    return models


# A model that has its function's own name must suit any table whose y is 0 or 1, for
# `frame_kinds.py` runs it on tables of its own.
MODELS = {
    "least_squares": Model(least_squares),
    "robust": Model(least_squares, covariance="hc3"),
    "positive": Model(least_squares, positive=True),
    "absorbed": Model(least_squares, absorb=SHOP),
    "weighted": Model(least_squares, TARGETS, sample_weight=WEIGHT, covariance="classical"),
    "through 0": Model(least_squares, fit_intercept=False),
    "dependent": Model(least_squares, DEPENDENT),
    "wide": Model(least_squares, WIDE),
    "wide, equal rows": Model(least_squares, WIDE | {"twins": True}),
    "ridge": Model(least_squares, alpha=3, sample_weight=WEIGHT),
    "wide ridge": Model(least_squares, WIDE, alpha=3),
    "hc0": Model(least_squares, covariance="hc0"),
    "hc1": Model(least_squares, covariance="hc1", sample_weight=WEIGHT),
    "hc2": Model(least_squares, TARGETS, covariance="hc2"),
    "hac": Model(least_squares, covariance="hac", lags=3),
    "clustered": Model(least_squares, cluster=FIRM, sample_weight=WEIGHT),
    "jackknife": Model(least_squares, cluster=FIRM, covariance="hc3"),
    "jackknife, absorbed": Model(
        least_squares, cluster=FIRM, covariance="hc3", absorb=column("year")
    ),
    "Driscoll-Kraay": Model(least_squares, covariance="hac", time=WEEK, absorb=FIRM),
    "hac in panels": Model(least_squares, covariance="hac", time=WEEK, panel=SHOP, lags=2),
    "frequencies": Model(least_squares, **FREQUENCIES),
    "three absorbed": Model(least_squares, absorb=column("firm", "year", "shop"), cluster=FIRM),
    "ridge_cv": Model(ridge_cv, alphas=[0], seed=2),
    "ridge_cv by labels": Model(ridge_cv, TARGETS, alphas=RIDGES, folds=FOLD, sample_weight=WEIGHT),
    "ridge_cv, own grid": Model(ridge_cv, folds=FOLD),
    "ridge_cv, loo": Model(ridge_cv, alphas=RIDGES, folds="loo", fit_intercept=False),
    "wide ridge_cv": Model(ridge_cv, WIDE, alphas=RIDGES, folds=FOLD),
    "lasso": Model(lasso, alpha=ALPHA),
    "elastic net": Model(lasso, TARGETS, alpha=ALPHA, l1_ratio=0.5, sample_weight=WEIGHT),
    "raw lasso": Model(lasso, alpha=ALPHA, standardize=False, positive=True),
    "raw elastic net": Model(lasso, alpha=ALPHA, standardize=False, l1_ratio=0.5),
    "lasso through 0": Model(lasso, alpha=ALPHA, fit_intercept=False),
    "wide lasso": Model(lasso, WIDE, alpha=times_y_unit(0.1)),
    "lasso_path": Model(lasso_path, alphas=ALPHAS),
    "net path": Model(lasso_path, alphas=8, l1_ratio=0.5, positive=True, sample_weight=WEIGHT),
    "raw path": Model(lasso_path, alphas=8, standardize=False, fit_intercept=False),
    "lasso_cv": Model(lasso_cv, alphas=ALPHAS, seed=1),
    "net by labels": Model(lasso_cv, alphas=8, folds=FOLD, l1_ratio=0.5, sample_weight=WEIGHT),
    "raw lasso_cv": Model(lasso_cv, folds=FOLD, standardize=False, positive=True),
    "wide lasso_cv": Model(lasso_cv, WIDE, alphas=ALPHAS, folds=FOLD, fit_intercept=False),
    **with_each_family(lasso),
    **with_each_family(lasso_path),
    **with_each_family(lasso_cv),
    **with_each_family(ridge_cv),
    "wide logistic lasso": Model(lasso, TWO | WIDE, alpha=0.1, family="binomial"),
    "logistic": Model(logistic, TWO, alpha=1),
    "logit": Model(logistic, TWO),
    "weighted logit": Model(logistic, TWO, sample_weight=WEIGHT, fit_intercept=False),
    "dependent logit": Model(logistic, TWO | DEPENDENT),
    "multinomial": Model(logistic, THREE, sample_weight=WEIGHT, covariance="hc0"),
    "penalised multinomial": Model(logistic, THREE, alpha=1, class_weight="balanced"),
    "logit, class weights": Model(logistic, TWO, class_weight=first_class_thrice, covariance="hc1"),
    "logit, hac": Model(logistic, TWO, covariance="hac", lags=3),
    "logit in panels": Model(logistic, TWO, covariance="hac", time=WEEK, panel=SHOP),
    "classical logit": Model(logistic, TWO, covariance="classical"),
    "logit, frequencies": Model(logistic, TWO, **FREQUENCIES),
    "clustered logit": Model(logistic, TWO, cluster=FIRM, fit_intercept=False),
    "logistic with a history": Model(logistic, TWO, history=True),
    "Firth": Model(logistic, TWO, firth=True),
    "Firth, frequencies": Model(logistic, TWO, firth=True, fit_intercept=False, **FREQUENCIES),
    "absorbed logit": Model(logistic, TWO, absorb=SHOP),
    "absorbed logit, balanced": Model(
        logistic, TWO, absorb=column("year", "shop"), class_weight="balanced", cluster=FIRM
    ),
    "wide logistic": Model(logistic, TWO | WIDE, alpha=1),
    "glm": Model(glm, COUNTS, family="poisson", alpha=1),
    "Poisson": Model(glm, COUNTS, family="poisson"),
    "rates": Model(glm, COUNTS, family="poisson", exposure=YEARS, sample_weight=WEIGHT),
    "Poisson, frequencies": Model(glm, COUNTS, family="poisson", **FREQUENCIES),
    "Poisson ridge": Model(glm, COUNTS, family="poisson", alpha=3, offset=YEARS),
    "wide Poisson": Model(glm, COUNTS | WIDE, family="poisson", alpha=3),
    "dependent Poisson": Model(glm, COUNTS | DEPENDENT, family="poisson"),
    "absorbed Poisson": Model(
        glm, COUNTS, family="poisson", exposure=YEARS, absorb=column("year", "shop"), cluster=FIRM
    ),
    "negative binomial": Model(glm, COUNTS, family="negative_binomial", covariance="hc0"),
    "given theta": Model(glm, COUNTS, family="negative_binomial", theta=2, fit_intercept=False),
    "binomial": Model(glm, SUCCESSES, family="binomial", link="logit", trials=TRIALS),
    "probit": Model(glm, SHARES, family="binomial", link="probit", covariance="hc1"),
    "cloglog": Model(
        glm,
        SHARES,
        family="binomial",
        link="cloglog",
        covariance="hac",
        time=WEEK,
        panel=SHOP,
        lags=2,
    ),
    "Gaussian": Model(glm, family="gaussian", link="identity", sample_weight=WEIGHT),
    "Gaussian, log link": Model(glm, AMOUNTS, family="gaussian", link="log", cluster=FIRM),
    "gamma": Model(glm, AMOUNTS, family="gamma", covariance="classical", sample_weight=WEIGHT),
    "absorbed gamma": Model(glm, AMOUNTS, family="gamma", absorb=SHOP),
    "Tweedie": Model(glm, COUNTS, family="tweedie", power=1.25, exposure=YEARS),
    "iv": Model(iv, **ONE_INSTRUMENT),
    "iv, weights": Model(iv, covariance="classical", sample_weight=WEIGHT, **TWO_INSTRUMENTS),
    "iv through 0": Model(iv, covariance="hc0", fit_intercept=False, **TWO_INSTRUMENTS),
    "dependent iv": Model(iv, DEPENDENT, covariance="hc1", **ONE_INSTRUMENT),
    "iv, frequencies": Model(iv, covariance="hc2", **FREQUENCIES, **TWO_INSTRUMENTS),
    "iv, jackknife": Model(iv, covariance="hc3", cluster=FIRM, **ONE_INSTRUMENT),
    "iv in panels": Model(iv, **IN_PANELS, **TWO_INSTRUMENTS),
    "absorbed iv": Model(iv, absorb=column("year", "shop"), cluster=FIRM, **TWO_INSTRUMENTS),
    "quantile": Model(quantile),
    "low quantile": Model(quantile, q=0.2, sample_weight=WEIGHT, covariance="hc0"),
    "dependent quantile": Model(quantile, DEPENDENT, covariance="hc1"),
    "quantile, frequencies": Model(quantile, q=0.7, fit_intercept=False, **FREQUENCIES),
    "clustered quantile": Model(quantile, cluster=FIRM),
    "quantile in panels": Model(quantile, **IN_PANELS),
    "penalised quantile": Model(quantile, l1=0.02),
    "huber": Model(huber),
    "weighted Huber": Model(huber, epsilon=2, sample_weight=WEIGHT, covariance="hc0"),
    "dependent Huber": Model(huber, DEPENDENT, covariance="hc1"),
    "Huber, frequencies": Model(huber, fit_intercept=False, **FREQUENCIES),
    "clustered Huber": Model(huber, cluster=FIRM),
    "Huber in panels": Model(huber, **IN_PANELS),
    "Huber ridge": Model(huber, alpha=times_y_unit(3, power=-1)),
    "gradient_descent": Model(gradient_descent),
    "ridge descent": Model(gradient_descent, TARGETS, alpha=3, sample_weight=WEIGHT),
    "descent through 0": Model(gradient_descent, fit_intercept=False, tol=1e-11),
    "wide descent": Model(gradient_descent, WIDE, alpha=100),
    "textbook descent": Model(
        gradient_descent, learning_rate=0.1, max_epochs=20, init=a_start, history=True
    ),
    "stopped descent": Model(gradient_descent, loss_threshold=times_y_unit(1.5, power=2)),
    "perceptron": Model(perceptron, SEPARABLE, standardize=False),
    "standard perceptron": Model(perceptron, SEPARABLE, history=True),
    "random perceptron": Model(perceptron, TWO, order="random", seed=1, max_updates=40),
    "perceptron through 0": Model(
        perceptron, TWO, max_epochs=2, init="least_squares", fit_intercept=False
    ),
    "pocket": Model(pocket, TWO, standardize=False),
    "standard pocket": Model(pocket, TWO, max_updates=40, seed=1, history=True),
    "cyclic pocket": Model(pocket, TWO, order="cyclic", init="zeros", fit_intercept=False),
    "refined pocket": Model(pocket, TWO, max_updates=40, refine=5),
    "grouped_least_squares": Model(grouped_least_squares, groups=SHOP),
    "grouped ridge": Model(grouped_least_squares, groups=SHOP, alpha=3, fit_intercept=False),
    "weighted groups": Model(
        grouped_least_squares, TARGETS, groups=SHOP, sample_weight=WEIGHT, min_rows=10
    ),
    "groups, frequencies": Model(grouped_least_squares, groups=SHOP, **FREQUENCIES),
    **{
        f"groups, {kind}": Model(grouped_least_squares, groups=SHOP, covariance=kind)
        for kind in ("classical", "hc0", "hc1", "hc2", "hc3")
    },
    "rolling_least_squares": Model(rolling_least_squares, window=None, min_rows=20),
    "rolling ridge": Model(
        rolling_least_squares, window=20, time=DAY, alpha=3, fit_intercept=False
    ),
    "rolling panel": Model(
        rolling_least_squares, TARGETS, window="90d", time=DAY, groups=SHOP, min_rows=20
    ),
    "rolling frequencies": Model(
        rolling_least_squares, window="40d", time=DAY, min_rows=20, **FREQUENCIES
    ),
    "rolling half-life": Model(rolling_least_squares, halflife=30, min_rows=20),
    "rolling half-life in time": Model(
        rolling_least_squares,
        TARGETS,
        halflife="40d",
        time=DAY,
        groups=SHOP,
        sample_weight=WEIGHT,
        min_rows=20,
    ),
    "short windows": Model(
        rolling_least_squares, {"features": 24}, window=48, sample_weight=WEIGHT
    ),
}

# The invariants give these to every function that takes them.
KEYWORDS_OF_INVARIANTS = {"X", "y", "data", "missing", "threads"}
# This only watches a fit.
KEYWORDS_WITHOUT_EFFECT = {"progress"}
NOT_FITTING = {"anova", "load", "runtime_info"}
