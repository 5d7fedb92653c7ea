"""Fits a price model from a folder of Parquet files, then scores it in DuckDB and in C.

The data is made up, and no more than a batch of it is ever in memory. Needs duckdb, sqlglot,
formulaic and a C compiler called cc.
"""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

import duckdb
import linregc

PROGRAM = """
#include <stdio.h>
#include "log_price.h"

int main(void) {
  const log_price_row flat = {.area = 80, .town = "Bath", .age = 30};
  printf("%.2f\\n", exp(log_price(&flat)));
  return 0;
}
"""


def write_sales(folder: Path) -> None:
    """A price is 3,000 a square metre, 40% more in Bath, and 0.2% less for each year of age."""
    duckdb.sql("SELECT setseed(0)").fetchall()
    duckdb.sql(
        """
        SELECT *, 3000 * area * if(town = 'Bath', 1.4, 1) * exp(-0.002 * age + noise) AS price
        FROM (
            SELECT 2020 + range % 5 AS year, 30 + 150 * random() AS area,
                floor(100 * random()) AS age, ['Bath', 'Hull', 'York'][1 + range % 3] AS town,
                (random() - 0.5) / 5 AS noise
            FROM range(1000000)
        )
        """
    ).write_parquet(str(folder), partition_by=["year"])


def main(folder: Path) -> None:
    write_sales(folder / "sales")
    sales = duckdb.read_parquet(str(folder / "sales" / "*" / "*.parquet"))
    fit = linregc.least_squares("log(price) ~ log(area) * town + age", sales, covariance="hc1")
    print(fit.summary())

    flats = duckdb.sql("SELECT 80 AS area, 'Bath' AS town, 30 AS age")
    [(in_duckdb,)] = flats.select(f"exp({linregc.export.sql(fit, 'duckdb')})").fetchall()
    print(f"DuckDB: {in_duckdb:.2f}")

    (folder / "log_price.h").write_text(linregc.export.c(fit, "log_price"), encoding="utf-8")
    (folder / "main.c").write_text(PROGRAM, encoding="utf-8")
    subprocess.run(["cc", "-std=c99", "main.c", "-o", "score", "-lm"], cwd=folder, check=True)
    print(f"C: {subprocess.check_output(folder / 'score', text=True)}", end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
