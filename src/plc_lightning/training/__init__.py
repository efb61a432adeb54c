"""The DataModule, the classifiers and the callbacks. Lightning, no Hydra."""
