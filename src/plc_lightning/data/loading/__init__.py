"""From a record's rows to batches."""
