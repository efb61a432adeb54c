"""The data record, loaders and batched augmentation. No Lightning."""
