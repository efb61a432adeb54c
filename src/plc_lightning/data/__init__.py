"""One reader per data set, loaders and batched augmentation. No Lightning."""
