import json
import os
import pickle
import stat
import sys
import tempfile
import warnings
from contextlib import contextmanager, nullcontext
from itertools import product
from pathlib import Path

import linregc
import numpy as np
import pandas as pd
import pytest
from hard_inputs import baseline
from hypothesis import given
from hypothesis import strategies as st
from processes import python

FIXTURES = Path(__file__).parents[1] / "fixtures"


def models():
    X, y, _ = baseline()
    frame, Y = pd.DataFrame(X, columns=["größe", '<b>"$x_1$']), np.column_stack([y, y**2])
    raw = frame.assign(
        shop=np.resize(["north", "<b>$x$", None], len(y)),
        size=pd.Categorical(np.resize([8, 4], len(y)), [8, 6, 4]),
    )
    thirds = np.digitize(np.sin(40 * y), [-0.5, 0.5])
    z, v = np.random.default_rng(0).standard_normal((2, len(y)))
    study = raw.assign(y=y, z=z, v=v, dose=z + v + np.sin(40 * y))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {
            "factors": linregc.least_squares(raw, y, missing="drop"),
            "factor_accumulator": linregc.Accumulator().update(raw, y, missing="drop"),
            "formula": linregc.least_squares(
                "exp(y) ~ center(größe) * shop + poly(x, 2) + bs(größe, df=3):C(size):x",
                raw.assign(x=X[:, 1], y=y / 10),
                missing="drop",
            ),
            "least_squares": linregc.least_squares(frame, y),
            "robust_targets": linregc.least_squares(X, Y, covariance="hc3"),
            "dependent": linregc.least_squares(X[:, [0, 0]], y[:, None] * 1e200),
            "clustered": linregc.least_squares(
                X, Y, cluster=np.random.default_rng(0).integers(9, size=(len(y), 2))
            ),
            "absorbed": linregc.least_squares(raw, y, absorb=["shop", "size"], missing="drop"),
            "logistic": linregc.logistic(
                raw, np.digitize(np.sin(40 * y), [-0.5, 0.5]), missing="drop"
            ),
            "firth": linregc.logistic(frame, np.sin(40 * y) > 0, firth=True),
            "absorbed_logistic": linregc.logistic(
                raw, np.sin(40 * y) > 0, absorb=["shop", "size"], missing="drop"
            ),
            "glm": linregc.glm(
                "I(y**2) ~ größe + shop + offset(x / 10)",
                raw.assign(x=X[:, 1], y=y, years=2.0),
                family="tweedie",
                exposure="years",
                missing="drop",
            ),
            "absorbed_glm": linregc.glm(
                raw,
                np.where((np.sin(40 * y) > 0) & (raw["shop"] == "north"), "ja", "nä"),
                family="binomial",
                link="probit",
                absorb=["shop", "size"],
                missing="drop",
            ),
            "iv": linregc.iv("y ~ größe + shop + [dose ~ z + v]", study, missing="drop"),
            "absorbed_iv": linregc.iv(
                "y ~ größe + [dose ~ z] | shop + size", study, covariance="hc1", missing="drop"
            ),
            "quantile": linregc.quantile("y ~ größe + shop", study, q=0.3, missing="drop"),
            "huber": linregc.huber("y ~ center(größe) + shop", study, epsilon=1.5, missing="drop"),
            "lasso": linregc.lasso(frame, Y, 0.1),
            "lasso_path": linregc.lasso_path(raw, y, 3, missing="drop"),
            "lasso_cv": linregc.lasso_cv(
                X, y, linregc.lasso_path(X, y, 3, l1_ratio=0.5).alphas, l1_ratio=0.5
            ),
            "ridge_cv": linregc.ridge_cv(X, y, [0.1, 9]),
            "penalised_glm": linregc.lasso(
                frame, np.exp(y / 10), 0.001, family="gamma", exposure=2
            ),
            "penalised_classifier": linregc.lasso(X, np.sin(40 * y) > 0, 0.01, family="binomial"),
            "penalised_path": linregc.lasso_path(X, thirds, [0.1, 0.01], family="poisson"),
            "classifier_path": linregc.lasso_path(X, thirds, [0.1, 0.01], family="multinomial"),
            "lasso_cv_glm": linregc.lasso_cv(X, thirds, [0.1, 0.01], family="poisson"),
            "lasso_cv_classifier": linregc.lasso_cv(X, thirds, [0.1, 0.01], family="multinomial"),
            "ridge_cv_glm": linregc.ridge_cv(X, thirds, [0.1, 9], family="tweedie"),
            "ridge_cv_classifier": linregc.ridge_cv(X, thirds > 0, [0.1, 9], family="binomial"),
            "gradient_descent": linregc.gradient_descent(frame, Y, max_epochs=3, history=True),
            "perceptron": linregc.perceptron(
                X, (y > 0).astype(np.uint64) * np.uint64(2**63 + 1), max_updates=4
            ),
            "pocket": linregc.pocket(
                frame, np.where(y > 0, "ja", "nä"), max_updates=4, history=True
            ),
            "accumulator": linregc.Accumulator().update(frame, y),
            "grouped": linregc.grouped_least_squares(
                X, Y, np.resize(["a", "b"], len(y)), covariance="hc1"
            ),
            "rolling": linregc.rolling_least_squares(
                X[:10], y[:10], "8d", groups=np.arange(10) % 2, time=np.arange(10).astype("M8[D]")
            ),
        }


