# @package _global_
# mixup's own recipe for CIFAR-10 with wrong labels.
defaults:
  - mixup@method
  - override /optim: sgd_steps

recipe:
  epochs: 200
  batch_size: 128
  lr: 0.1
  nesterov: false
  weight_decay: 1e-4
  milestones: [100, 150]
  gamma: 0.1
