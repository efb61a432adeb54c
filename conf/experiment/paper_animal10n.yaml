# @package _global_
defaults:
  - override /data: animal10n
  - override /noise: none
  - override /model: vgg19_bn
  - override /optim: sgd_steps

recipe:
  epochs: 100
  batch_size: 128
  lr: 0.1
  weight_decay: 1e-3
  warmup_share: 0.4  # 40 epochs
  window: 10
  delta: 0.3
  delta_step: 0.1
  safe: false  # every round runs, with no safeguard
  momentum: 0.0
  nesterov: false
  milestones: [50, 75]
  gamma: 0.2
