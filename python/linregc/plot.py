"""Pictures of fits, on matplotlib. Each function draws on `ax`, or on a new figure.

X, y and `missing` are as for a fit's ``error``.

Examples
--------
>>> import linregc, linregc.plot
>>> x, y = [1, 2, 3, 4, 5], [1.2, 1.9, 3.2, 3.8, 5.1]
>>> linregc.plot.regression(linregc.least_squares(x, y), x, y).get_xlabel()
'x'
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _input
from ._extras import needs
from ._input.fitted import weights_in
from ._input.frames import series_name
from ._input.views import Floats, Table
from ._models.classifier import ClassifierFit
from ._models.fit import Fit, RegressionFit
from ._models.history import History
from ._models.least_squares_fit import LeastSquaresFit
from ._models.logistic import LogisticFit

with needs("matplotlib", "plot"):
    from matplotlib import pyplot
    from matplotlib.animation import FuncAnimation
    from matplotlib.axes import Axes
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.ticker import MaxNLocator

__all__ = ["animate", "boundary", "coefficients", "history", "path", "regression", "residuals"]

_Move = Callable[[Floats, float], None]  # redraws a picture's line for a coef and an intercept


def regression(
    fit: RegressionFit,
    X: Any,
    y: Any = None,
    *,
    level: float = 0.95,
    kind: str = "mean",
    missing: str = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw the data of one feature, the fitted line, and its band if the fit has standard errors.

    `level` and `kind` are those of `LeastSquaresFit.predict_interval`.
    """
    ax, _, entries = _draw_line(fit, X, y, missing, ax)
    if isinstance(fit, LeastSquaresFit) and np.isfinite(fit.stderr).all():
        grid = np.interp(np.linspace(0, 1, 200), [0, 1], entries[-1][0].get_xdata())
        low, high = _on_features(fit).predict_interval(grid, level, kind).reshape(-1, 2).T
        band = ax.fill_between(grid, low, high, color="C1", alpha=0.25, linewidth=0)
        entries.append(
            (band, f"{100 * level:g}% {'confidence' if kind == 'mean' else 'prediction'} band")
        )
    _legend(ax, entries)
    return ax


