"""LINREGC_EXAMPLES reaches every property-based test."""

import ast
from pathlib import Path

import example_counts
import pytest

TESTS = Path(__file__).parents[1]


def test_no_test_fixes_its_own_number_of_examples():
    setters = {
        path.relative_to(TESTS).as_posix()
        for path in TESTS.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.keyword) and node.arg == "max_examples"
    }
    assert setters == {"conftest.py", "example_counts.py"}, "use @examples(n) from example_counts"


@pytest.mark.parametrize(("wanted", "expected"), [(60, 15), (2000, 500), (1, 1)])
def test_a_count_scales_with_the_number_wanted(monkeypatch, wanted, expected):
    monkeypatch.setattr(example_counts, "WANTED", wanted)
    assert example_counts.examples(15).max_examples == expected
