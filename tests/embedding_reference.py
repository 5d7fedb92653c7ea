"""Prints what the programs in examples/embed_c and examples/embed_cpp must print."""

import linregc
import numpy as np

X = np.column_stack(
    [[45.0, 62, 58, 81, 95, 39, 120, 74], [1962, 1975, 2004, 1988, 2015, 1999, 1931, 2020]]
)
price = [151, 204, 229, 271, 352, 168, 330, 297]
has_lift = [0, 0, 1, 0, 1, 1, 0, 1]

for name, fit in {
    "least_squares": linregc.least_squares(X, price),
    "gradient_descent": linregc.gradient_descent(X, price),
    "perceptron": linregc.perceptron(X, has_lift),
    "pocket": linregc.pocket(X, has_lift, init="zeros", seed=7),
}.items():
    print(
        f"{name}: coef {fit.coef[0]:.17g} {fit.coef[1]:.17g} intercept {fit.intercept:.17g} "
        f"E_in {fit.in_sample_error:.17g} prediction {fit.predict([[70, 2010]])[0]:.17g}"
    )
