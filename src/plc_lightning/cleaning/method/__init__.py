"""The parts of `judge_labels`. docs/cleaning-method.md says why each is there."""
