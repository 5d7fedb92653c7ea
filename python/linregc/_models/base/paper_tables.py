"""The attributes through which maketables reads a fit. It makes the layout."""

from __future__ import annotations

import html
import re
import sys
from typing import Any

import numpy as np

from ..._input.containers import frames
from .report_lines import kind_of_errors, target_name

_COLUMNS = {"coef": "b", "stderr": "se", "statistic": "t", "p_value": "p"}
_COLUMNS |= {"low": "ci95l", "high": "ci95u"}
_STATISTICS = {"N": "n_samples", "adj_r2": "adjusted_r2", "ll": "log_likelihood"}
_STATISTICS |= {"fvalue": "f_statistic", "f_pvalue": "f_p_value"}
_STATISTICS |= {name: name for name in ("r2", "r2_within", "pseudo_r2", "aic", "bic", "deviance")}

# maketables escapes names in HTML and not in LaTeX, but asks for one name for both. It does
# translate a table of symbols for each format. So a character that LaTeX would read as markup
# goes as a private-use character, which is added to that table.
_LATEX = {character: "\\" + character for character in "_&%$#{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_SEPARATORS = {":": ":", "+": "+"}  # at which maketables splits interactions and absorbed factors
_PRIVATE_USE = 0xF0000
_FACTOR = re.compile(r"(?:C\(([^,]+)(?:,[^]]+)?\)|(?!C\()([^[]+))\[.+\]")  # as maketables reads one


class PaperTable:
    """Lets ``maketables.ETable`` take a fit."""

    @property
    def __maketables_coef_table__(self: Any) -> Any:
        found = self._columns(0.95)
        unknown = np.full_like(found["coef"], np.nan)
        columns = {short: found.get(name, unknown)[0] for name, short in _COLUMNS.items()}
        table = frames.new_frame({"Coefficient": _row_names(self)} | columns, "pandas")
        return table.set_index("Coefficient")

    @property
    def __maketables_depvar__(self: Any) -> str:
        # maketables would hide an error from the table of coefficients, and it reads this first.
        if self.coef.ndim > 1:
            raise ValueError(
                "a column of a table holds one set of coefficients, but this fit has one for each "
                "target, class or alpha; use to_frame"
            )
        name, classes = target_name(self) or "y", vars(self).get("classes")
        is_plain = classes is None or classes.tolist() == [0, 1]
        return name if is_plain else f"{name} = {self.classes[1]}"

    @property
    def __maketables_fixef_string__(self) -> str | None:
        return "+".join(_absorbed_names(self)) or None

    @property
    def __maketables_var_labels__(self) -> dict[str, str]:
        parts = [part for name in _row_names(self) for part in name.split(":")]
        factors = [match[1] or match[2] for match in map(_FACTOR.fullmatch, parts) if match]
        names = {*parts, *factors, *_absorbed_names(self), self.__maketables_depvar__}
        table = getattr(sys.modules.get("maketables"), "MTable", None)
        names -= set(getattr(table, "DEFAULT_LABELS", ()))  # the user's own come first
        return {name: _as_text(name, _LATEX) for name in names if _LATEX.keys() & set(name)}

    @property
    def __maketables_vcov_info__(self: Any) -> dict[str, str]:
        return {} if self._why_no_errors else {"vcov_type": kind_of_errors(self)}

    @property
    def __maketables_default_stat_keys__(self) -> list[str]:
        measures = ("r2", "r2_within", "pseudo_r2", "deviance", "first_stage_f")
        return ["N", "se_type", *(name for name in measures if hasattr(self, name))]

    @property
    def __maketables_stat_labels__(self) -> dict[str, str]:
        return {"first_stage_f": "First-stage F"}

    def __maketables_stat__(self, key: str) -> Any:
        if key == "first_stage_f":
            return " and ".join(f"{value:.1f}" for value in getattr(self, key, ())) or None
        if key == "n_clusters":
            return " and ".join(f"{count:,}" for count in getattr(self, key, ())) or None
        return getattr(self, _STATISTICS[key], None) if key in _STATISTICS else None


def _row_names(fit: Any) -> list[str]:
    """As other libraries name them, so that their fits share the rows."""
    names = list(map(_row_name, fit._terms[fit._has_intercept :]))
    return ["Intercept", *names] if fit._has_intercept else names


def _absorbed_names(fit: Any) -> list[str]:
    return [_as_text(factor.name, "+") for factor in getattr(fit, "_absorbed", ())]


def _row_name(term: str) -> str:
    """With symbols in the parts to which maketables applies no label, such as levels."""
    term = re.sub(r"\[.*?\](?=:|$)|::", lambda part: _as_text(part[0], [*_LATEX, ":"]), term)
    return ":".join(
        _as_text(part, _LATEX)
        if re.search(r"C\(|\[", part) and not _FACTOR.fullmatch(part)
        else part
        for part in term.split(":")
    )


def _as_text(name: str, characters: Any) -> str:
    """With a symbol of maketables in place of each of these characters."""
    symbols = getattr(sys.modules.get("maketables.symbols"), "SYMBOLS", None)
    if symbols is None:
        return name
    for character in set(characters) & set(name):
        symbol = chr(_PRIVATE_USE + ord(character))
        symbols[symbol] = {
            "tex": (_LATEX | _SEPARATORS)[character],
            "html": html.escape(character),
            "typst": "\\" + character,
            "docx": character,
            "plain": character,
        }
        name = name.replace(character, symbol)
    return name
