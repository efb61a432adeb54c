"""One reader for each data set. Each returns a `DataRecord`."""
