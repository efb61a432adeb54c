# @package _global_
defaults:
  - override /data: clothing1m
  - override /noise: none
  - override /model: resnet50
  - override /optim: sgd_steps

recipe:
  epochs: 15
  batch_size: 32
  lr: 1e-3
  weight_decay: 5e-4
  warmup_share: 0.067  # 1 epoch
  window: 5
  delta: 0.3  # the authors' 0.7 is on another scale: see docs/method.md
  delta_step: 0.1
optim:
  momentum: 0.9
  nesterov: true
  schedule:
    milestones: [6, 11]
    gamma: 0.5
