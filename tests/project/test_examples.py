import math
import re
import shutil
import sys
from pathlib import Path

import pytest
from processes import python

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_tour_agrees_with_scikit_learn_on_every_coefficient():
    result = python(EXAMPLES / "tour.py")
    assert result.returncode == 0, result.stderr
    rows = re.findall(r"^  \w+ +(-?\d+\.\d{6}) +(\S+) +(\S+)$", result.stdout, re.M)
    assert len(rows) == 11
    for ours, theirs, descent in rows:
        assert [float(ours), float(descent)] == pytest.approx([float(theirs)] * 2, abs=1e-4)


def test_the_course_draws_all_its_pictures(tmp_path):
    result = python(EXAMPLES / "learning_from_data.py", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".gif"] * 2 + [".png"] * 3


def test_the_insurance_prices_are_near_the_true_ones_and_cover_the_claims():
    result = python(EXAMPLES / "price_insurance.py")
    assert (result.returncode, result.stderr) == (0, "")
    prices = re.findall(r"^(?:city|country|town) +(\S+) +(\S+)$", result.stdout, re.M)
    assert len(prices) == 3
    for price, true_price in prices:  # some 2,000 claims in a region give an error of about 2.5%
        assert float(price) == pytest.approx(float(true_price), rel=0.08)
    assert float(result.stdout.split()[-1]) == pytest.approx(1, abs=0.01)


def test_a_stream_that_was_stopped_resumes_to_the_same_answer():
    result = python(EXAMPLES / "stream_parquet.py")
    assert "stopped after 500,000 rows\nresumed to 1,000,000 rows" in result.stdout, result.stderr
    assert "same answer as without a stop: True" in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_streaming_ten_times_the_rows_takes_no_more_memory(tmp_path):
    def peak_megabytes(groups):
        file = f"Path({str(tmp_path / str(groups))!r})"
        start = f"import sys; sys.path.append({str(EXAMPLES)!r}); from stream_parquet import *; "
        assert python("-c", start + f"write_readings({file}, {groups})").returncode == 0
        result = python(
            "-c",
            start + f"print(fit({file}, 'reading', {file}.with_suffix('.json')).n_samples); "
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])",
        )
        rows, kilobytes = map(int, result.stdout.split())
        assert rows == groups * 50_000
        return kilobytes / 1000

    assert peak_megabytes(100) < peak_megabytes(10) + 8  # the extra rows are 144 MB


def test_the_event_study_finds_the_true_effect_and_writes_a_picture_and_a_table(tmp_path):
    result = python(EXAMPLES / "event_study.py", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert float(result.stdout.split()[-1]) == pytest.approx(0.2, abs=0.04)  # 3 standard errors
    assert (tmp_path / "event_study.png").stat().st_size
    table = (tmp_path / "event_study.tex").read_text(encoding="utf-8")
    assert all(text in table for text in (r"after\_grant", r"R\&D\_share", "(3)"))


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no cc")
def test_a_model_fitted_from_parquet_gives_the_true_price_in_duckdb_and_in_c():
    result = python(EXAMPLES / "fit_and_deploy.py")
    assert (result.returncode, result.stderr) == (0, "")
    in_duckdb, in_c = re.findall(r"^(?:DuckDB|C): (\S+)$", result.stdout, re.M)
    assert in_duckdb == in_c
    assert float(in_c) == pytest.approx(3000 * 80 * 1.4 * math.exp(-0.002 * 30), rel=1e-3)
