# @package _global_
# The protocol of most papers on wrong labels, with DivideMix's optimiser and schedule for every method.
defaults:
  - override /data: cifar10
  - override /noise: symmetric
  - override /model: preact_resnet18
  - override /optim: sgd_steps

test_each_epoch: true
recipe:
  val_rows: 0  # all 50,000 rows train, so no epoch is selected
  epochs: 300
  batch_size: 128
  lr: 0.02
  nesterov: false
  weight_decay: 5e-4
  milestones: [150]
  gamma: 0.1
  warmup_share: 0.0333  # 10 epochs
  window: 5
  safe: false  # every round runs, with no safeguard
checkpoint:
  every_n_epochs: 5
