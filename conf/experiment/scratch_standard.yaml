# @package _global_
# CIFAR-10 from scratch on a CPU, with the authors' Type-I 35% labels. Chosen on the validation split.
defaults:
  - override /data: cifar10
  - override /noise: pmd_published
  - override /model: small_cnn
  - override /optim: muon
  - override /method: standard

recipe:
  epochs: 16
  batch_size: 256
  lr_rise: 0.1
