"""A fit's report, for a terminal and for a notebook."""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Sequence

from ..._input.containers.views import Floats

_Rows = list[list[str]]
MOST_TERMS = 200  # that a table lists
_SMALLEST_P = 1e-300


class Summary(str):
    """The report as plain text. A notebook shows its HTML form."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def report(title: str, facts: list[str], tables: list[_Rows], notes: list[str]) -> Summary:
    title, facts, notes = _printable(title), [*map(_printable, facts)], [*map(_printable, notes)]
    text = [
        "\n".join([title, *facts]),
        *map(_as_text, tables),
        *(textwrap.fill(n, 88) for n in notes),
    ]
    summary = Summary("\n\n".join(text))
    summary.html = "".join(
        [
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><strong>{html.escape(title)}</strong><br>",
            f"{'<br>'.join(map(html.escape, facts))}</p>",
            *map(_as_html, tables),
            *(f"<p>{html.escape(note)}</p>" for note in notes),
            "</div>",
        ]
    )
    return summary


def p_value(p: float) -> str:
    return f"<{_SMALLEST_P:g}" if p < _SMALLEST_P else f"{p:.3g}"


def coefficient_tables(
    headings: Sequence[str],
    terms: Sequence[str],
    columns: dict[str, Floats],
    level: float,
    statistic: str,
) -> list[_Rows]:
    """A table for each heading. `columns` are those of ``to_frame``, as (headings, terms)."""
    tail = 100 * (1 - level) / 2
    titles = {"stderr": "std err", "statistic": statistic, "p_value": "p"}
    titles |= {"low": f"{tail:g}%", "high": f"{100 - tail:g}%"}
    digits = {"stderr": ".4g", "statistic": ".3g"}
    tables = []
    for t, heading in enumerate(headings):
        cells = [[_printable(heading), *map(_printable, terms[:MOST_TERMS])]]
        for name, values in columns.items():
            shown = values[t, :MOST_TERMS]
            texts = (
                map(p_value, shown)
                if name == "p_value"
                else (format(v, digits.get(name, ".6g")) for v in shown)
            )
            cells.append([titles.get(name, name), *_aligned(list(texts))])
        tables.append([list(row) for row in zip(*cells, strict=True)])
    return tables


def _aligned(numbers: list[str]) -> list[str]:
    """Padded so that their decimal points line up, once they are set to the right."""
    # The letters are for nan and inf, and leave out the e of an exponent.
    after = [len(re.sub(r"^[<-]?[0-9a-df-z]+", "", number)) for number in numbers]
    return [number + " " * (max(after) - own) for number, own in zip(numbers, after, strict=True)]


def _printable(name: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in name)


def _as_text(rows: _Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    return "\n".join([lines[0], "-" * len(lines[0]), *map(str.rstrip, lines[1:])])


def _as_html(rows: _Rows) -> str:
    head = "".join(f"<th>{html.escape(cell)}</th>" for cell in rows[0])
    body = "".join(
        f'<tr><th style="text-align: left"><code>{html.escape(name)}</code></th>'
        + "".join(
            f'<td style="white-space: pre; font-family: monospace">{html.escape(cell)}</td>'
            for cell in cells
        )
        + "</tr>"
        for name, *cells in rows[1:]
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
