"""A run's network and preprocessing as ONNX, to use without this package or torch."""
