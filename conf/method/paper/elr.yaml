# @package _global_
# ELR's own recipe for CIFAR-10, with its stepped schedule.
defaults:
  - elr@method
  - override /optim: sgd_steps
  - override /model: resnet34

recipe:
  epochs: 120
  batch_size: 128
  lr: 0.02
  nesterov: false
  weight_decay: 1e-3
  milestones: [40, 80]
  gamma: 0.01
