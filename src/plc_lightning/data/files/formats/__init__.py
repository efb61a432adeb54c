"""One module for each format that a table comes in. `tables.read_table` reads any of them."""
