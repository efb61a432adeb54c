# @package _global_
# DivideMix's own recipe for CIFAR-10. Its batch of 64 labelled and 64 unlabelled rows is one of 128 here.
defaults:
  - dividemix@method
  - override /optim: sgd_steps

recipe:
  epochs: 300
  batch_size: 128
  lr: 0.02
  nesterov: false
  weight_decay: 5e-4
  milestones: [150]
  gamma: 0.1
  warmup_share: 0.0333
