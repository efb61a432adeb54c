# @package _global_
# LRT's own recipe for CIFAR-10. Its paper has the pre-activation form of this network.
defaults:
  - lrt@method
  - override /optim: radam
  - override /model: resnet34

recipe:
  epochs: 180
  batch_size: 128
  safe: false
  lrt_target: label
  lrt_refresh: 40
