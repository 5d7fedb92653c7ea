"""No text from a saved file is run, and a changed formula is refused."""

import json
from pathlib import Path

import linregc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import python

FIXTURES = Path(__file__).parents[2] / "fixtures"
NEW_ROWS = {"größe": [0.5, -1.0], "shop": ["north"] * 2, "x": [1.0, 2], "size": [8, 4], "y": [0, 1]}


def saved(version):
    return json.loads((FIXTURES / version / "formula.json").read_text())


def load(document, folder):
    (folder / "fit.json").write_text(json.dumps(document))
    return linregc.load(folder / "fit.json")


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_loading_and_predicting_evaluate_no_text(version):
    """Python's audit hooks see every eval, exec and import. Parsing alone gives no code object."""
    script = f"""if True:
        import sys, linregc, pandas
        rows = pandas.DataFrame({NEW_ROWS!a})
        path = {str(FIXTURES / version / "formula.json")!a}
        linregc.load(path).score(rows)  # so that the modules it needs are imported
        from linregc._input.formulas import syntax, terms
        syntax.sides.cache_clear(), terms.expand.cache_clear()
        events = []
        sys.addaudithook(lambda event, _: events.append(event))
        linregc.load(path).score(rows)
        seen = set(events)
        eval("0")
        print(sorted(seen & {{"exec", "import", "compile"}}), "exec" in events)"""
    parsing = ["compile"] if version == "v2" else []
    assert python("-c", script).stdout.strip() == f"{parsing} True"


@pytest.mark.parametrize("place", ["exp(y)", "poly(x, 2)"])
@pytest.mark.parametrize(
    "code",
    [
        "open('ran', 'w')",
        "center(open('ran', 'w'))",
        "I(__import__('os').mkdir('ran'))",
        "np.save('ran', 1)",
        "I(x.tofile('ran'))",
        "y.to_csv('ran') ~ `y.to_csv('ran')`",
        "I(np.log.__class__)",
        "I(x[0])",
        "I((lambda: open('ran', 'w'))())",
        "I([open('ran', 'w') for _ in 'a'])",
        """I(f"{open('ran', 'w')}")""",
        "Q(open('ran', 'w'))",
        "I(x := 1)",
        "log(x, out=z)",
        "center(x, **x)",
        "center(open('ran', 'w')) + `~`",
        "C(a, Treatment(open('ran', 'w')))",
        "C(a, levels=open('ran', 'w'))",
        "`open`('ran', 'w')",
    ],
)
def test_code_in_a_file_of_version_2_is_refused(code, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    document = saved("v2")
    text = document["schema"]["formula"]
    document["schema"]["formula"] = code if " ~ " in code else text.replace(place, code)
    with pytest.raises(ValueError, match="formula that is refused"):
        load(document, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.json"]


def test_a_high_power_in_a_file_of_version_2_is_not_multiplied_out(tmp_path):
    document = saved("v2")
    document["schema"]["formula"] = "y ~ (x + z)**999999999"
    with pytest.raises(ValueError, match="variables of its formula"):
        load(document, tmp_path)


@pytest.mark.parametrize(("old", "new"), [('"norms2"', '"other"'), ("* shop", "* size")])
def test_a_state_that_does_not_match_its_formula_is_damaged(old, new, tmp_path):
    with pytest.raises(ValueError, match="damaged"):
        load(json.loads(json.dumps(saved("v2")).replace(old, new)), tmp_path)


def test_the_formula_of_version_2_predicts_as_it_did():
    predicted = linregc.load(FIXTURES / "v2" / "formula.json").predict(pd.DataFrame(NEW_ROWS))
    np.testing.assert_allclose(predicted, [0.9253061936527733, 0.5261118388215124], rtol=1e-14)


@pytest.mark.parametrize(
    "tree",
    [
        ["eval", "1"],
        ["mean", {"column": "x"}],
        ["log"],
        ["round", {"column": "x"}, {"column": "x"}],
        ["in_zone", {"column": "x"}, "dateutil/../../etc/passwd"],
        {"column": 1},
        {"time": 0, "unit": "s", "zone": "os/path"},
        json.loads('["log",' * 300 + "1" + "]" * 300),
    ],
)
def test_a_tree_that_is_not_listed_is_refused(tree, tmp_path):
    document = saved("v3")
    document["schema"]["features"]["variables"]["x"]["tree"] = tree
    with pytest.raises(ValueError, match=r"damaged.*formula"):
        load(document, tmp_path)


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    fit = linregc.least_squares("y ~ x.isin([1, ()])", pd.DataFrame(NEW_ROWS))
    with pytest.raises(ValueError, match="list within a list"):
        fit.save(tmp_path / "fit.json")


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


JUNK = [
    None,
    True,
    0,
    -1,
    10**400,
    1e308,
    "",
    "log",
    [],
    {},
    [[]],
    {"list": []},
    {"column": "shop"},
]


@given(version=st.sampled_from(["v2", "v3"]), junk=st.sampled_from(JUNK), data=st.data())
def test_a_changed_formula_predicts_or_is_refused(version, junk, data, tmp_path):
    document = saved(version)
    places = list(places_in(document["schema"]))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = junk
    try:
        predicted = load(document, tmp_path).predict(pd.DataFrame(NEW_ROWS))
    except (TypeError, ValueError) as error:
        reason = str(error)
    else:
        assert np.isfinite(predicted).all()
        return
    assert any(word in reason for word in ("damaged", "cannot compute", "X ", "must give"))
