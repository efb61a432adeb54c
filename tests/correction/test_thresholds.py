import pytest

from plc_lightning.correction.thresholds import ThresholdSchedule


@pytest.mark.parametrize(
    ("schedule", "delta", "changed", "expected"),
    [
        (ThresholdSchedule("ratio", 0.1, 0.9), 0.3, 9, 0.4),
        (ThresholdSchedule("ratio", 0.1, 0.9), 0.3, 10, 0.3),
        (ThresholdSchedule("ratio", 0.1, 0.9), 0.85, 0, 0.9),
        (ThresholdSchedule("ratio", 0.1, 0.9, "schedule"), 0.3, 5000, 0.4),
        (ThresholdSchedule("margin", 0.1, 0.9, quiet_fraction=0), 0.3, 0, 0.4),
        (ThresholdSchedule("margin", 0.1, 0.9, quiet_fraction=0), 0.3, 1, 0.3),
        (ThresholdSchedule("binary", 0.1, 0.45), 0.2, 0, 0.22),
    ],
)
def test_loosening_of_ten_thousand_rows(schedule, delta, changed, expected):
    assert schedule.next_delta(delta, changed, 10_000) == expected
