"""The files that a user gives beside a table: checks, votes, descriptions of classes, and probabilities."""
