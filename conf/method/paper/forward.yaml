# @package _global_
# Forward correction's own optimiser and schedule for CIFAR-10. Its paper has narrower ResNets.
defaults:
  - forward@method
  - override /optim: sgd_steps

recipe:
  epochs: 120
  batch_size: 128
  lr: 0.01
  nesterov: false
  weight_decay: 1e-4
  milestones: [40, 80]
  gamma: 0.1
  warmup_share: 0.333
