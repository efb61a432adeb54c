"""The one way in for a user's data: the reading options, every guess about a column, and the reader."""
