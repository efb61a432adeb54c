import numpy as np
import pandas as pd
import pytest
from cleaning_cases import scripted, summary  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.cleaning.rows.audit import audit_errors, audit_order, exact_interval


def audit(rows, wrong, checked_rows, held_out_wrong=()):
    """The order is that of the rows."""
    flags = [np.isin(np.arange(rows), list(each)) for each in (wrong, checked_rows, held_out_wrong)]
    return audit_errors(np.arange(rows), flags[1], flags[0], flags[2])


def test_a_worked_case():
    # 20 of 100 are wrong, and 5 would stay so: 500 of 10,000 rows, of which the checks mend 5.
    found = audit(10_000, wrong=range(20), checked_rows=range(100), held_out_wrong=range(5))
    assert (found.sample_size, found.before.rate, found.after.rate) == (100, 0.2, 0.0495)
    # Clopper and Pearson's interval, which a population this large hardly narrows.
    assert (found.before.low, found.before.high) == pytest.approx((0.1267, 0.2918), abs=0.001)


def test_rows_checked_for_being_suspect_do_not_move_the_estimate():
    suspects = [*range(100, 105), *range(500, 600)]
    found = audit(1_000, wrong=[*range(20), *suspects], checked_rows=[*range(100), *suspects])
    assert (found.sample_size, found.before.rate) == (100, 0.2)
    assert audit(1_000, wrong=suspects, checked_rows=suspects) is None


def test_errors_that_checks_have_found_are_a_floor():
    found = audit(1_000, wrong=range(500, 530), checked_rows=[*range(50), *range(500, 530)])
    assert found.before.low == found.before.rate == 0.03 < found.before.high


def test_checking_every_row_leaves_no_doubt():
    found = audit(13, wrong=[1, 2], checked_rows=range(13), held_out_wrong=[2])
    assert found.before.low == found.before.high == 2 / 13
    assert found.after.high == 0


@pytest.mark.parametrize(("rows", "wrong"), [(5_000, 100), (5_000, 2_500), (120, 3), (120, 30)])
def test_the_interval_holds_the_true_rate(rows, wrong):
    found, draws = np.unique(
        np.random.default_rng(0).hypergeometric(wrong, rows - wrong, 100, 2_000), return_counts=True
    )
    low, high = np.transpose([exact_interval(each, 100, rows) for each in found])
    assert draws[(low <= wrong) & (wrong <= high)].sum() >= 0.94 * 2_000
    assert (high - low).max() < 0.21 * rows


def test_the_order_is_random_and_survives_the_removal_of_rows():
    ids, labelled = np.arange(10_000), np.arange(10_000) > 0
    order = audit_order(ids, labelled)
    assert sorted(order) == list(range(1, 10_000)) and abs(order[:1_000].mean() - 5_000) < 300
    assert ids[500:][audit_order(ids[500:], labelled[500:])].tolist() == order[order >= 500].tolist()
    assert len(set(order[:100]) & set(audit_order(ids, labelled, seed=1)[:100])) < 6


@pytest.mark.usefixtures("scripted")
def test_the_summary_and_the_terminal_offer_the_audit_and_then_give_its_result(caplog):
    caplog.set_level("INFO", "plc_lightning")
    # A fifth of the labels are wrong, and the model mends every other one of those.
    true = np.arange(1_000) % 2
    given, suggested = true ^ (np.arange(1_000) % 10 < 2), true ^ (np.arange(1_000) % 10 < 1)
    clean_labels(np.column_stack([suggested, np.ones(1_000)]), given, out="out")
    assert summary()["audit"] is None and summary()["caveat"] in caplog.text
    rows = np.array(summary()["to_check"]["audit"], int)
    clean_labels("out", trusted=pd.DataFrame({"row": rows, "label": true[rows]}))
    found, left = summary()["audit"], (suggested != true)[rows].sum()
    assert found["before"]["rate"] == pytest.approx((given != true)[rows].mean())
    assert found["after"]["rate"] == pytest.approx(left / 100 - left / 1_000)
    assert summary()["caveat"] is None and "Audit of 100 random rows" in caplog.text


def test_an_answer_that_saw_the_label_may_be_either():
    rows = np.arange(10_000)
    found = audit_errors(rows, (rows < 100) & (rows >= 20), rows < 0, rows < 0, is_unsure=rows < 20)
    assert (found.sample_size, found.unsure, found.before.low) == (100, 20, 0)
    assert found.before.high == pytest.approx(0.2918, abs=0.001)


def test_a_change_that_was_rejected_earns_no_credit():
    # 40% are wrong, the model mends half of those, and the user rejects all that lie outside the sample.
    rows = np.arange(1_000)
    found = audit_errors(rows, rows < 100, rows % 5 < 2, rows % 5 == 0, rejected=180)
    assert found.after.rate == pytest.approx(0.36) and found.after.low < 0.18


@pytest.mark.parametrize(("noise", "narrowing"), [(0.3, 0.85), (100, 1.02)])
def test_predictions_narrow_the_interval_as_far_as_they_are_good(noise, narrowing):
    random, rows = np.random.default_rng(0), np.arange(1_000)
    wrong = rows < 300
    doubts, held, widths = wrong + noise * random.normal(size=1_000), [], []
    for _ in range(60):
        order = random.permutation(rows)
        is_checked = np.isin(rows, order[:100])
        found = audit_errors(order, is_checked, wrong, wrong, doubts=doubts).before
        held.append(found.low <= 0.3 <= found.high)
        widths.append(found.high - found.low)
    assert (
        np.mean(held) >= 0.93 and np.mean(widths) < narrowing * np.ptp(exact_interval(30, 100, 1_000)) / 1_000
    )
