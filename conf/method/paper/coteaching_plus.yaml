# @package _global_
# Co-teaching+'s own optimiser and schedule. Its paper has a small network, which we lack.
defaults:
  - coteaching_plus@method

recipe:
  epochs: 200
  batch_size: 128
  agreement_share: 0.1
module:
  adam_lr: 1e-3
  double_softmax: true
