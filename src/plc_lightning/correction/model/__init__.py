"""The model of labels, votes and checks, for the cleaner and the callback. See docs/cleaning-method.md."""
