"""Evidence that only the cleaner has: PLC's own classifier, and the model of tags."""
