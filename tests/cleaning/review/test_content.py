import numpy as np
import pyarrow as pa
from review_cases import edited, made_up, with_checks

from plc_lightning.cleaning.review import content


def test_suspect_decided_and_least_sure_rows_are_needed_before_the_rest(monkeypatch):
    monkeypatch.setattr(content, "MAX_AUDITED", 0)
    findings = with_checks(made_up(1000), {980: 1}, dropped=[970])
    needed = content.rows_by_need(findings).tolist()
    assert needed[:504] == [*range(500), 980, 970, 999, 998]
    assert sorted(needed) == list(range(1000))


def test_past_the_budget_only_the_less_needed_rows_are_cut(monkeypatch):
    monkeypatch.setattr(content, "CHARACTER_BUDGET", 400)
    monkeypatch.setattr(content, "UNCUT_ROWS", 1)
    cells = pa.table({"text": ["猫" * 500] * 4, "file": [{"bytes": b"x"}] * 4, "label": list("abab")})
    rows = np.arange(4)
    [column] = content.page_columns(edited(made_up(4), cells=cells), rows, needed=rows[::-1])
    assert column["cells"][3] == "猫" * 500
    assert all(50 < len(cell) <= 101 and cell.endswith("猫…") for cell in column["cells"][:3])
