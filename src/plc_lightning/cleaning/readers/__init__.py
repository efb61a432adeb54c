"""The files that a user gives beside the input: votes, descriptions of classes, and probabilities."""
