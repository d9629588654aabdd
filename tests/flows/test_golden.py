import json

import golden
import pytest

# Each kind of target and each design once. The other twelve are for `python tests/golden.py FILE` and a diff.
CASES = [f"{kind} {design}" for kind, design in zip(golden.KINDS, golden.DESIGNS, strict=True)]


@pytest.mark.parametrize("case", CASES)
def test_a_whole_audit_gives_the_recorded_findings(case):
    recorded, found = json.loads(golden.FILE.read_text())[case], golden.findings(case)
    holding = [{name for name, own in one.items() if own[0] == "holds"} for one in (recorded, found)]
    assert holding[0] == holding[1]
    for name in holding[0]:
        assert found[name][1:] == pytest.approx(recorded[name][1:], rel=0.05, abs=0.02)
