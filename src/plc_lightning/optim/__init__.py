"""Optimisers and learning-rate schedules. No Lightning."""
