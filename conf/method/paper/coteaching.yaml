# @package _global_
# Co-teaching's own optimiser and schedule. Its paper has a nine-layer network, which we lack.
defaults:
  - coteaching@method

recipe:
  epochs: 200
  batch_size: 128
module:
  adam_lr: 1e-3
