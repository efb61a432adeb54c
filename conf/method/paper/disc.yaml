# @package _global_
# DISC's own recipe for CIFAR-10, as its authors' code has it.
defaults:
  - disc@method
  - override /optim: sgd_steps

recipe:
  epochs: 200
  batch_size: 128
  lr: 0.1
  nesterov: false
  weight_decay: 1e-3
  milestones: [80, 160]
  gamma: 0.1
  momentum: 0.0
