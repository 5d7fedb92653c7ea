"""Generalised linear models as a textbook has them: Fisher scoring, run to convergence."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

# For each link: the mean at a predictor, its derivative there, and the predictor at a mean.
LINKS = {
    "identity": (lambda eta: eta, np.ones_like, lambda mu: mu),
    "log": (np.exp, np.exp, np.log),
    "logit": (special.expit, stats.logistic.pdf, special.logit),
    "probit": (special.ndtr, stats.norm.pdf, special.ndtri),
    "cloglog": (
        lambda eta: -np.expm1(-np.exp(eta)),
        lambda eta: np.exp(eta - np.exp(eta)),
        lambda mu: np.log(-np.log1p(-mu)),
    ),
}
POWERS = {"gaussian": 0, "poisson": 1, "gamma": 2}


class Family(NamedTuple):
    family: str
    link: str = "log"
    power: float = 1.5
    theta: float | None = None

    @property
    def has_dispersion(self):
        return self.family in ("gaussian", "gamma", "tweedie")

    def variance(self, mu):
        if self.family == "binomial":
            return mu * (1 - mu)
        if self.family == "negative_binomial":
            return mu + mu**2 / self.theta
        return mu ** POWERS.get(self.family, self.power)

    def deviances(self, y, mu):
        if self.family == "binomial":
            return 2 * (special.rel_entr(y, mu) + special.rel_entr(1 - y, 1 - mu))
        if self.family == "negative_binomial":
            return 2 * (special.rel_entr(y, mu) - special.rel_entr(y + self.theta, mu + self.theta))
        p = POWERS.get(self.family, self.power)
        if p == 1:
            return 2 * special.kl_div(y, mu)
        if p == 2:
            return 2 * (y / mu - 1 - np.log(y / mu))
        saturated = y ** (2 - p) / ((1 - p) * (2 - p))
        return 2 * (saturated - y * mu ** (1 - p) / (1 - p) + mu ** (2 - p) / (2 - p))


class Fit(NamedTuple):
    parameters: np.ndarray
    mean: np.ndarray
    deviance: float
    dispersion: float
    stderr: np.ndarray
    hc0_stderr: np.ndarray


def fit(family, Z, y, weights=1.0, offset=0.0, penalties=0.0):
    """Z holds any intercept. It minimises the deviance + sum(penalties * parameters**2)."""
    mean_at, slope_at, predictor_at = LINKS[family.link]
    ridge = np.diag(penalties * np.ones(Z.shape[1]))
    eta = predictor_at((np.maximum(y, 0) + y.mean()) / 2)
    for step in range(500):
        mu, slope = mean_at(eta), slope_at(eta)
        information = weights * slope**2 / family.variance(mu)
        hessian = Z.T @ (information[:, None] * Z) + ridge
        parameters = np.linalg.solve(
            hessian, Z.T @ (information * (eta - offset + (y - mu) / slope))
        )
        before, eta = eta, Z @ parameters + offset
        if np.abs(eta - before).max() < 1e-13 * max(1, np.abs(eta).max()) and step:
            break
    else:
        raise AssertionError("the reference did not converge")
    mu = mean_at(eta)
    dispersion = np.sum(weights * (y - mu) ** 2 / family.variance(mu)) / (len(y) - Z.shape[1])
    bread = np.linalg.inv(hessian)
    scores = Z * (information * (y - mu) / slope)[:, None]
    return Fit(
        parameters,
        mu,
        np.sum(weights * family.deviances(y, mu)),
        dispersion,
        np.sqrt(np.diag(bread) * (dispersion if family.has_dispersion else 1)),
        np.linalg.norm(scores @ bread, axis=0),
    )
