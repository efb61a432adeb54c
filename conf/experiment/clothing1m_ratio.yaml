# @package _global_
# The paper's schedule for Clothing1M, with the plain ratio rule and a fresh draw of rows each epoch.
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
  delta: 0.3
  delta_step: 0.1
  safe: false  # every round runs, with no safeguard
  momentum: 0.9
  nesterov: true
  milestones: [6, 11]
  gamma: 0.5
