# @package _global_
# GCE's own recipe for CIFAR-10.
defaults:
  - gce@method
  - override /optim: sgd_steps
  - override /model: resnet34

recipe:
  epochs: 120
  batch_size: 128
  lr: 0.01
  nesterov: false
  weight_decay: 1e-4
  milestones: [40, 80]
  gamma: 0.1
