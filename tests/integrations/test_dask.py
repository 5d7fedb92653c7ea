import os
import uuid
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import linregc
import numpy as np
import pandas as pd
import pytest
import xarray
from distributed import Client, LocalCluster, wait
from hard_inputs import LSQ, baseline
from linregc.dask import glm, least_squares, predict
from reference import exact

# distributed leaves some sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


def frame(partitions=11):
    X, y, _ = baseline()
    return dd.from_pandas(
        pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y, "w": 1 + y**2, "row": range(200)}),
        npartitions=partitions,
    )


@pytest.mark.parametrize("name", ["unix_seconds_and_flag", "cubic_in_year", "zero_weights"])
def test_arrays_in_unequal_chunks_give_the_exact_answer(name, client):
    X, y, w = LSQ[name]()
    chunked = da.from_array(X, chunks=((1, 0, 20, *[1] * 20, len(y) - 41), 1))
    fit = least_squares(chunked, da.from_array(y, chunks=17), sample_weight=w)
    assert exact.least_squares(X, y, w).miss(fit.coef) <= 1e-13
    np.testing.assert_array_equal(predict(fit, chunked).compute(), fit.predict(X))


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
@pytest.mark.parametrize("scheduler", ["threads", "synchronous", "distributed"])
def test_dataframes_work_on_any_scheduler(scheduler, client):
    data = frame()
    data = data[data.row > 40]  # some partitions are now empty, and all sizes unknown
    with dask.config.set(scheduler=client if scheduler == "distributed" else scheduler):
        fit, local = (
            least_squares(data[["a", "b"]], data.y, sample_weight=data.w, alpha=2),
            data.compute(),
        )
        expected = exact.least_squares(*(local[c].to_numpy() for c in (["a", "b"], "y", "w")), 2)
        assert expected.miss(fit.coef) <= 1e-13
        assert fit.feature_names == ("a", "b")
        pd.testing.assert_series_equal(
            predict(fit, data).compute(),
            pd.Series(fit.predict(local), local.index, name="prediction"),
        )
        unsized = least_squares(
            data[["a", "b"]].to_dask_array(),
            data.y.to_dask_array(),
            sample_weight=data.w.to_dask_array(),
            alpha=2,
        )
        np.testing.assert_array_equal(unsized.coef, fit.coef)


def test_each_partition_is_made_once_and_predict_is_lazy():
    made = []

    def make(i):
        made.append(i)
        return pd.DataFrame({"x": [i, i + 0.5], "y": [2 * i, 2 * i + 1.0]})

    data = dd.from_map(make, range(5), meta={"x": float, "y": float})
    fit = least_squares(data[["x"]], data.y)
    predict(fit, data)
    assert sorted(made) == list(range(5))
    assert fit.coef == pytest.approx([2])


def test_only_accumulators_move_between_workers(client):
    rows = da.random.default_rng(0).standard_normal((800_000, 6), chunks=(50_000, 6))

    def received():
        return sum(
            client.run(
                lambda dask_worker: sum(t["total"] for t in dask_worker.transfer_incoming_log)
            ).values()
        )

    before = received()
    assert least_squares(rows[:, :5], rows[:, 5]).n_samples == 800_000
    assert received() - before < 100_000


def test_several_targets_and_labels_are_predicted_lazily():
    X, y, _ = baseline()
    for fit in (
        linregc.least_squares(X, np.column_stack([y, y**2, -y])),
        linregc.pocket(X, np.where(y > 0, "up", "down")),
    ):
        lazy = predict(fit, da.from_array(X, chunks=(30, 1)))
        assert lazy.shape == fit.predict(X).shape
        np.testing.assert_array_equal(lazy.compute(), fit.predict(X))


def test_unlike_partitions_and_bad_cells_are_named():
    data = frame(4)
    with pytest.raises(ValueError, match="partition them alike"):
        least_squares(data[["a"]], frame(5).y)
    with pytest.raises(ValueError, match="in partition 1: X has 9 rows, but y has 50"):
        least_squares(data[(data.row < 59) | (data.row > 99)][["a"]], data.y)
    with pytest.raises(ValueError, match='in partition 2: X has NaN at row 7, column "a"'):
        least_squares(data.assign(a=data.a.mask(data.row == 107))[["b", "a"]], data.y)
    holed, fit = data.a.mask(data.row == 107).to_frame(), least_squares(data[["a"]], data.y)
    for X in (holed, holed.to_dask_array()):
        with pytest.raises(ValueError, match="in partition 2: X has NaN at row 7"):
            predict(fit, X).compute()
    with pytest.raises(TypeError, match=r"use linregc\.dask"):
        linregc.least_squares(data[["a"]], data.y)


