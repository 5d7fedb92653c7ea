import json
import os
import warnings
from pathlib import Path

import linregc
import numpy as np
import pandas as pd
import pytest
from hard_inputs import LSQ, baseline
from hypothesis import given
from hypothesis import strategies as st

FIXTURES = Path(__file__).parent / "fixtures"


def models():
    X, y, _ = baseline()
    frame, Y = pd.DataFrame(X, columns=["größe", '<b>"$x_1$']), np.column_stack([y, y**2])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {
            "least_squares": linregc.least_squares(frame, y),
            "robust_targets": linregc.least_squares(X, Y, covariance="hc3"),
            "dependent": linregc.least_squares(X[:, [0, 0]], y[:, None] * 1e200),
            "ridge_cv": linregc.ridge_cv(X, y, [0.1, 9]),
            "gradient_descent": linregc.gradient_descent(frame, Y, max_epochs=3, history=True),
            "perceptron": linregc.perceptron(
                X, (y > 0).astype(np.uint64) * np.uint64(2**63 + 1), max_updates=4
            ),
            "pocket": linregc.pocket(
                frame, np.where(y > 0, "ja", "nä"), max_updates=4, history=True
            ),
            "accumulator": linregc.Accumulator().update(frame, y),
        }


MODELS = models()


def contents(value):
    if isinstance(value, linregc.Accumulator):
        return [contents(part) for part in value._contents]
    if isinstance(value, linregc.Fit | linregc.History):
        return type(value), {name: contents(part) for name, part in vars(value).items()}
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, repr(value.tolist())
    return repr(value)


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_is_strict_json_and_comes_back_whole(name, tmp_path):
    MODELS[name].save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text(), parse_constant=refuse)["version"] == 1
    assert contents(linregc.load(tmp_path / "model.json")) == contents(MODELS[name])


@pytest.mark.parametrize("name", ["least_squares", "robust_targets", "dependent", "ridge_cv"])
def test_a_loaded_fit_gives_the_same_intervals(name, tmp_path):
    MODELS[name].save(tmp_path / "model.json")
    X = baseline()[0]
    np.testing.assert_array_equal(
        linregc.load(tmp_path / "model.json").predict_interval(X), MODELS[name].predict_interval(X)
    )


@pytest.mark.parametrize("name", MODELS)
def test_version_1_files_open_whole(name, tmp_path):
    loaded = linregc.load(FIXTURES / "v1" / f"{name}.json")
    loaded.save(tmp_path / "again.json")
    saved, again = (
        json.loads(p.read_text())
        for p in (FIXTURES / "v1" / f"{name}.json", tmp_path / "again.json")
    )
    assert {key: again[key] for key in saved} == saved
    old, new = (m.solve() if name == "accumulator" else m for m in (loaded, MODELS[name]))
    np.testing.assert_allclose(old.coef, new.coef, rtol=1e-9)


def test_the_size_does_not_depend_on_the_rows(tmp_path):
    X, y, _ = LSQ["float32_many_rows"]()
    linregc.least_squares(X, y, covariance="hc1").save(tmp_path / "fit.json")
    assert (tmp_path / "fit.json").stat().st_size < 1200


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "fit.json"
    MODELS["pocket"].save(path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*fit\.json"):
        MODELS["least_squares"].save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2, from a newer linregc"),
        ({"format": "other"}, "not a file that linregc saved"),
        ({"kind": ["os.system"]}, "damaged: its kind"),
        ({"coef": [1, None]}, 'damaged: "coef" must be finite'),
        ({"stderr": [1]}, '"stderr" must be a list of length 2'),
        ({"rank": 1}, '"root" does not agree'),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(change, message, tmp_path):
    document = json.loads((FIXTURES / "v1" / "least_squares.json").read_text())
    (tmp_path / "fit.json").write_text(json.dumps(document | change))
    with pytest.raises(ValueError, match=message):
        linregc.load(tmp_path / "fit.json")


@given(name=st.sampled_from(list(MODELS)), data=st.data())
def test_a_file_that_is_cut_short_or_lacks_a_part_is_refused(name, data, tmp_path):
    text = (FIXTURES / "v1" / f"{name}.json").read_text().rstrip()
    document = json.loads(text)
    key = data.draw(st.sampled_from(list(document)))
    damaged = [
        text[: data.draw(st.integers(0, len(text) - 1))],
        json.dumps({k: v for k, v in document.items() if k != key}),
        json.dumps(
            document | {key: data.draw(st.sampled_from(["text", {}, [{}], [["x"]], 10**400]))}
        ),
    ]
    if isinstance(document[key], list) and document[key] and key != "dependent_columns":
        damaged.append(json.dumps(document | {key: document[key][:-1]}))
    for content in damaged:
        (tmp_path / "model.json").write_text(content)
        with pytest.raises(ValueError, match=r"model\.json"):
            linregc.load(tmp_path / "model.json")


@pytest.mark.parametrize("d", [200, 600])
def test_a_wide_fit_with_a_repeated_row_loads(d, tmp_path):
    X = np.random.default_rng(0).standard_normal((9, d))[[0, *range(9)]]
    with pytest.warns(linregc.RankWarning):
        fit = linregc.least_squares(X, np.arange(10))
    fit.save(tmp_path / "wide.json")
    loaded = linregc.load(tmp_path / "wide.json")
    np.testing.assert_array_equal(loaded.predict(X), fit.predict(X))
    np.testing.assert_array_equal(loaded.predict_interval(X), fit.predict_interval(X))
