"""Small inputs on which other libraries go wrong. Each case returns (X, y, weights or None).

Their random numbers come from an integer hash and plain arithmetic, so they are the same with every
NumPy and C library. The right answer is always that of the numbers as stored.
"""

import numpy as np

LSQ, GD, ROLLING, CLASSIFY, BAD, FRAMES = {}, {}, {}, {}, {}, {}
WINDOW = 30


def _in(group):
    def register(f):
        group[f.__name__] = f
        return f

    return register


def unif(n, seed):
    """n numbers in [0, 1), by the SplitMix64 hash."""
    u = np.uint64
    z = (np.arange(1, n + 1, dtype=u) + u(seed << 32)) * u(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u(30))) * u(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u(27))) * u(0x94D049BB133111EB)
    return ((z ^ (z >> u(31))) >> u(11)).astype(np.float64) / 2.0**53


def bell(n, seed):
    """Bell-shaped, mean 0, variance 1."""
    a, b, c = (unif(n, 1000 + 3 * seed + k) for k in range(3))
    return (a + b + c - 1.5) * 2.0


def _cols(*c):
    return np.column_stack(c)


# --------------------------------------------------------------- least squares
@_in(LSQ)
def baseline():
    """Control: two standard features.  Everything should get this right."""
    a, b = bell(200, 1), bell(200, 2)
    return _cols(a, b), 1 + 2 * a - 3 * b + 0.1 * bell(200, 3), None


def _clock(step, per_second, n=240):
    t = (1_750_000_000 + step * np.arange(n, dtype=np.int64)) * per_second
    return t, 20 + 5 * np.arange(n) / n + 0.1 * bell(n, 4)


@_in(LSQ)
def unix_seconds():
    """One reading a second for four minutes."""
    t, y = _clock(1, 1)
    return _cols(t).astype(float), y, None


@_in(LSQ)
def unix_seconds_and_flag():
    """Daily sales for a year against Unix time and a 0/1 promotion flag."""
    t, y = _clock(86400, 1, 365)
    flag = (unif(365, 5) < 0.3) * 1.0
    return _cols(t, flag), y + 8 * flag, None


@_in(LSQ)
def unix_nanos_int64():
    """datetime64[ns] viewed as int64, hourly, beside a small integer."""
    t, y = _clock(3600, 10**9)
    k = (unif(240, 6) * 5).astype(np.int64)
    return _cols(t, k), y + 2 * k, None


@_in(LSQ)
def house_price_and_rate():
    """Price (100 to 900 thousand), interest rate (2% to 8%), bedrooms."""
    price, rate = np.floor(1e5 + 8e5 * unif(300, 10)), 0.02 + 0.06 * unif(300, 11)
    beds = np.floor(1 + 5 * unif(300, 12))
    return _cols(price, rate, beds), 10 + 2e-5 * price + 500 * rate - 2 * beds + bell(300, 13), None


@_in(LSQ)
def scales_1e18():
    """Independent columns of size 1e9, 1 and 1e-9 that matter equally."""
    a, b, c = bell(200, 14), bell(200, 15), bell(200, 16)
    return _cols(a * 1e9, b, c * 1e-9), 1 + a + b + c + 0.1 * bell(200, 17), None


@_in(LSQ)
def cubic_in_year():
    """Year, year^2, year^3 for 1980..2025: ill-conditioned even after scaling."""
    t = np.arange(1980.0, 2026.0)
    u = (t - 2000) / 10
    return _cols(t, t * t, t * t * t), 3 + u - u * u + u * u * u + 0.1 * bell(46, 18), None


@_in(LSQ)
def near_collinear():
    """Two columns 1e-7 apart; the signal is in their difference."""
    a, d = bell(200, 19), bell(200, 20)
    return _cols(a, a + 1e-7 * d), a + d + 0.01 * bell(200, 21), None


@_in(LSQ)
def y_offset():
    """Target 1e12 plus a signal of size 1."""
    X, y, _ = baseline()
    return X, y + 1e12, None


@_in(LSQ)
def float32_many_rows():
    """A million float32 rows (C order) of pressure in hPa and temperature in K."""
    n = 1_000_000
    a, b = bell(n, 22), bell(n, 23)
    y = 7 + 2 * (5 * a) - 3 * (4 * b) + bell(n, 24)
    return _cols(1013 + 5 * a, 288 + 4 * b).astype(np.float32), y.astype(np.float32), None


