"""The pictures of a first course: ``python examples/learning_from_data.py [folder]``.

It needs the extra "plot", and writes three figures and two animations to the folder.
"""

from __future__ import annotations

import sys
import warnings
from functools import partial
from pathlib import Path

import linregc
import numpy as np
from linregc import plot
from matplotlib import pyplot

FRAMES = 24
rng = np.random.default_rng(2)


def celsius_to_fahrenheit(folder: Path) -> None:
    """Plain gradient descent creeps along a narrow valley. On standardised x it takes one step."""
    celsius = np.arange(0.0, 100, 4)
    fahrenheit = 1.8 * celsius + 32
    plain = linregc.gradient_descent(
        celsius, fahrenheit, learning_rate=0.0005, loss_threshold=0.1, history=True
    )
    default = linregc.gradient_descent(celsius, fahrenheit, history=True)

    figure, (surface, slow, quick) = pyplot.subplots(1, 3, figsize=(13, 4.5), layout="constrained")
    plot.loss_surface(plain, celsius, fahrenheit, label="raw x, rate 0.0005", ax=surface)
    plot.loss_surface(default, celsius, fahrenheit, label="standardised x", ax=surface)
    plot.history(plain, label="raw x", ax=slow)
    plot.history(default, label="standardised x", color="C1", ax=quick)
    surface.set_title("Celsius to Fahrenheit: the loss")
    figure.savefig(folder / "celsius.png")

    ax = pyplot.subplots(figsize=(5.5, 5), layout="constrained")[1]
    movie = plot.animate(plain, celsius, fahrenheit, frames=FRAMES, ax=ax)
    ax.set(xlabel="°C", ylabel="°F")
    movie.save(folder / "celsius.gif", writer="pillow")


def pla_beside_pocket(folder: Path) -> None:
    """Where no line separates the classes, PLA never settles, and pocket keeps its best."""
    X = rng.uniform(-1, 1, (2100, 2))
    y = np.where(X @ [1, 1.5] + 0.3 + rng.normal(0, 0.4, len(X)) > 0, "+1", "−1")
    (X, X_out), (y, y_out) = np.split(X, [100]), np.split(y, [100])
    pocket = linregc.pocket(X, y, max_updates=200, init="zeros", history=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.ConvergenceWarning)
        pla = linregc.perceptron(X, y, max_updates=200, order="random")

    figure, (plane, errors) = pyplot.subplots(1, 2, figsize=(11, 5.2), layout="constrained")
    plot.boundary(pocket, X, y, color="C0", ax=plane)
    plot.boundary(pla, X, y, color="C1", ax=plane).set_title("After 200 updates")
    plot.history(pocket, X_out, y_out, color="C0", pla_color="C1", ax=errors)
    errors.set_title("On 100 rows, and on 2,000 others")
    figure.savefig(folder / "pocket.png")

    ax = pyplot.subplots(figsize=(5.5, 5), layout="constrained")[1]
    plot.animate(pocket, X, y, frames=FRAMES, interval=400, ax=ax).save(
        folder / "pocket.gif", writer="pillow"
    )


def non_linear_transform(folder: Path) -> None:
    """A model that is linear in its weights need not be linear in x."""
    figure, (curves, circle) = pyplot.subplots(1, 2, figsize=(11, 5.2), layout="constrained")
    x = np.sort(rng.uniform(-1, 1, 25))
    y = np.sin(3 * x) + rng.normal(0, 0.2, len(x))
    for degree in (1, 3):
        powers = partial(np.vander, N=degree + 1)
        fit = linregc.least_squares(powers(x), y, fit_intercept=False)
        plot.regression(fit, x, y, transform=powers, label=f"degree {degree}", ax=curves)

    X = rng.uniform(-1, 1, (150, 2))
    side = np.where(np.sum(X**2, axis=1) < 0.6, "inside", "outside")
    fit = linregc.perceptron(np.square(X), side)
    plot.boundary(fit, X, side, transform=np.square, label="PLA on x0², x1²", ax=circle)
    figure.savefig(folder / "transform.png")


if __name__ == "__main__":
    destination = Path(sys.argv[1] if sys.argv[1:] else "pictures")
    destination.mkdir(parents=True, exist_ok=True)
    for draw in (celsius_to_fahrenheit, pla_beside_pocket, non_linear_transform):
        draw(destination)
    print(*sorted(destination.iterdir()), sep="\n")
