"""The model of the true labels. docs/cleaning-method.md explains it. One file a source of evidence."""
