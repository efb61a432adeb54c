"""Whether cleaning made a model better."""
