import re
from pathlib import Path

import linregc
import pytest
from processes import ISAS, available_isas, python

REPORT = "import linregc; print(linregc.runtime_info()['isa'])"


@pytest.mark.parametrize("isa", ISAS)
def test_the_kernel_tests_pass_on_every_other_instruction_set(isa):
    if isa == linregc.runtime_info()["isa"]:
        pytest.skip("this run is on it")
    if isa not in available_isas():
        pytest.skip("this CPU lacks it")
    result = python(
        "-m", "pytest", "-qx", "-m", "every_isa", str(Path(__file__).parent), LINREGC_ISA=isa
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("isa", ISAS)
def test_a_forced_instruction_set_is_used_or_refused(isa):
    result = python("-c", REPORT, LINREGC_ISA=isa)
    if isa in available_isas():
        assert result.stdout.strip() == isa
    else:
        assert f"LINREGC_ISA is {isa}, which this CPU lacks" in result.stderr


def test_an_unknown_instruction_set_is_refused():
    assert re.search(
        "ValueError: LINREGC_ISA must be", python("-c", REPORT, LINREGC_ISA="x").stderr
    )
