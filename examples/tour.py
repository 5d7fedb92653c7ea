"""Regressions and classifiers on data that ships with scikit-learn, beside its nearest models."""

from __future__ import annotations

import timeit
import warnings
from collections.abc import Callable
from typing import Any

import linregc
import numpy as np
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def compare(
    title: str, X: Any, y: Any, error: Callable[..., float], trainers: dict[str, Any]
) -> dict[str, Any]:
    """Train each model on three quarters of the rows, print its errors and time, and return it."""
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    print(f"\n{title}: {len(y)} training rows, {X.shape[1]} columns in their own units")
    print(f"  {'':44}{'E_in':>10}{'E_out':>10}{'time':>12}")
    models = {}
    for name, train in trainers.items():
        model = models[name] = train(X, y)
        seconds = min(timeit.repeat(lambda train=train: train(X, y), number=1, repeat=5))
        e_in, e_out = error(model.predict(X), y), error(model.predict(X_test), y_test)
        print(f"  {name:44}{e_in:10.5g}{e_out:10.5g}{seconds * 1e3:9.3f} ms")
    return models


def scaled(estimator: Any) -> Any:
    """scikit-learn's iterative models need their columns standardised first."""
    return make_pipeline(StandardScaler(), estimator).fit


def misclassified(predicted: np.ndarray, y: np.ndarray) -> float:
    return round(float(np.mean(predicted != y)), 4)


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"linregc {linregc.__version__}, {linregc.runtime_info()}")

    diabetes = datasets.load_diabetes(scaled=False)
    models = compare(
        "Diabetes progression, by mean squared error",
        diabetes.data,
        diabetes.target,
        lambda predicted, y: np.mean((predicted - y) ** 2),
        {
            "linregc.least_squares": linregc.least_squares,
            "scikit-learn LinearRegression": linear_model.LinearRegression().fit,
            "linregc.gradient_descent": linregc.gradient_descent,
            "scikit-learn SGDRegressor, scaled": scaled(linear_model.SGDRegressor(random_state=0)),
        },
    )
    exact, theirs, descent, _ = models.values()
    print(
        f"\n  {'coefficient':12}{'least_squares':>18}{'scikit-learn':>18}{'gradient_descent':>18}"
    )
    rows = zip(diabetes.feature_names, exact.coef, theirs.coef_, descent.coef, strict=True)
    for name, *values in [
        *rows,
        ("intercept", exact.intercept, theirs.intercept_, descent.intercept),
    ]:
        print(f"  {name:12}" + "".join(f"{value:18.6f}" for value in values))

    digits = datasets.load_digits()
    pair = np.isin(digits.target, (3, 8))
    compare(
        "Handwritten 3 against 8, which a plane separates, by share misclassified",
        digits.data[pair],
        digits.target[pair],
        misclassified,
        {
            "linregc.perceptron": linregc.perceptron,
            "scikit-learn Perceptron, scaled": scaled(linear_model.Perceptron()),
        },
    )
    compare(
        "Odd against even digits, which no plane separates, by share misclassified",
        digits.data,
        np.where(digits.target % 2, "odd", "even"),
        misclassified,
        {
            "linregc.pocket": linregc.pocket,
            "linregc.pocket, refine=2000": lambda X, y: linregc.pocket(X, y, refine=2000),
            "linregc.logistic, alpha=1": lambda X, y: linregc.logistic(X, y, alpha=1),
            "scikit-learn Perceptron, scaled": scaled(linear_model.Perceptron()),
            "scikit-learn LogisticRegression, scaled": scaled(linear_model.LogisticRegression()),
        },
    )


if __name__ == "__main__":
    main()
