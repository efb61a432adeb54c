"""Evidence that only the cleaner has: the model of tags, and a scikit-learn estimator's predictions."""