def test_a_worker_killed_during_the_fit_changes_nothing(client, tmp_path):
    marker = str(tmp_path / uuid.uuid4().hex)

    def die_once(block, block_id=None):
        if block_id[0] == 12 and not os.path.exists(marker):
            open(marker, "w").close()
            os._exit(1)
        return block

    X, y = (da.from_array(a, chunks={0: 8}) for a in baseline()[:2])
    fit = least_squares(X.map_blocks(die_once, meta=X._meta), y)
    assert Path(marker).exists()
    np.testing.assert_array_equal(fit.coef, least_squares(X, y).coef)


def test_a_worker_killed_between_the_steps_of_a_glm_changes_nothing(client, tmp_path):
    def die_on_the_third_read(block, block_id=None):
        if block_id[0] == 1:
            reads = len(list(tmp_path.iterdir())) + 1
            (tmp_path / str(reads)).touch()
            if reads == 3:
                os._exit(1)
        return block

    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 2))
    columns = X, rng.poisson(np.exp(X[:, 0])), rng.integers(0, 20, len(X))
    X, y, firm = (da.from_array(a, chunks={0: 100}) for a in columns)
    options = {"family": "poisson", "cluster": firm}
    fit = glm(X.map_blocks(die_on_the_third_read, meta=X._meta), y, **options)
    assert (tmp_path / "4").exists()
    with dask.config.set(scheduler="synchronous"):
        undisturbed = glm(X, y, **options)
    np.testing.assert_array_equal(fit.coef, undisturbed.coef)
    np.testing.assert_array_equal(fit.stderr, undisturbed.stderr)
    in_memory = linregc.glm(*columns[:2], family="poisson", cluster=columns[2])
    np.testing.assert_allclose(fit.stderr, in_memory.stderr, 1e-9)


SHUFFLES = {
    "shuffle": lambda data: data.shuffle("k"),
    "set_index": lambda data: data.set_index("k"),
    "merge": lambda data: data.merge(data[["row", "b"]], on="row", broadcast=False),
}


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
@pytest.mark.parametrize("method", ["disk", "p2p"])
@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_separate_shuffles_are_refused_and_the_cures_work(shuffle, method, client):
    data = frame(4)
    data = data.assign(k=data.row % 7, y=2 * data.a)
    scheduler = client if method == "p2p" else "threads"
    with dask.config.set({"dataframe.shuffle.method": method, "scheduler": scheduler}):
        shuffled = SHUFFLES[shuffle](data)
        X, y = shuffled[["a"]], shuffled.y
        other = SHUFFLES[shuffle](data.assign(extra=1)).y
        for pair in [(X.values, y.values), (X, y.values), (X, other)]:
            with pytest.raises(
                ValueError, match=r"same run of a shuffle.*columns of one dataframe"
            ):
                least_squares(*pair)
        kept = shuffled.persist()
        if method == "p2p":
            wait(kept)  # before Python 3.12, two threads in Dask's cached properties can deadlock
        for pair in [(X, y), (kept[["a"]].values, kept.y.values)]:
            assert least_squares(*pair).coef[0] == pytest.approx(2)


def test_partitions_are_matched_by_name():
    def targets(i):
        columns = {"up": [2.0 * i, 2.0 * i + 1], "down": [-i, -i - 0.5]}
        return pd.DataFrame(columns).iloc[:, :: (-1) ** i]

    X = dd.from_map(lambda i: pd.DataFrame({"x": [i, i + 0.5]}), range(4))
    fit = least_squares(X, dd.from_map(targets, range(4), enforce_metadata=False))
    assert fit.target_names == ("up", "down")
    assert fit.coef[:, 0] == pytest.approx([2, -1])


def test_an_xarray_on_dask_is_a_dask_array():
    x = xarray.DataArray(np.arange(9.0), coords={"day": range(9)}).chunk(4)
    assert least_squares(x, 2 * x).coef[0] == pytest.approx(2)
    with pytest.raises(ValueError, match="index of y differs"):
        least_squares(x, 2 * x[::-1])


@pytest.mark.parametrize(
    ("formula", "absorb"),
    [
        ("y ~ x", "shop"),
        ("y ~ x", ["shop", "year"]),
        ("y ~ x | shop + year", None),
        ("y ~ x | shop:year", None),
        ("y ~ x | I(year // 2)", None),
    ],
)
def test_predictions_include_the_absorbed_effects(formula, absorb):
    rows = np.arange(48)
    frame = pd.DataFrame({"shop": list("abc") * 16, "year": rows % 4, "x": np.sin(rows)})
    frame["y"] = 2 * frame.x + np.cos(rows)
    fit = linregc.least_squares(formula, frame, absorb=absorb)
    found = predict(fit, dd.from_pandas(frame, npartitions=3)).compute(scheduler="sync")
    np.testing.assert_array_equal(found, fit.predict(frame))
