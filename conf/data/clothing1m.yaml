defaults:
  - override /noise@_global_.noise: none
  - override /model@_global_.model: resnet50

name: clothing1m
_target_: plc_lightning.data.datasets.clothing1m.read_clothing1m
rows_per_class: 18976  # drawn for each epoch; null for all rows
subset_seed: null  # a number draws them once, and keeps them
squash: null  # true squashes each image to a square, with no random crop
