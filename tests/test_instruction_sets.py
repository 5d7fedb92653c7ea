import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import linregc
import pytest
from processes import ISAS, available_isas, python

REPORT = "import linregc; print(linregc.runtime_info()['isa'])"


def test_the_kernel_tests_pass_on_every_other_instruction_set():
    others = [isa for isa in available_isas() if isa != linregc.runtime_info()["isa"]]
    if not others:
        pytest.skip("this CPU has no other")
    command = ["-m", "pytest", "-qx", "-m", "every_isa", str(Path(__file__).parent)]
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda isa: python(*command, LINREGC_ISA=isa), others)
    for isa, result in zip(others, results, strict=True):
        assert result.returncode == 0, f"on {isa}:\n{result.stdout}{result.stderr}"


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