MODELS = models()
IN_VERSION_1 = [name for name in MODELS if (FIXTURES / "v1" / f"{name}.json").exists()]
IN_VERSION_2 = [name for name in MODELS if (FIXTURES / "v2" / f"{name}.json").exists()]


def contents(value):
    if isinstance(value, linregc.Accumulator):
        return [contents(part) for part in value._moments]
    if isinstance(value, linregc.Fit | linregc.ManyFits | linregc.History):
        return type(value), {name: contents(part) for name, part in vars(value).items()}
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, repr(value.tolist())
    return repr(value)


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_is_strict_json_and_comes_back_whole(name, tmp_path):
    MODELS[name].save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text(), parse_constant=refuse)["version"] == 3
    assert contents(linregc.load(tmp_path / "model.json")) == contents(MODELS[name])


@pytest.mark.parametrize("name", ["least_squares", "robust_targets", "dependent", "ridge_cv"])
def test_a_loaded_fit_gives_the_same_intervals(name, tmp_path):
    MODELS[name].save(tmp_path / "model.json")
    X = baseline()[0]
    if MODELS[name].alpha:
        with pytest.raises(ValueError, match="a penalty biases"):
            linregc.load(tmp_path / "model.json").predict_interval(X)
        return
    np.testing.assert_array_equal(
        linregc.load(tmp_path / "model.json").predict_interval(X), MODELS[name].predict_interval(X)
    )


@pytest.mark.parametrize("name", ["iv", "absorbed_iv"])
def test_a_saved_iv_fit_gives_the_same_anderson_rubin_set_at_any_level(name):
    loaded = linregc.load(FIXTURES / "v3" / f"{name}.json")
    np.testing.assert_allclose(loaded.anderson_rubin(0.8), MODELS[name].anderson_rubin(0.8), 1e-9)


@pytest.mark.parametrize("name", ["iv", "absorbed_iv", "quantile", "huber"])
def test_a_pickled_fit_comes_back_whole(name):
    assert contents(pickle.loads(pickle.dumps(MODELS[name]))) == contents(MODELS[name])


@pytest.mark.parametrize(
    ("version", "name"),
    [*product(["v1"], IN_VERSION_1), *product(["v2"], IN_VERSION_2), *product(["v3"], MODELS)],
)
def test_files_of_every_version_open_whole(version, name, tmp_path):
    loaded = linregc.load(FIXTURES / version / f"{name}.json")
    loaded.save(tmp_path / "again.json")
    saved, again = (
        json.loads(p.read_text())
        for p in (FIXTURES / version / f"{name}.json", tmp_path / "again.json")
    )
    saved["version"] = 3
    if (version, name) == ("v2", "formula"):  # its text and state have become trees
        saved["schema"] = again["schema"] | {
            key: saved["schema"][key] for key in ("formula", "terms")
        }
    if version == "v1" and name == "accumulator":  # the state gains the rounding of its target
        saved["state"][0] = 2
        saved["state"].insert(10, 2.0**-52)
        saved["state"].append(1e200)  # and the mark of unknown weights
    assert {key: again[key] for key in saved} == saved
    old, new = (m.solve() if "accumulator" in name else m for m in (loaded, MODELS[name]))
    expected = new.coef
    if (version, name) == ("v2", "lasso_cv"):  # its ridge part was not divided by y's deviation
        X, y, _ = baseline()
        deviations = X.std(axis=0)
        scaled = linregc.lasso(X / deviations, y, old.alpha, l1_ratio=0.5, standardize=False)
        expected = scaled.coef / deviations
    np.testing.assert_allclose(old.coef, expected, rtol=1e-9)


