# @package _global_
defaults:
  - paper_cifar10
  - override /data: cifar100

recipe:
  # 8 epochs; 15 under hybrid noise.
  warmup_share: ${hybrid_else:0.0833,0.0444}
