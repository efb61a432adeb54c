"""The DataModule, the classifier and the correction callback. Lightning, no Hydra."""
