# @package _global_
# The paper's grid with a linear head on frozen features, and the paper's weight decay.
defaults:
  - every_method
  - override /model: linear

recipe:
  safe: false  # the paper's schedule, with no waiting or holding back
  epochs: 30
  batch_size: 1024
  lr: 0.04
  weight_decay: 5e-4
  warmup_share: 0.1
  window: 3
checkpoint:
  every_n_epochs: 30
table:
  tier: features
  setting: linear head on frozen DINOv2 features
  seeds: 0,1,2
  label_source: _published