def test_the_size_does_not_depend_on_the_rows(tmp_path):
    sizes = []
    for rows in (100, 100_000):
        X = np.random.default_rng(0).normal(size=(rows, 3))
        linregc.least_squares(X[:, :2], X[:, 2]).save(tmp_path / "fit.json")
        sizes.append((tmp_path / "fit.json").stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 50  # the counts have more digits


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


OLD, NEW = MODELS["pocket"], MODELS["least_squares"]
ROOT = sys.platform != "win32" and os.geteuid() == 0
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
root = pytest.mark.skipif(not ROOT, reason="only root can give a file away")


@pytest.fixture
def saved():
    """A saved OLD, in a folder that every user may write to."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        OLD.save(Path(folder, "fit.json"))
        yield Path(folder, "fit.json")


@contextmanager
def ordinary_user():
    """Permissions do not bind root."""
    if ROOT:
        os.seteuid(54321)
    try:
        yield
    finally:
        if ROOT:
            os.seteuid(0)


def holds(path, model):
    return contents(linregc.load(path)) == contents(model)


def test_save_leaves_a_read_only_file_alone(saved):
    saved.chmod(0o444)
    with ordinary_user(), pytest.raises(PermissionError, match=r"fit\.json"):
        NEW.save(saved)
    assert holds(saved, OLD)


@root
@pytest.mark.parametrize("user", [nullcontext, ordinary_user])
def test_save_keeps_the_owner_and_the_group(saved, user):
    os.chown(saved, 1234, 5678)
    saved.chmod(0o666)
    with user():
        NEW.save(saved)
    assert (saved.stat().st_uid, saved.stat().st_gid) == (1234, 5678)
    assert holds(saved, NEW)
    assert list(saved.parent.iterdir()) == [saved]


@posix
def test_save_keeps_the_mode_and_renews_the_time(saved):
    saved.chmod(0o640)
    os.utime(saved, (0, 0))
    NEW.save(saved)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o640
    assert saved.stat().st_mtime > 0


@posix
@pytest.mark.parametrize("make_link", [os.symlink, os.link])
def test_save_writes_through_a_link(saved, make_link):
    link = saved.with_name("link.json")
    make_link(saved, link)
    for model in (NEW, OLD):  # the file grows once and shrinks once
        model.save(link)
        assert holds(saved, model)


@posix
def test_save_writes_to_a_writable_file_in_a_read_only_folder(saved):
    saved.chmod(0o666)
    saved.parent.chmod(0o555)
    with ordinary_user():
        NEW.save(saved)
    saved.parent.chmod(0o777)
    assert holds(saved, NEW)


@posix
def test_a_save_in_place_that_runs_out_of_room_leaves_the_old_file_whole(saved):
    os.link(saved, saved.with_name("link.json"))
    before = saved.read_bytes()
    script = f"""if True:
        import resource, linregc, numpy as np
        fit = linregc.least_squares(np.vstack([np.eye(50), -np.eye(50)]), np.arange(100))
        resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before) + 9},) * 2)
        fit.save({str(saved)!r})"""
    assert "File too large" in python("-c", script).stderr
    assert saved.read_bytes() == before


@posix
def test_save_writes_into_a_pipe(saved):
    pipe = saved.with_name("pipe")
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        OLD.save(pipe)
        assert reader.read() == saved.read_bytes()
    assert pipe.is_fifo()


@posix
def test_save_writes_into_a_device():
    reader, terminal = os.openpty()
    OLD.save(os.ttyname(terminal))
    assert os.read(reader, 1) == b"{"
    os.close(terminal)
    os.close(reader)


@posix
def test_save_to_a_descriptor_reaches_the_open_file(saved):
    with saved.with_name("output").open("w+b") as output:
        OLD.save(f"/dev/fd/{output.fileno()}")
        output.seek(0)
        assert output.read() == saved.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "version 4, from a newer linregc"),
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


@pytest.mark.parametrize("name", ["factors", "factor_accumulator"])
@pytest.mark.parametrize(
    "change",
    [{"levels": [8, 8]}, {"levels": [8, 5]}, {"levels": [[8], 4]}, {"base": 2}, {"factor": 3}],
)
def test_a_changed_factor_is_refused(name, change, tmp_path):
    document = json.loads((FIXTURES / "v2" / f"{name}.json").read_text())
    document["schema"][-1][0] |= change
    (tmp_path / "fit.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match='damaged: "schema"'):
        linregc.load(tmp_path / "fit.json")


@given(name=st.sampled_from(IN_VERSION_1), data=st.data())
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
