import re

import pytest
from processes import ISAS, available_isas, python

REPORT = "import linregc; print(linregc.runtime_info()['isa'])"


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
