"""The annotations say what the extension takes and gives, and what a user gets."""

import inspect
import os
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import linregc
import numpy as np
import pytest
from linregc import _linregc

pytest.importorskip("typing_extensions")

X = np.random.default_rng(0).normal(size=(40, 2))
Y = X[:, 0] + np.cos(np.arange(40))
LABELS = (Y > 0).astype(float)
KEYS = np.arange(40, dtype=np.int64) % 4


@pytest.fixture(scope="module")
def stub():
    """The names in _linregc.pyi."""
    text = Path(linregc.__file__).with_name("_linregc.pyi").read_text(encoding="utf-8")
    names = {"__name__": "linregc._linregc", "__package__": "linregc"}
    # Python 3.10's own TypedDict does not know NotRequired.
    exec(text.replace("from typing import", "from typing_extensions import"), names)
    return names


def test_each_functions_options_are_those_that_the_core_lists(stub):
    declared = {
        name: sorted(function.__annotations__["options"].__annotations__)
        for name, function in stub.items()
        if inspect.isfunction(function) and "options" in function.__annotations__
    }
    assert declared == {name: sorted(keys) for name, keys in _linregc.OPTION_NAMES.items()}


def state():
    return _linregc.accumulate(X, Y, None, {}, None)


NO_OFFSETS = (None, None)
RESULTS = {
    "least_squares": lambda: [
        _linregc.least_squares(X[:, [0, 0]], Y, None, {"keep_state": True}, None),
        _linregc.least_squares(X, Y, None, {"absorb": [KEYS]}, None),
    ],
    "solve_state": lambda: [_linregc.solve_state(state(), X[:0], {}, None)],
    "ridge_cv": lambda: [_linregc.ridge_cv(X, Y, None, {"keep_fold_errors": True}, None)],
    "family_ridge_cv": lambda: [
        _linregc.family_ridge_cv(X, np.exp(Y), None, NO_OFFSETS, {"family": "poisson"}, None)
    ],
    "lasso": lambda: [_linregc.lasso(X, Y, None, NO_OFFSETS, {"alpha": 0.1}, None)],
    "lasso_path": lambda: [_linregc.lasso_path(X, Y, None, NO_OFFSETS, {}, None)],
    "lasso_cv": lambda: [
        _linregc.lasso_cv(X, Y, None, NO_OFFSETS, {"keep_fold_errors": True}, None)
    ],
    "lasso_of_state": lambda: [_linregc.lasso_of_state(state(), {"alpha": 0.1})],
    "logistic": lambda: [_linregc.logistic(X, LABELS, None, {}, None)],
    "glm": lambda: [
        _linregc.glm(X, LABELS, None, (None,) * 3, {"family": "poisson"} | absorb, None)
        for absorb in ({}, {"absorb": [KEYS]})
    ],
    "gradient_descent": lambda: [_linregc.gradient_descent(X, Y, None, {}, None)],
    "perceptron": lambda: [_linregc.perceptron(X, LABELS, {"max_updates": 5}, None)],
    "pocket": lambda: [_linregc.pocket(X, LABELS, {}, None)],
    "grouped_least_squares": lambda: [_linregc.grouped_least_squares(X, Y, None, KEYS, {}, None)],
    "rolling_least_squares": lambda: [_linregc.rolling_least_squares(X, Y, None, {}, None)],
    "influence": lambda: [_linregc.influence(X, Y, None, {})],
}


@pytest.mark.parametrize("name", RESULTS)
def test_each_result_has_the_keys_that_are_declared(name, stub):
    declared = stub[name].__annotations__["return"]
    for result in RESULTS[name]():
        assert result.keys() - declared.__optional_keys__ == declared.__required_keys__


def test_an_unknown_option_is_refused_by_name():
    with pytest.raises(TypeError, match="unknown option 'alpah'"):
        _linregc.least_squares(X, Y, None, {"alpah": 1.0}, None)


def test_an_option_that_is_left_out_keeps_its_default():
    result = _linregc.least_squares(X, Y, None, {}, None)
    np.testing.assert_array_equal(result["coef"], linregc.least_squares(X, Y).coef)


@pytest.mark.parametrize(
    ("function", "arguments", "option"),
    [
        (linregc.least_squares, (X, Y), "covariance"),
        (linregc.least_squares, (X, Y), "missing"),
        (linregc.logistic, (X, LABELS), "covariance"),
        (linregc.grouped_least_squares, (X, Y, KEYS), "covariance"),
        (linregc.pocket, (X, LABELS), "order"),
    ],
)
def test_every_annotated_choice_is_accepted(function, arguments, option):
    choices = get_args(get_type_hints(function)[option])
    assert len(choices) > 1
    for choice in choices:
        assert np.isfinite(function(*arguments, **{option: choice}).coef).all()


USER_CODE = """
from typing_extensions import assert_type
import linregc

x = [1.0, 2.0, 3.0]
assert_type(linregc.least_squares(x, x, covariance="HC1"), linregc.LeastSquaresFit)
assert_type(linregc.least_squares(x, x, absorb=["a", "a", "b"]), linregc.AbsorbedFit)
assert_type(linregc.logistic(x, x).aic, float)
assert_type(linregc.glm(x, x, family="gamma"), linregc.GlmFit)
assert_type(linregc.glm(x, x, family="gamma", absorb=x), linregc.AbsorbedGlmFit)
assert_type(linregc.LassoFit.load("fit.json"), linregc.LassoFit)

# Each of these must be an error, since mypy reports an "ignore" that is not needed.
linregc.least_squares(x, x, covariance="hc4")  # type: ignore[call-overload]
linregc.least_squares(x, x).effects  # type: ignore[attr-defined]
linregc.logistic(x, x, covariance="hc3")  # type: ignore[call-overload]
linregc.pocket(x, x, order="shuffled")  # type: ignore[arg-type]
linregc.lasso(x, x, 0.1).predict(x, missing="drop")  # type: ignore[arg-type]
"""


def test_mypy_knows_a_users_results_and_refuses_wrong_choices(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(USER_CODE)
    package_folder = str(Path(linregc.__file__).parents[1])
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": package_folder},
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 0, checked.stdout
