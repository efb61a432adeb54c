# @package _global_
# The paper's CIFAR recipe, on the authors' label files.
defaults:
  - override /data: cifar10
  - override /noise: pmd_published
  - override /model: resnet34
  - override /optim: sgd_steps

recipe:
  epochs: 180
  batch_size: 128
  lr: 0.01
  weight_decay: 5e-4
  warmup_share: 0.0444  # 8 epochs
  window: 5
  safe: false  # every round runs, with no safeguard
  # The baselines as their own authors' code has them.
  lrt_target: label
  lrt_refresh: 40
  coteaching_adam_lr: 1e-3
  coteaching_double_softmax: true
checkpoint:
  every_n_epochs: 5
