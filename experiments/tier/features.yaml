# @package _global_
# The paper's grid with a linear head on frozen features, and the paper's weight decay.
defaults:
  - override /model: linear

recipe:
  epochs: 30
  batch_size: 512
  lr: 0.02
  weight_decay: 5e-4
  warmup_share: 0.1
  window: 3
checkpoint:
  every_n_epochs: 10
table:
  tier: features
  setting: linear head on frozen DINOv2 features
  seeds: 0,1,2
  label_source: _published
