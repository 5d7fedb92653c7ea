"""Run scikit-learn's installed tests of its linear models, with ours in their place.

sklearn_differences.txt lists each case that must fail, with its parameters and its exception, under
the reason why. The run fails if any other case fails, or if a listed one does not fail in that way.
"""

import inspect
import re
import sys
from collections import Counter
from pathlib import Path

import linregc.sklearn
import pytest
from sklearn import linear_model

FILES = (
    "base common ridge coordinate_descent sparse_coordinate_descent logistic perceptron "
    "huber quantile"
)
NAMES = [name for name in linregc.sklearn.__all__ if hasattr(linear_model, name)]


def listed_failures():
    """Each listed case, and its reason."""
    text = Path(__file__).with_name("sklearn_differences.txt").read_text(encoding="utf-8")
    reasons = {}
    for section in text.split("\n\n"):
        heading, *cases = section.splitlines()
        reasons |= dict.fromkeys(cases, heading.removeprefix("# "))
    return reasons


class Tally:
    def __init__(self):
        self.passed, self.failed = 0, set()

    def pytest_collection_modifyitems(self, items):
        ours = re.compile(rf"\b({'|'.join(NAMES)})\b")
        items[:] = [
            item
            for item in items
            if ours.search(item.name + inspect.getsource(item.function))
            and "array_api" not in item.name
        ]

    def pytest_exception_interact(self, node, call):
        self.failed.add(f"{node.path.name}::{node.name} {call.excinfo.typename}")

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self.passed += 1


def main():
    # A fixture asks these for their loss, from which it computes the expected coefficients.
    for name in ("GammaRegressor", "PoissonRegressor", "TweedieRegressor"):
        getattr(linregc.sklearn, name)._get_loss = getattr(linear_model, name)._get_loss
    for name in NAMES:
        setattr(linear_model, name, getattr(linregc.sklearn, name))
    folder = Path(linear_model.__file__).parent / "tests"
    files = [str(folder / f"test_{name}.py") for name in FILES.split()]
    files.append(str(folder.parent / "_glm" / "tests" / "test_glm.py"))
    tally = Tally()
    # Its fixtures are in its own conftest.py, which pytest would find only from some checkouts.
    options = [f"--confcutdir={folder.parents[1]}", "-p", "no:cacheprovider"]
    pytest.main([*files, *options, "-qq", "--tb=no", "-rN", "--disable-warnings"], [tally])
    listed = listed_failures()
    print(f"{tally.passed:5} Passed")
    reasons = Counter(listed.get(case, "UNEXPECTED") for case in tally.failed)
    for reason, count in reasons.most_common():
        print(f"{count:5} {reason}")
    surprises = [f"Failed, and is not listed: {case}" for case in tally.failed - listed.keys()]
    surprises += [f"Listed, and did not fail so: {case}" for case in listed.keys() - tally.failed]
    if surprises:
        sys.exit("\n".join(sorted(surprises)))


if __name__ == "__main__":
    main()
