"""Windows of weeks, months and years."""

import numpy as np
import pytest
from linregc import rolling_least_squares
from numpy.testing import assert_allclose, assert_array_equal

pl = pytest.importorskip("polars")


@pytest.mark.parametrize("window", ["2w", "1mo", "3mo", "1y"])
@pytest.mark.parametrize("kind", ["dates", "hours", "zoned"])
def test_windows_hold_the_rows_that_polars_gives(window, kind):
    rng = np.random.default_rng(0)
    hours = np.datetime64("2023-01-01T00") + np.sort(rng.integers(0, 24 * 800, 3000))
    time = pl.Series(hours.astype("M8[D]" if kind == "dates" else "M8[ns]"))
    if kind == "zoned":  # no clock changes, which would make a week differ from 168 hours
        time = time.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    frame = pl.DataFrame({"t": time, "x": rng.normal(size=3000), "y": rng.normal(size=3000)})
    fits = rolling_least_squares(frame, "y", window, time="t")
    assert_array_equal(fits.n_samples, frame.rolling("t", period=window).agg(pl.len())["len"])


def test_a_month_follows_a_change_of_the_clocks():
    local = np.array(["2024-03-15T11:30", "2024-03-15T12:30", "2024-04-15T12:00"], "M8[us]")
    time = pl.Series(local).dt.replace_time_zone("Europe/Paris")
    assert rolling_least_squares([0, 1, 2], [0, 1, 3], "1mo", time=time).n_samples[-1] == 2


def test_a_window_longer_than_the_range_of_the_times_holds_every_row():
    time = np.array(["1700-01-01", "2000-01-01", "2200-01-01"], "M8[ns]")
    assert rolling_least_squares([0, 1, 2], [0, 1, 3], "900y", time=time).n_samples[-1] == 3


def test_a_halflife_of_a_year_is_the_average_year():
    x, y, time = [0, 1, 2, 4], [0, 1, 3, 2], (np.arange(4) * 200).astype("M8[D]")
    year, days = (rolling_least_squares(x, y, halflife=h, time=time) for h in ("1y", "365.2425d"))
    assert_allclose(year.coef, days.coef, rtol=1e-15)


def test_part_of_a_month_is_refused():
    with pytest.raises(ValueError, match="whole number of months"):
        rolling_least_squares([0, 1], [0, 1], "1.5mo", time=np.arange(2).astype("M8[D]"))
