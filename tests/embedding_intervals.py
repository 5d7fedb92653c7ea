"""Compares the program in examples/predict_c, whose path is the argument, with Python."""

import io
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import linregc
import numpy as np


def run(path, rows, level=0.95):
    text = "\n".join(" ".join(map(repr, row)) for row in np.asarray(rows).tolist())
    command = [sys.argv[1], path, repr(level)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def compare(path, rows):
    fit = linregc.load(path)
    for level in (0.5, 0.95, 1 - 1e-9):
        found = np.loadtxt(io.StringIO(run(path, rows, level).stdout))
        np.testing.assert_array_equal(found[:, 0], fit.predict(rows).ravel())
        expected = fit.predict_interval(rows, level).reshape(-1, 2)
        np.testing.assert_allclose(found[:, 1:] - found[:, :1], expected - found[:, :1], rtol=1e-10)


random = np.random.default_rng(0)
X = random.normal(size=(20_000, 3))
Y = X @ random.normal(size=(3, 2)) + random.normal(size=(len(X), 2))
y = Y[:, 0]
twice = X[:, [0, 1, 0]]
warnings.simplefilter("ignore")  # of the dependent columns
fits = [
    *(linregc.least_squares(X[:n], y[:n]) for n in (4, 5, 6, 30, 300, 3000, len(X))),
    linregc.least_squares(X, Y),
    linregc.least_squares(X, Y, covariance="hc3"),
    linregc.least_squares(X, y, cluster=random.integers(0, [9, 7], size=(len(X), 2))),
    linregc.least_squares(X, y, fit_intercept=False),
    linregc.least_squares(twice, y),
]

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "fit.json")
    for fit in fits:
        fit.save(path)
        compare(path, np.vstack([X[:3], twice[:3]]))
    assert "a number for each feature" in run(path, [[1, 2]]).stderr
    linregc.perceptron([0, 1], [0, 1]).save(path)
    assert "not a least-squares fit" in run(path, [[1]]).stderr
for path in Path(__file__).parent.glob("fixtures/*/least_squares.json"):
    compare(path, X[:3, :2])
print("predict_c gives Python's predictions and intervals")
