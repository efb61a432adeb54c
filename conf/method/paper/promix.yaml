# @package _global_
# ProMix's own recipe for CIFAR-10, without FMix.
defaults:
  - promix@method
  - override /optim: sgd

recipe:
  epochs: 600
  batch_size: 256
  lr: 0.05
  nesterov: false
  weight_decay: 5e-4
  lr_rise: 0.0
  warmup_share: 0.0167