@_in(LSQ)
def dummy_trap():
    """All four one-hot columns, a numeric column and an intercept."""
    g, a = (unif(200, 25) * 4).astype(int), bell(200, 26)
    return _cols(np.eye(4)[g], a), 10 + 3 * g + a + 0.1 * bell(200, 27), None


@_in(LSQ)
def duplicate_column():
    X, y, _ = baseline()
    return _cols(X, X[:, 0]), y, None


@_in(LSQ)
def constant_column():
    """A column of 0.1s, whose floating-point mean need not be 0.1."""
    X, y, _ = baseline()
    return _cols(X, np.full(200, 0.1)), y, None


@_in(LSQ)
def rounded_duplicate():
    """Celsius and Fahrenheit: dependent but for rounding.  The exact answer of the
    stored numbers fits that rounding and is NOT wanted; wanted is rank 1 and the
    predictions of the fit on Celsius alone."""
    c = 15 + 8 * bell(200, 28)
    return _cols(c, c * 1.8 + 32), 50 + 2 * c + bell(200, 29), None


@_in(LSQ)
def wide():
    """6 rows, 10 columns."""
    return np.floor(20 * unif(60, 30)).reshape(6, 10), np.floor(100 * unif(6, 31)), None


@_in(LSQ)
def one_row():
    return np.array([[2.0, 5.0]]), np.array([7.0]), None


@_in(LSQ)
def zero_weights():
    """Half the rows have weight 0 and hold a 1e30 placeholder."""
    X, y, _ = baseline()
    w = np.ones(200)
    w[::2], X[::2], y[::2] = 0, 1e30, 1e30
    return X, y, w


@_in(LSQ)
def one_huge_weight():
    """One row pinned by a weight of 1e20."""
    X, y, _ = baseline()
    w = np.ones(200)
    w[100] = 1e20
    return X, y, w


@_in(LSQ)
def all_weights_1e307():
    """Equal weights whose sum overflows: the unweighted answer."""
    X, y, _ = baseline()
    return X, y, np.full(200, 1e307)


