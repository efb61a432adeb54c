"""A run's network on new data."""
