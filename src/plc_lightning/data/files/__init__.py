"""Users' files: their cells, labels and keys, and the CSV files that go back to them."""