@_in(LSQ)
def int64_squares_overflow():
    """Byte counts up to 8e9 held as int64."""
    x = (8e9 * unif(200, 32)).astype(np.int64)
    return _cols(x), (x // 10**6 + 50 + (10 * unif(200, 33)).astype(np.int64)), None


@_in(LSQ)
def huge_1e160():
    X, y, _ = baseline()
    return X * 1e160, y, None


@_in(LSQ)
def tiny_1e160():
    X, y, _ = baseline()
    return X * 1e-160, y, None


# ------------------------------------------------------------ gradient descent
GD["baseline"] = baseline


@_in(GD)
def gd_unscaled():
    """Floor area (500 to 3500) and rooms."""
    area, rooms = np.floor(500 + 3000 * unif(200, 36)), np.floor(1 + 5 * unif(200, 37))
    return _cols(area, rooms), 40 + 0.15 * area + 12 * rooms + 5 * bell(200, 38), None


@_in(GD)
def gd_age():
    """One feature, ages 18 to 80."""
    age = np.floor(18 + 63 * unif(200, 39))
    return _cols(age), 100 + 0.5 * age + bell(200, 40), None


@_in(GD)
def gd_small_features():
    X, y, _ = baseline()
    return X * 1e-3, y, None


@_in(GD)
def gd_weights_1000():
    """Equal weights of 1000: the unweighted answer."""
    X, y, _ = baseline()
    return X, y, np.full(200, 1000.0)


# --------------------------------------------------------------------- rolling
def _series(spike=None):
    x = bell(300, 44)
    y = 1 + 2 * x + 0.1 * bell(300, 45)
    if spike is not None:
        x[60] = spike
    return _cols(x), y, None


@_in(ROLLING)
def rolling_clean():
    return _series()


@_in(ROLLING)
def rolling_spike_1e8():
    """A 99999999 placeholder at row 60; it is out of the window from row 90 on."""
    return _series(99999999.0)


@_in(ROLLING)
def rolling_timestamp():
    t, y = _clock(1, 1, 300)
    return _cols(t).astype(float), y, None


# -------------------------------------------------------------- classification
def _line(gap, n=200):
    """Integer points, separable by 3a - 2b + 5 = 0 with |3a - 2b + 5| >= gap."""
    X = np.floor(41 * unif(2 * n, 46)).reshape(n, 2) - 20
    s = 3 * X[:, 0] - 2 * X[:, 1] + 5
    keep = np.abs(s) >= gap
    return X[keep], np.where(s[keep] > 0, 1, -1), None


@_in(CLASSIFY)
def separable_wide():
    return _line(15)


@_in(CLASSIFY)
def separable_pass_mark():
    """Marks 0..20; pass from 12."""
    x = np.arange(21.0)
    return _cols(x), np.where(x >= 12, 1, -1), None


@_in(CLASSIFY)
def separable_years():
    """Years 2000..2019, split at 2010: separable, but slow for PLA."""
    x = np.arange(2000.0, 2020.0)
    return _cols(x), np.where(x >= 2010, 1, -1), None


@_in(CLASSIFY)
def noisy_threshold():
    """One feature, every tenth label flipped."""
    x = bell(200, 47)
    y = np.where(x > 0.25, 1, -1)
    y[::10] *= -1
    return _cols(x), y, None


@_in(CLASSIFY)
def xor():
    """The best line makes one error."""
    return np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([-1, 1, 1, -1]), None


def _relabel(lo, hi):
    X, y, _ = separable_wide()
    return X, np.where(y > 0, hi, lo), None


@_in(CLASSIFY)
def labels_01():
    return _relabel(0, 1)


@_in(CLASSIFY)
def labels_bool():
    return _relabel(False, True)


@_in(CLASSIFY)
def labels_strings():
    return _relabel("no", "yes")


@_in(CLASSIFY)
def labels_fractional():
    return _relabel(0.25, 0.75)


# ------------------------------------------------------------------ bad inputs
def _spoil(which, value):
    X, y, _ = baseline()
    w = np.ones(200) if which == "w" else None
    {"X": X[:, 0], "y": y, "w": w}[which][7] = value
    return X, y, w


@_in(BAD)
def nan_in_x():
    return _spoil("X", np.nan)


@_in(BAD)
def inf_in_x():
    return _spoil("X", np.inf)


@_in(BAD)
def inf_in_first_cell():
    """np.linalg.lstsq may never return on this."""
    X, y, _ = baseline()
    X[0, 0] = np.inf
    return X, y, None


@_in(BAD)
def nan_in_y():
    return _spoil("y", np.nan)


@_in(BAD)
def negative_weight():
    return _spoil("w", -1.0)


@_in(BAD)
def all_zero_weights():
    X, y, _ = baseline()
    return X, y, np.zeros(200)


@_in(BAD)
def masked_rows():
    """Ten masked -9999s.  Right: refuse."""
    X, y, _ = baseline()
    X[:10, 0] = -9999
    return np.ma.masked_equal(X, -9999), y, None


@_in(BAD)
def complex_x():
    X, y, _ = baseline()
    return X + 1j * X[::-1], y, None


@_in(BAD)
def no_rows():
    return np.empty((0, 2)), np.empty(0), None


@_in(BAD)
def one_class():
    X, y, _ = separable_wide()
    return X, np.ones_like(y), None


# ---------------------------------------------------- containers and layouts
@_in(FRAMES)
def y_column():
    X, y, _ = baseline()
    return X, y[:, None], None


@_in(FRAMES)
def negative_strides():
    X, y, _ = baseline()
    return X[::-1], y[::-1], None


@_in(FRAMES)
def fortran_order():
    X, y, _ = baseline()
    return np.asfortranarray(X), y, None


@_in(FRAMES)
def read_only():
    X, y, _ = baseline()
    X.flags.writeable = y.flags.writeable = False
    return X, y, None


@_in(FRAMES)
def frame():
    """Fit on this, then predict on X[["b", "a"]]: right is to match by name."""
    import pandas as pd

    X, y, _ = baseline()
    return pd.DataFrame(X, columns=["a", "b"]), pd.Series(y), None


@_in(FRAMES)
def frame_nullable():
    X, y, _ = frame()
    return X.astype("Float64"), y.astype("Float64"), None


@_in(FRAMES)
def frame_nullable_na():
    """Holds a pd.NA.  Right: refuse, naming the cell."""
    X, y, _ = frame_nullable()
    X.iloc[7, 0] = None
    return X, y, None


@_in(FRAMES)
def frame_y_sorted():
    """y has the same index in another order.  Right: refuse."""
    X, y, _ = frame()
    return X, y.sort_values(), None