def residuals(
    fit: RegressionFit,
    X: Any,
    y: Any = None,
    *,
    kind: str = "fitted",
    sample_weight: Any = None,
    missing: str = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's residual, y less its prediction.

    Parameters
    ----------
    kind : {"fitted", "qq", "leverage"}
        Against that prediction; in order and over their root mean square, against the normal
        distribution's quantiles; or studentized, against the leverage of the training rows.
    sample_weight : optional
        For the last two, if the fit had weights.
    """
    _require(fit, LeastSquaresFit if kind == "leverage" else RegressionFit, "residuals")
    if kind not in ("fitted", "qq", "leverage"):
        raise ValueError(f"kind must be 'fitted', 'qq' or 'leverage', not {kind!r}")
    if kind == "leverage":
        return _draw_leverage(fit, X, y, sample_weight, missing, ax)
    features = _examples(fit, X, y, missing)[0]
    fitted, errors = (
        np.atleast_2d(_kept(values, features).T)
        for values in (fit.predict(X, missing="nan"), fit.residuals(X, y, missing="nan"))
    )
    ax = _axes(ax)
    if kind == "fitted":
        for predicted, error in zip(fitted, errors, strict=True):
            ax.scatter(predicted, error, **_dots(len(error)))
        ax.axhline(0, color="black", linewidth=1)
        _label(ax, f"fitted {_name(fit, y, 'value')}", "residual")
        return ax
    from scipy.special import ndtri

    if sample_weight is not None:
        weights = _kept(
            _input.dense(_input.table(weights_in(X, sample_weight), "sample_weight")), features
        )
        errors = (errors * np.sqrt(weights))[:, weights > 0]
    quantiles = ndtri((np.arange(errors.shape[1]) + 0.5) / errors.shape[1])
    for error in errors:
        ax.scatter(
            quantiles, np.sort(error) / (np.sqrt(np.mean(error**2)) or 1), **_dots(len(error))
        )
    ax.axline((0, 0), slope=1, color="black", linewidth=1)
    _label(ax, "normal quantile", "standardised residual")
    return ax


def _draw_leverage(
    fit: Any, X: Any, y: Any, sample_weight: Any, missing: str, ax: Axes | None
) -> Axes:
    found = fit._influence(X, y, sample_weight, missing)
    leverage, studentized, cook = (
        found[name] for name in ("leverage", "studentized", "cooks_distance")
    )
    rows = len(leverage) // np.size(fit.intercept)
    ax = _axes(ax)
    ax.scatter(leverage, studentized, **_dots(len(leverage)))
    ax.axhline(0, color="black", linewidth=1)
    for i in np.argsort(-cook)[:3]:
        if np.isfinite(studentized[i]):
            at = leverage[i], studentized[i]
            ax.annotate(
                f"row {i % rows}", at, (-4, 4), textcoords="offset points", ha="right", size=8
            )
    if alone := np.flatnonzero(leverage[:rows] == 1).tolist():  # they have no residual to draw
        ax.axvline(
            1, color="C3", linestyle=":", label=f"leverage 1: row {', '.join(map(str, alone[:5]))}"
        )
        ax.legend()
    ax.set_xlim(left=0)
    _label(ax, "leverage", "studentized residual")
    return ax


def coefficients(
    fit: Fit, terms: Any = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw each coefficient, with its confidence interval, or a cross if that is unknown.

    `terms` names those to draw, as for a fit's ``test``. By default they are all but the intercept.
    """
    _require(fit, Fit, "coefficients")
    names, columns = fit._terms, fit._columns(level)
    shown = list(range(fit._has_intercept, len(names))) if terms is None else fit._places(terms)
    targets = fit._by_target(1)
    ax = _axes(ax)
    entries = []
    for t, estimates in enumerate(columns["coef"][:, shown]):
        height = np.arange(len(shown)) + 0.6 * ((t + 0.5) / len(columns["coef"]) - 0.5)
        (dots,) = ax.plot(estimates, height, "o", markersize=5)
        if "low" in columns:
            unknown = np.isnan(columns["low"][t, shown])
            ax.plot(estimates[unknown], height[unknown], "x", color="black", markersize=10)
            ax.hlines(
                height, columns["low"][t, shown], columns["high"][t, shown], color=dots.get_color()
            )
        entries += [(dots, str(labels[t])) for labels in targets.values()]
    ax.axvline(0, color="black", linewidth=1)
    ax.set_yticks(range(len(shown)), [names[j] for j in shown], parse_math=False, usetex=False)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    _label(ax, "coefficient" + f", with its {100 * level:g}% interval" * ("low" in columns), "")
    if entries:
        _legend(ax, entries)
    return ax


def path(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Draw the coefficients against alpha, and the cross-validated error on a second axis.

    It takes the result of `lasso_path`, which has only the first, of `ridge_cv`, which has only the
    second, or of `lasso_cv`. The ten coefficients that come in first are named.
    """
    if not hasattr(fit, "alphas"):
        raise TypeError(
            f"plotting a path takes lasso_path, lasso_cv or ridge_cv, not a {type(fit).__name__}"
        )
    known, ax = vars(fit), _axes(ax)
    alphas, entries = known["alphas"], []
    coef = known.get("coef_path", None if "cv_error" in known else fit.coef)
    second: Any = ax
    if coef is not None:
        names = fit._terms[fit._has_intercept :]
        used = np.flatnonzero(coef.any(axis=0))
        used = used[np.argsort((coef[:, used] != 0).argmax(axis=0), kind="stable")]
        ax.plot(alphas, coef[:, used[10:]], color="0.8", linewidth=0.7)
        entries = [(ax.plot(alphas, coef[:, j])[0], names[j]) for j in used[:10]]
        _label(ax, "alpha", "coefficient")
        second = ax.twinx() if "cv_error" in known else None
    if second is not None:
        order = np.argsort(alphas)
        error, spread = known["cv_error"][order], known.get("cv_stderr", 0 * alphas)[order]
        entries.append((second.plot(alphas[order], error, color="black", linewidth=2)[0], "error"))
        second.fill_between(
            alphas[order], error - spread, error + spread, color="black", alpha=0.12, linewidth=0
        )
        entries.append(
            (second.axvline(known["alpha"], color="black", linestyle="--"), "best alpha")
        )
        _label(second, "alpha", "cross-validated mean squared error")
    least = alphas[alphas > 0].min(initial=np.inf)
    if alphas.min() > 0:
        ax.set_xscale("log")
    elif np.isfinite(least):
        ax.set_xscale("symlog", linthresh=least)
    if entries:
        _legend(second or ax, entries, loc="center left", bbox_to_anchor=(1.15, 0.5))
    return ax


def boundary(
    fit: ClassifierFit, X: Any, y: Any = None, *, missing: str = "raise", ax: Axes | None = None
) -> Axes:
    """Draw one or two features, the decision boundary, and a ring round each mistake.

    A logistic fit also has the probability of its second class shaded.
    """
    ax, _, entries = _draw_boundary(fit, X, y, missing, ax)
    if isinstance(fit, LogisticFit):
        across, up = np.meshgrid(np.linspace(*ax.get_xlim(), 200), np.linspace(*ax.get_ylim(), 200))
        grid = np.column_stack([across.ravel(), up.ravel()])[:, : len(fit.coef)]
        probability = _on_features(fit).predict_proba(grid)[:, 1].reshape(across.shape)
        colours = LinearSegmentedColormap.from_list("classes", ["C0", "white", "C1"])
        shade = ax.imshow(
            probability,
            colours,
            vmin=0,
            vmax=1,
            alpha=0.35,
            origin="lower",
            aspect="auto",
            extent=(*ax.get_xlim(), *ax.get_ylim()),
            zorder=0,
        )
        bar = ax.figure.colorbar(shade, ax=ax)
        bar.set_label(f"probability of {fit.classes[1]}", parse_math=False, usetex=False)
    _legend(ax, entries)
    return ax


def history(
    fit: Fit, X: Any = None, y: Any = None, *, missing: str = "raise", ax: Axes | None = None
) -> Axes:
    """Draw E_in at each step, and E_out if test data is given. Pocket is shown beside PLA."""
    steps = _history(fit)
    curves = {r"$E_\mathrm{in}$": steps.in_sample_error}
    if X is not None or y is not None:
        curves[r"$E_\mathrm{out}$"] = steps.error(X, y, missing=missing)
    ax = _axes(ax)
    style = "default" if steps.classes is None else "steps-post"
    for i, (name, errors) in enumerate(curves.items()):
        if steps.best is None:
            ax.plot(errors, color=f"C{i}", drawstyle=style, label=name)
        else:
            ax.plot(
                errors,
                color=f"C{i}",
                drawstyle=style,
                alpha=0.35,
                linewidth=0.8,
                label=f"PLA {name}",
            )
            ax.plot(
                errors[steps.best],
                color=f"C{i}",
                drawstyle=style,
                linewidth=2,
                zorder=3,
                label=f"pocket {name}",
            )
    if steps.classes is not None:
        _label(ax, "update", "share misclassified")
        ax.set_ylim(bottom=0)
    else:
        _label(ax, "epoch", "mean squared error")
        if steps.in_sample_error.max() > 0:
            ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", integer=True))
    ax.legend(loc="upper right", ncols=2)
    return ax


def animate(
    fit: Fit,
    X: Any,
    y: Any = None,
    *,
    frames: int = 100,
    interval: int = 100,
    missing: str = "raise",
    ax: Axes | None = None,
) -> FuncAnimation:
    """Return an animation of the line as it learns, in at most `frames` frames of `interval` ms.

    Save it with its ``save`` method, or show it in a notebook with ``to_jshtml``.
    """
    steps = _history(fit)
    is_classifier = isinstance(fit, ClassifierFit)
    axes, move, entries = (_draw_boundary if is_classifier else _draw_line)(fit, X, y, missing, ax)
    _legend(axes, entries)
    # Gradient descent moves most at first, so its frames are spread geometrically.
    unit, spread = ("update", np.linspace) if is_classifier else ("epoch", np.geomspace)
    shown = (
        np.arange(len(steps))
        if len(steps) <= frames
        else np.unique(spread(1, len(steps), frames).round().astype(int) - 1)
    )

    def draw(step: int) -> list[Any]:
        row = step if steps.best is None else steps.best[step]
        move(steps.coef[row].ravel(), steps.intercept[row].item())
        axes.set_title(f"{unit} {step:,}: error {steps.in_sample_error[row]:.4g}")
        return []

    figure: Any = axes.figure
    return FuncAnimation(figure, draw, frames=shown.tolist(), interval=interval)


def _draw_line(
    fit: Any, X: Any, y: Any, missing: str, ax: Axes | None
) -> tuple[Axes, _Move, list[tuple[Any, str]]]:
    _require(fit, RegressionFit, "a fitted line")
    if fit.coef.size != 1:
        raise ValueError(
            "a fitted line needs one feature and one target; for more, plot the residuals"
        )
    x, observed = (_values(table).ravel() for table in _examples(fit, X, y, missing))
    ax = _axes(ax)
    dots = ax.scatter(x, observed, color="C0", **_dots(len(x)))
    ends = np.array([x.min(), x.max()], float)
    (line,) = ax.plot(ends, _on_features(fit).predict(ends).ravel(), color="C1", linewidth=2)
    _label(ax, (fit.feature_names or ["x"])[0], _name(fit, y, (fit.target_names or ["y"])[0]))
    return (
        ax,
        lambda coef, intercept: line.set_ydata(coef * ends + intercept),
        [(dots, "data"), (line, "fit")],
    )


def _draw_boundary(
    fit: Any, X: Any, y: Any, missing: str, ax: Axes | None
) -> tuple[Axes, _Move, list[tuple[Any, str]]]:
    _require(fit, ClassifierFit, "a boundary")
    if len(fit.classes) > 2:
        raise ValueError(f"a boundary needs two classes, not {len(fit.classes)}")
    if len(fit.coef) > 2:
        raise ValueError(f"a boundary needs one or two features, not {len(fit.coef)}")
    features, codes = map(_values, _examples(fit, X, y, missing))
    positive = codes == 1
    features = features.reshape(len(positive), -1)
    # With one feature, the classes are drawn one above the other.
    points = features if features.shape[1] == 2 else np.column_stack([features, positive])
    ax = _axes(ax)
    entries: list[tuple[Any, str]] = []
    for k, marker in enumerate("o^"):
        dots = ax.scatter(
            *points[positive == k].T, color=f"C{k}", marker=marker, **_dots(len(points))
        )
        entries.append((dots, str(fit.classes[k])))
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    box = np.array([ax.get_xlim(), ax.get_ylim()])
    rings = ax.scatter([], [], s=70, facecolors="none", edgecolors="C3", linewidths=1.2)
    (line,) = ax.plot([], [], color="black", linewidth=1.5)

    def move(coef: Floats, intercept: float) -> None:
        scores = _on_features(fit, coef=coef, intercept=intercept).decision_function(features)
        rings.set_offsets(points[(scores > 0) != positive])
        slopes = np.append(coef, 0.0)[:2]
        # Solve for the coordinate along which the score changes most across the picture.
        steep = int(np.argmax(np.abs(slopes) * np.ptp(box, axis=1)))
        ends = box.copy()
        ends[steep] = (
            -(intercept + slopes[1 - steep] * box[1 - steep]) / slopes[steep]
            if slopes.any()
            else np.nan
        )
        line.set_data(*ends)

    move(fit.coef, fit.intercept)
    names = fit.feature_names or ("x0", "x1")
    _label(ax, names[0], names[1] if features.shape[1] == 2 else _name(fit, y, "class"))
    if features.shape[1] == 1:
        ax.set_yticks([0, 1], [str(label) for label in fit.classes], parse_math=False)
    return ax, move, [*entries, (line, "boundary"), (rings, "mistake")]


def _examples(fit: Any, X: Any, y: Any, missing: str) -> tuple[Table, Table]:
    fit.error(X, y, missing=missing)  # refuses what does not match the fit
    examples: tuple[Table, Table] = fit._inputs.examples(X, y, missing)
    return examples


def _on_features(fit: Fit, **changes: Any) -> Any:
    """The fit for an array of its features, which a formula has already computed."""
    return type(fit)(vars(fit) | changes | {"_schema": None})


def _values(table: Table) -> Floats:
    return _kept(_input.dense(table._replace(skipped=None)), table)


def _kept(values: Floats, table: Table) -> Floats:
    return values if table.skipped is None else np.delete(values, table.skipped, axis=0)


def _require(fit: object, kind: type, picture: str) -> None:
    if not isinstance(fit, kind):
        raise TypeError(f"plotting {picture} takes a {kind.__name__}, not {type(fit).__name__}")


def _history(fit: Fit) -> History:
    steps = getattr(fit, "history", None)
    if not isinstance(steps, History):
        raise ValueError(
            "the fit has no history; use gradient_descent, perceptron or pocket with history=True"
        )
    return steps


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _dots(count: int) -> dict[str, Any]:
    crowded = count > 2000
    return {
        "s": 5 if crowded else 18,
        "alpha": 0.3 if crowded else 0.7,
        "linewidths": 0,
        "rasterized": crowded,
    }


def _name(fit: Fit, data: Any, default: str) -> str:
    if formula := fit._inputs.formula:
        return ", ".join(formula.targets.variables)
    return data if isinstance(data, str) else series_name(data) or default


# Users' names and labels are plain text: no "$" starts a formula, and no "_" hides an entry.
def _label(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, parse_math=False, usetex=False)
    ax.set_ylabel(y, parse_math=False, usetex=False)


def _legend(ax: Axes, entries: list[tuple[Any, str]], **place: Any) -> None:
    legend = ax.legend([handle for handle, _ in entries], ["-"] * len(entries), **place)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False, usetex=False)
