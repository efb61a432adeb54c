# @package _global_
defaults:
  - override /data: food101n
  - override /noise: none
  - override /model: resnet50
  - override /optim: sgd_steps

recipe:
  epochs: 30
  batch_size: 32
  lr: 0.005
  weight_decay: 1e-3
  warmup_share: 0.133  # 4 epochs
  window: 4
  delta: 0.1
  delta_step: 0.05
  safe: false  # every round runs, with no safeguard
  head_width: 512
  momentum: 0.0
  nesterov: false
  milestones: [10, 20]
  gamma: 0.1
