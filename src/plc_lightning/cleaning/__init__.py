"""Correct the labels of a user's own data."""
