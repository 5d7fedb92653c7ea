"""Seeded data sets, and what is needed to read an answer back after one has been changed."""

from dataclasses import dataclass, field, replace

import numpy as np

# Values are multiples of this, so that changing their units or offsets rounds nothing.
GRID = 2.0**-12


@dataclass(frozen=True)
class Data:
    X: np.ndarray
    y: np.ndarray
    columns: dict  # whatever else has a value for each row: weights, keys and times
    new_X: np.ndarray = None  # rows to predict
    new_columns: dict = None
    labels: tuple = ()  # of the classes, in their first order
    options: dict = field(default_factory=dict)  # that a change adds to the model's own
    # Where each of the first rows and features now is, and by what the units were multiplied.
    row_at: np.ndarray = None
    feature_at: np.ndarray = None
    x_units: np.ndarray = 1.0
    y_unit: float = 1.0

    def take(self, rows):
        """These rows, in this order. Each must come, and its last copy stands for it."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        last = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
        return replace(
            self, X=self.X[rows], y=self.y[rows], columns=columns, row_at=last[self.row_at]
        )

    def with_columns(self, **columns):
        return replace(self, columns=self.columns | columns)

    def with_options(self, **options):
        return replace(self, options=self.options | options)

    def with_features(self, change):
        """Apply `change` to X and to the rows to predict."""
        return replace(self, X=change(self.X), new_X=change(self.new_X))


def column(*names):
    """An option whose value is a column of the data, or several side by side."""

    def of(data):
        values = [data.columns[name] for name in names]
        return values[0] if len(names) == 1 else np.column_stack(values)

    return of


def times_y_unit(value, power=1):
    """An option that is given in the units of y."""
    return lambda data: np.multiply(value, data.y_unit**power)


def on_grid(values):
    return np.round(values / GRID) * GRID


def numbers(rng, signal):
    return on_grid(1 + signal + rng.normal(size=len(signal)))


def classes(count, noise):
    """Classes of unequal sizes. With noise, they overlap far too much to be separated."""

    def draw_classes(rng, signal):
        score = signal / signal.std() + noise * rng.logistic(size=len(signal))
        return np.digitize(score, np.quantile(score, [0.4, 0.75][: count - 1]))

    return draw_classes


def amounts(rng, signal):
    return GRID + on_grid(rng.gamma(4, np.exp(0.3 * signal) / 4))


def counts(rng, signal):
    """They vary more than Poisson's do."""
    return 1.0 * rng.poisson(2 * np.exp(0.3 * signal) * rng.gamma(2, 0.5, len(signal)))


def successes(rng, signal):
    """Out of 3, which is the least of the column "trials"."""
    return 1.0 * rng.binomial(3, 1 / (1 + np.exp(-0.5 * signal)))


TARGETS = {
    "amounts": amounts,
    "counts": counts,
    "successes": successes,
    "shares": lambda rng, signal: successes(rng, signal) / 4,
    "numbers": numbers,
    "two targets": lambda rng, signal: np.c_[numbers(rng, signal), numbers(rng, -signal)],
    "two classes": classes(2, noise=1),
    "three classes": classes(3, noise=1),
    "separable classes": classes(2, noise=0),
}


def draw(rng, target="numbers", rows=150, features=4, dependent=False, twins=False):
    """Correlated features of about unit size.

    If `dependent`, the last is the sum of two others. With `twins`, three rows of X come twice.
    """
    total = rows + 12
    X = on_grid(rng.normal(size=(total, features)) + 0.5 * rng.normal(size=(total, 1)) + 0.5)
    if dependent:
        X[:, -1] = X[:, 0] + X[:, 1]
    if twins:
        X[3:6] = X[:3]
    place = np.arange(rows)
    # Shops and kinds take turns, so that every window has them all.
    columns = {
        "shop": place % 3,
        "kind": place // 3 % 3,
        "firm": rng.permutation(rows) % 12,
        "year": rng.permutation(rows) % 5,
        "fold": rng.permutation(rows) % 4,
        "day": np.datetime64("2020-01-01", "s") + place.astype("m8[D]"),
        "week": place // 3,  # in which each shop has one row
        "trials": 3.0 + place % 4,
        "years": 0.5 + place % 7 / 4,
        "weight": on_grid(rng.uniform(0.5, 2, rows)),
        "count": rng.integers(1, 4, rows).astype(float),
    }
    signal = X[:rows, :3] @ (rng.uniform(0.5, 1.5, 3) * [1, -1, 1]) + 0.5 * columns["kind"]
    if target == "separable classes":
        signal = X[:rows, 0] - X[:rows, 1]
    y = TARGETS[target](rng, signal)
    if target == "separable classes":
        X[:rows, 0] += y  # a margin, so that PLA soon ends
    # Two instruments, and a feature that they move and that shares the noise of y.
    own = np.random.default_rng([rows, features, int(abs(X[0, 0]) / GRID)])
    offer, distance, noise = on_grid(own.normal(size=(3, rows)))
    shared = np.clip(y.reshape(rows, -1)[:, 0] - signal, -8, 8)
    treatment = on_grid(offer - distance + noise / 2 + shared / 4 + X[:rows, 0] / 2)
    columns |= {"offer": offer, "distance": distance, "treatment": treatment}
    return Data(
        X[:rows],
        y,
        columns,
        new_X=X[rows:],
        new_columns={name: values[:12] for name, values in columns.items()},
        labels=tuple(np.unique(y).tolist()) if "classes" in target else (),
        row_at=place,
        feature_at=np.arange(features),
    )
