"""What each engine is asked: its columns' names, and some of those columns in batches."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from ..._extras import needs
from ..containers import lazy


class Engine:
    """Its batches are Polars frames or Arrow tables, of about the size that is asked for."""

    is_repeatable = True

    def __init__(self, data: Any) -> None:
        self.data = data

    def header(self) -> Any:
        """A batch without rows, of which only the names count. No row is read."""
        raise NotImplementedError

    def batches(self, columns: list[str], rows: int) -> Iterable[Any]:
        raise NotImplementedError

    def joined(self, batches: list[Any]) -> Any:
        """One after another, without a copy."""
        raise NotImplementedError

    def detached(self, batch: Any, columns: list[str]) -> Any:
        """These columns, in memory that keeps no others alive."""
        raise NotImplementedError


class _LazyFrame(Engine):
    def header(self) -> Any:
        return sys.modules["polars"].DataFrame(schema=self.data.collect_schema())

    def batches(self, columns: list[str], rows: int) -> Iterable[Any]:
        by_name = sys.modules["polars"].selectors.by_name  # a plain name might read as a pattern
        found: Iterable[Any] = self.data.select(by_name(columns)).collect_batches(chunk_size=rows)
        return found

    def joined(self, batches: list[Any]) -> Any:
        return sys.modules["polars"].concat(batches, rechunk=False)

    def detached(self, batch: Any, columns: list[str]) -> Any:
        return sys.modules["polars"].DataFrame([batch.get_column(name) for name in columns])


class _Arrow(Engine):
    def __init__(self, data: Any) -> None:
        super().__init__(data)
        with needs("pyarrow", "duckdb"):
            import pyarrow

        self.pa = pyarrow

    def header(self) -> Any:
        return self.data.schema.empty_table()

    def tables(self, batches: Iterable[Any], columns: list[str]) -> Iterator[Any]:
        return (self.pa.Table.from_batches([batch]).select(columns) for batch in batches)

    def joined(self, batches: list[Any]) -> Any:
        return self.pa.concat_tables(batches)

    def detached(self, batch: Any, columns: list[str]) -> Any:
        return self.pa.table({name: self.pa.concat_arrays(batch[name].chunks) for name in columns})


class _Dataset(_Arrow):
    def batches(self, columns: list[str], rows: int) -> Iterable[Any]:
        # By default, Arrow holds several whole files in memory.
        options: dict[str, Any] = {"batch_readahead": 1, "fragment_readahead": 1}
        datasets = sys.modules["pyarrow.dataset"]
        if getattr(getattr(self.data, "format", None), "default_extname", None) == "parquet":
            options["fragment_scan_options"] = datasets.ParquetFragmentScanOptions(pre_buffer=False)
        return self.tables(self.data.to_batches(columns, batch_size=rows, **options), columns)


class _Scanner(_Arrow):
    """Its maker has chosen what it reads."""

    def header(self) -> Any:
        return self.data.projected_schema.empty_table()

    def batches(self, columns: list[str], rows: int) -> Iterable[Any]:
        return self.tables(self.data.to_batches(), columns)


class _Reader(_Arrow):
    is_repeatable = False

    def batches(self, columns: list[str], rows: int) -> Iterable[Any]:
        return self.tables(self.data, columns)


class _Relation(_Arrow):
    def header(self) -> Any:
        names = self.data.columns
        return self.pa.table([self.pa.nulls(0)] * len(names), names=names)

    def batches(self, columns: list[str], rows: int) -> Iterable[Any]:
        quoted = ('"{}"'.format(name.replace('"', '""')) for name in columns)
        reader = self.data.project(", ".join(quoted)).to_arrow_reader(rows)
        return map(self._with_enums_in_order, self.tables(reader, columns))

    def _with_enums_in_order(self, table: Any) -> Any:
        """An enum comes as a dictionary in its own order, but is not marked as ordered."""
        for j, field in enumerate(table.schema):
            if self.pa.types.is_dictionary(field.type):
                [enum] = table.column(j).chunks
                ordered = self.pa.DictionaryArray.from_arrays(
                    enum.indices, enum.dictionary, ordered=True
                )
                table = table.set_column(j, field.name, ordered)
        return table


_ENGINES: dict[lazy.Kind, type[Engine]] = {
    "lazy frame": _LazyFrame,
    "DuckDB relation": _Relation,
    "dataset": _Dataset,
    "scanner": _Scanner,
    "record batch reader": _Reader,
}


def engine_of(data: Any, kind: lazy.Kind) -> Engine:
    return _ENGINES[kind](data)
